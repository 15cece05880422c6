"""Answers the checks' imports of the student's modules, for which Python would otherwise find the solution's."""

import contextlib
import importlib.abc
import importlib.metadata
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from grader.judge.reference import Solution


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(
        self, reference: Solution, stand_in: Callable[[str], ModuleType], reload: Callable[[], None] = lambda: None
    ) -> None:
        self._reference, self._modules = reference, reference.modules
        self._stand_in, self._reload = stand_in, reload
        self.given: set[str] = set()

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        # The solution may have imported itself in a way that `PrivateImport` does not see.
        for name in self._modules.paths.keys() - self._modules.of_checks:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in self.given:
                sys.modules.pop(name, None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        known = name if name in self._modules.paths or name in self._modules.shared else self._by_file(name, path)
        # A folder of checks is no stand-in for having one of the student's files in it.
        if known is None or known in self._modules.of_checks:
            return None
        spec = ModuleSpec(name, self, loader_state=known)
        if (package := self._modules.package_folder(known)) is not None:
            spec.submodule_search_locations = [str(self._reference.folder / package)]
        return spec

    def _by_file(self, name: str, path: Sequence[str] | None) -> str | None:
        """A check may reach one of the solution's files from a folder that it has put on the path itself."""
        ending = f".{name.rpartition('.')[2]}"
        alike = [known for known in self._modules.paths if f".{known}".endswith(ending)] if self._modules.roots else []
        spec = PathFinder.find_spec(name, path) if alike else None
        file = Path(spec.origin).resolve() if spec and spec.origin else None
        return next((known for known in alike if self._reference.folder / self._modules.paths[known] == file), None)

    def get_resource_reader(self, name: str) -> Any:
        """For `importlib.resources`. A package's data is the lab's here."""
        folder = self._reference.folder / (self._modules.package_folder(name) or "")
        return SourceFileLoader(name, str(folder / "__init__.py")).get_resource_reader(name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        """pytest has put its own finder first, and that loads any file which is named like a test."""
        sys.meta_path.remove(self)
        sys.meta_path.insert(0, self)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        name = spec.loader_state
        return self._reference.support.module(name) if name in self._modules.shared else self._stand_in(name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        if module.__spec__.name in self.given and module.__spec__.loader_state in self._modules.paths:
            self._reload()
        self.given.add(module.__spec__.name)


def install_project(reference: Solution) -> None:
    """Make the lab's other modules importable, as they are for someone who has installed its repository."""
    # Last, so that none of the lab's files can take the place of a module of the judge's.
    roots = (os.path.normpath(reference.folder / root) for root in reference.modules.roots)
    sys.path += [root for root in roots if root not in sys.path]
    if reference.modules.support:
        sys.meta_path.append(_ProjectFinder(reference.modules.support))


class _ProjectFinder(importlib.metadata.DistributionFinder):
    """Tells `importlib.metadata` of the lab's project, as the sandbox's working folder does."""

    def __init__(self, support: dict[str, bytes]) -> None:
        self._projects = [_Project(text) for path, text in support.items() if path.endswith(".dist-info/METADATA")]

    def find_spec(self, *_: Any, **__: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> list[importlib.metadata.Distribution]:
        wanted = (getattr(context, "name", None) or "").replace("-", "_").lower()
        return [project for project in self._projects if project.name.lower() == wanted]


class _Project(importlib.metadata.Distribution):
    def __init__(self, metadata: bytes) -> None:
        self._metadata = metadata.decode()

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Path:
        return Path(path)


def copy_of(reference: Solution, name: str) -> ModuleType:
    """What the checks are first collected against. Their patches do not reach the reference through it."""
    module = ModuleType(name)
    own = ("__name__", "__spec__", "__package__", "__loader__")
    vars(module).update({key: value for key, value in vars(reference.usual.module(name)).items() if key not in own})
    return module
