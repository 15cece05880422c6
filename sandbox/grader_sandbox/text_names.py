"""The names that code defines, as far as its text shows. For code that does not compile, or may not be compiled."""

import re

_BINDING = re.compile(
    r"^(?:[ \t]*+(?:async )?(?:def|class) ++(\w++)|([\w, ]++)(?::[^=\n]*+)?=(?!=)|(?:from \S++ )?import (.*+))",
    re.MULTILINE,
)


def names_defined_in(text: str, *, top_level: bool = False) -> set[str]:
    found = (one for one in _BINDING.finditer(text) if not (top_level and one[0][0].isspace()))
    return {name for one in found for name in re.findall(r"\w+", " ".join(one.groups("")))}
