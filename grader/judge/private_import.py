"""Imports a lab's own modules apart from `sys.modules`, where the same names stand for the student's."""

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.isolation.remote.lab_modules import LabModules, real_name


class PrivateImport:
    """Its modules have an `__import__` of their own, so an import within a function finds its own siblings too."""

    def __init__(
        self,
        prefix: str,
        modules: LabModules,
        folder: Path,
        run: Callable[[str, ModuleType], None],
        support: "PrivateImport | None" = None,
    ) -> None:
        """`run` fills the module of a name. `support` has the shared modules, unless this one does."""
        self._prefix, self._modules, self._folder, self._run, self._support = prefix, modules, folder, run, support
        self._builtins = vars(builtins) | {"__import__": self._import}
        self.loaded: dict[str, ModuleType] = {}

    def module(self, name: str) -> ModuleType:
        """By default the main one."""
        name = name or self._modules.main
        parent, _, last = name.rpartition(".")
        if not self._has(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if name not in self.loaded and parent:
            self.module(parent)
        if name not in self.loaded:
            shared = self._support if name in self._modules.shared else None
            self.loaded[name] = shared.module(name) if shared else self._load(name)
            if parent:
                setattr(self.loaded[parent], last, self.loaded[name])
        return self.loaded[name]

    def _has(self, name: str) -> bool:
        return name in self._modules.paths or name in self._modules.shared

    def _load(self, name: str) -> ModuleType:
        spec = ModuleSpec(f"{self._prefix}.{name}", None)
        if (package := self._modules.package_folder(name)) is not None:
            # With this, `importlib.resources` finds the package's data.
            spec.loader = SourceFileLoader(spec.name, str(self._folder / package / "__init__.py"))
            spec.submodule_search_locations = [str(self._folder / package)]
        module = self.loaded[name] = importlib.util.module_from_spec(spec)
        vars(module)["__builtins__"] = self._builtins
        # Dataclasses, pickle and a circle of imports look it up there. The latest import of a module wins.
        sys.modules.setdefault(self._prefix, ModuleType(self._prefix))
        sys.modules[spec.name] = module
        try:
            self._run(name, module)
        except BaseException:
            del self.loaded[name]
            raise
        return module

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> ModuleType:
        wanted = self._absolute("." * level + name, globals.get("__package__") if level else None)
        if not self._has(wanted.partition(".")[0]):
            module = builtins.__import__(name, globals, locals, fromlist or (), level)
            return self._own_importlib() if module is importlib else module
        module = self.module(wanted)
        if not fromlist:
            return self.module(wanted.partition(".")[0])
        names: Collection[str] = vars(module).get("__all__", ()) if "*" in fromlist else fromlist
        for one in names:
            if one not in vars(module) and self._has(f"{wanted}.{one}"):
                self.module(f"{wanted}.{one}")
        return module

    def _absolute(self, name: str, package: str | None) -> str:
        """A name that is not the lab's stays as it is, such as the private one that pickle imports."""
        return importlib.util.resolve_name(name, real_name(package) or package)

    def _own_importlib(self) -> ModuleType:
        def import_module(name: str, package: str | None = None) -> ModuleType:
            wanted = self._absolute(real_name(name) or name, package)
            return self.module(wanted) if self._has(wanted.partition(".")[0]) else importlib.import_module(wanted)

        own = ModuleType("importlib")
        vars(own).update(import_module=import_module, __getattr__=lambda name: getattr(importlib, name))
        return own
