"""What a lab asks of its environment, and the exact versions that this was resolved to."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from grader.errors import Refused

LOCK_FILE = "lab.lock"
OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
MAX_REQUIREMENTS = 500

_OLDEST_MINOR = 11  # The judge runs in the environment too.


class Spec(msgspec.Struct, frozen=True):
    python: str  # Empty for that of the grader which resolves it.
    requirements: tuple[str, ...]

    def problems(self) -> Iterator[str]:
        version = re.fullmatch(r"3\.([1-9][0-9])", self.python)
        if self.python and not (version and int(version[1]) >= _OLDEST_MINOR):
            yield f'python must be 3.{_OLDEST_MINOR} or newer, with two numbers, as in python = "3.13".'
        if len(self.requirements) > MAX_REQUIREMENTS:
            yield f"A lab may have {MAX_REQUIREMENTS} requirements."
        yield from requirement_problems(self.requirements)


class Lock(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """It names no index, so each machine installs from its own."""

    python: str
    requirements: tuple[str, ...]  # As in lab.toml. Once those differ, the lock is out of date.
    versions: tuple[str, ...]

    @classmethod
    def read(cls, file: Path) -> "Lock | None":
        try:
            lock = msgspec.json.decode(file.read_bytes(), type=cls)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, msgspec.DecodeError) as error:
            raise Refused(f"{file} cannot be read ({error}). Delete it, or run `grader lab lock`.") from None
        for problem in [*Spec(lock.python, lock.requirements).problems(), *requirement_problems(lock.versions)]:
            raise Refused(f"{file}: {problem}")
        return lock

    def fits(self, spec: Spec) -> bool:
        return self.requirements == spec.requirements and spec.python in ("", self.python)

    def to_bytes(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def requirement_problems(requirements: Iterable[str]) -> Iterator[str]:
    for text in requirements:
        # Only here, so that a lab with no requirements does not wait for the import.
        from packaging.requirements import InvalidRequirement, Requirement

        try:
            requirement = Requirement(text) if text.isprintable() else None
            address = urlsplit(requirement.url) if requirement and requirement.url else None
        except (InvalidRequirement, ValueError):
            requirement = address = None
        if requirement is None:
            yield (
                f"{without_credentials(text)[:200]!r} is not a requirement. Name a package as for pip, such as "
                '"scipy>=1.16" or "name @ https://...". Options and paths have no place here.'
            )
        elif requirement.name.lower() == "grader":
            yield "The grader is in every environment. Leave it out of requirements."
        elif address and (address.scheme not in ("https", "git+https") or "@" in address.netloc or address.query):
            # A path could install the lab's own files where students can read them, and a lab is stored and shared.
            yield f"The address of {requirement.name} must be https or git+https, with no user, password or query."


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|(?<=[\w/])\?[\w%.-]+=[^\s`)]*", "", text)
