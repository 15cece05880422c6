"""Which of a lab's modules some code imports. It goes by the text, since only the sandbox may compile a student's."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping

_COMMENT_OR_STRING = re.compile(
    r"""\#[^\n]*+
    | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
    | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'?""",
    re.VERBOSE | re.DOTALL,
)
_IMPORT = re.compile(
    r"(?:^|;)[ \t]*+(?:from\b[ \t]*+(\.*+)(?:(?!import\b)([\w.]++))?[ \t]*+)?import\b[ \t]*+(\([\w\s,]*+|[\w \t,.*]*+)",
    re.MULTILINE,
)
_DEFINED = re.compile(r"^[ \t]*+(?:(?:def|class)[ \t]++|(?=\w++[ \t]*+[=:]))(\w++)", re.MULTILINE)


def imported_paths(code: Mapping[str, bytes], modules: Collection[str], present: Mapping[str, bytes]) -> set[str]:
    """Those of `modules` that the Python files of `code` import. `present` has the packages' `__init__.py`."""
    finder = _Finder(modules, present)
    found: set[str] = set()
    for path, content in code.items():
        if path.endswith(".py"):
            for level, module, names in set(_imports(_bare(content))):
                found.update(finder.find(path.split("/")[:-1], level, module, names))
    return found


def module_of(path: str) -> str:
    """`a/b` for both `a/b.py` and `a/b/__init__.py`."""
    return path.removesuffix(".py").removesuffix("/__init__")


class _Finder:
    def __init__(self, modules: Collection[str], present: Mapping[str, bytes]) -> None:
        self._paths = {module_of(path): path for path in modules if path.endswith(".py")}
        self._present = {module_of(path) for path in present if path.endswith(".py")}
        self._packages = {module_of(path) for path in [*modules, *present] if path.endswith("/__init__.py")}
        self._bound = {module_of(p): _bound_in(_bare(text)) for p, text in present.items() if p.endswith("__init__.py")}
        # Python may start from the lab's root, or from a folder such as src/ that is no package itself.
        self._roots = {"", "src", *(module.rpartition("/")[0] for module in self._paths)} - self._packages

    def find(self, folder: list[str], level: int, module: str, names: tuple[str, ...]) -> Iterator[str]:
        if level:
            roots = {"/".join(folder[: len(folder) - level + 1])} if level <= len(folder) else set()
        else:
            roots = set() if module.partition(".")[0] in sys.stdlib_module_names else self._roots
        targets = {"/".join(filter(None, [root, *module.split(".")])) for root in roots}
        for target in targets & self._present or targets:
            inner = {name: self._paths.get(f"{target}/{name}") for name in names}
            bound = self._bound.get(target, set())
            if bound.isdisjoint({"*", "__getattr__"}):
                yield from (path for name, path in inner.items() if path and name not in bound)
            if target in self._paths and not (names and all(inner.values())):
                yield self._paths[target]


def _bare(content: bytes) -> str:
    """Without comments and strings, and with continued lines joined."""
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return _COMMENT_OR_STRING.sub("", text).replace("\\\n", " ")


def _imports(text: str) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """The number of leading dots, the module, and the names taken from it."""
    for dots, module, rest in set(_IMPORT.findall(text)):
        names = tuple(words[0] for words in _items(rest))
        if dots or module:
            yield len(dots), module, names
        else:
            yield from ((0, name, ()) for name in names)


def _items(listing: str) -> list[list[str]]:
    return [words for item in listing.lstrip("(").split(",") if (words := item.split())]


def _bound_in(text: str) -> set[str]:
    """The names that a package defines itself or takes from a module, which therefore need be no modules."""
    taken = (words[-1] for _, module, rest in _IMPORT.findall(text) if module for words in _items(rest))
    return {*_DEFINED.findall(text), *taken}
