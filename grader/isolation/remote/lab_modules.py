"""The modules that a lab has in the sandbox, and how a name in one of them is referred to."""

import posixpath
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Self

from grader_sandbox.support_objects import SUPPORT_NAME

# In the judge, the solution's modules have this before their names, so that no import finds them by accident.
REFERENCE_NAME = "_reference"


class Member(str):
    """A name as feedback shows it, which also carries where it is found."""

    module: str = ""  # Empty for the main one.
    attribute: str = ""


def located(name: str) -> tuple[str, str]:
    """The module and the attribute."""
    return (name.module, name.attribute) if isinstance(name, Member) else ("", name)


def real_name(module: object) -> str | None:
    """For the name of one of the lab's modules in the judge, the name by which it is imported."""
    prefix, _, name = str(module).partition(".")
    return name if prefix in (REFERENCE_NAME, SUPPORT_NAME) else None


@dataclass(frozen=True)
class LabModules:
    main: str  # What checks get as `student`.
    paths: dict[str, str]  # By name, those that checks reach only in the sandbox. A namespace package has a folder.
    first: tuple[str, ...]  # Those of them that are imported ahead of the checks, in this order.
    students: frozenset[str]  # The paths of the solution's files.
    entries: frozenset[str]  # Those of them that the checks or the lab's other modules import.
    shared: dict[str, str] = field(default_factory=dict)  # Support that needs none of those. The judge has its own.
    of_checks: frozenset[str] = frozenset()  # The names of the lab's other modules and packages.
    support: dict[str, bytes] = field(default_factory=dict)  # All the files that go beside the student's.
    roots: tuple[str, ...] = ()  # The folders that imports start from. A lab of one file has none.
    folder: str = ""  # Where the judge has the lab, if the sandbox's working folder mirrors that.
    ambiguous: frozenset[str] = frozenset()  # Names that the solution defines in more than one module.

    @classmethod
    def one_file(cls, filename: str) -> Self:
        name = filename.removesuffix(".py")
        return cls(name, {name: filename}, (name,), frozenset([filename]), frozenset([filename]))

    def member(self, module: str, attribute: str) -> str:
        if module in ("", self.main) and attribute not in self.ambiguous:
            return attribute
        name = Member(f"{module}.{attribute}" if attribute in self.ambiguous else attribute)
        name.module, name.attribute = module, attribute
        return name

    def in_sandbox(self, path: str) -> str:
        """A check finds the lab's data by an absolute path, and the student's code in its working folder."""
        return path.removeprefix(f"{self.folder}/") if self.folder else path

    def files_run_by(self, name: str, importer: str) -> Iterator[str]:
        """The paths that an import in the file `importer` may run. A relative name has its leading dots."""
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            folders: tuple[str, ...] = (posixpath.join(importer, *[".."] * level),)
        else:
            folders = () if parts[0] in sys.stdlib_module_names else self.roots
        for folder in folders:
            for end in range(1, len(parts) + 1):
                stem = posixpath.normpath(posixpath.join(folder, *parts[:end]))
                yield from (f"{stem}/__init__.py", f"{stem}.py")

    def package_folder(self, name: str) -> str | None:
        path = PurePosixPath(self.paths.get(name) or self.shared[name])
        if path.suffix != ".py":
            return str(path)
        return str(path.parent) if path.stem == "__init__" else None
