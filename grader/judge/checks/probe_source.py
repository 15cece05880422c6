"""Gathers the source of a probe and the values that it refers to, and nothing else of the file that it is in."""

import ast
import contextlib
import copy
import functools
import inspect
import itertools
import linecache
import re
import symtable
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from grader.isolation.remote.lab_modules import REFERENCE_NAME, LabModules, real_name
from grader.isolation.remote.module import Missing, StudentFunction, StudentModule
from grader.isolation.remote.proxies import is_proxy
from grader.judge.labs import Lab
from grader.judge.reference import ReferenceModule, is_of_reference
from grader_sandbox import wire
from grader_sandbox.probes import Definition

_JUDGE_PACKAGES = ("grader", "pytest", "_pytest")
_ANSWERS = ("correct", "mistakes", "mistakes.py")
_LAMBDA = "function"


class Unsendable(Exception):
    """Its text follows "The probe"."""


class _Source(NamedTuple):
    name: str
    text: str
    free_names: list[str]
    imports: list[str]


def definitions_of(function: FunctionType, lab: Lab, modules: LabModules) -> list[Definition]:
    gatherer = _Gatherer(lab, modules)
    gatherer.refer(function)
    if not gatherer.found:
        raise Unsendable("must be a function that is written in the lab's checks")
    return gatherer.definitions()


class _Gatherer:
    def __init__(self, lab: Lab, modules: LabModules) -> None:
        self._lab, self._modules = lab, modules
        self._seen: set[int] = set()
        # Each function or class, after those that it refers to.
        self.found: list[tuple[Any, _Source, dict[str, Any]]] = []

    def definitions(self) -> list[Definition]:
        return [Definition(source.name, source.text, self._encoded(names)) for _, source, names in self.found]

    def _encoded(self, value: Any) -> bytes:
        return b"".join(wire.encode(value, self.refer))

    def refer(self, value: Any) -> list[Any]:
        """What to send for a value that is not data."""
        kind = type(value)
        if is_proxy(value) or kind in (StudentModule, StudentFunction, Missing):
            raise Unsendable("refers to the student's code, which it must reach through its first parameter")
        if kind is ReferenceModule or is_of_reference(kind) or is_of_reference(value):
            raise Unsendable("refers to the reference, which must stay out of the sandbox")
        if named := self._in_support(value):
            return ["import", *named]
        if isinstance(value, ModuleType):
            self._require_importable(value.__name__)
            return ["import", value.__name__]
        file = _file_of(value)
        if file is None or not file.is_relative_to(self._lab.path):
            path = _import_path(value)
            self._require_importable(path[0])
            return ["import", *path]
        if (
            file.relative_to(self._lab.path).parts[0] in _ANSWERS
            or file == self._lab.path / self._lab.manifest.solution
        ):
            raise Unsendable("refers to the reference, which must stay out of the sandbox")
        if id(value) not in self._seen:
            self._gather(value, str(file))
        # In a circle it is not found yet. All are by the time that `definitions` asks again.
        return ["definition", next((n for n, (one, _, _) in enumerate(self.found) if one is value), None)]

    def _in_support(self, value: Any) -> list[str]:
        """The sandbox has these too, and its copy of a class is the one that the student's code knows."""
        if isinstance(value, ModuleType):
            return list(filter(None, [real_name(value.__name__)]))
        module = real_name(value.__module__) if isinstance(value, type | FunctionType) else None
        return [module, *value.__qualname__.split(".")] if module and "<" not in value.__qualname__ else []

    def _gather(self, value: Any, file: str) -> None:
        self._seen.add(id(value))
        original = inspect.unwrap(value)
        if isinstance(value, type):
            source = _source(file, value.__name__, inspect.getsourcelines(value)[1])
        else:
            source = _source(file, original.__code__.co_name, original.__code__.co_firstlineno)
        for module in source.imports:
            if not (self._lab.manifest.files and module in (*self._modules.paths, *self._modules.shared)):
                self._require_importable(module)
        visible = _visible_from(original)
        names = {name: visible[name] for name in source.free_names if name in visible}
        for name, referred in names.items():
            try:
                self._encoded(referred)
            except wire.WireError as error:
                raise Unsendable(f"refers to {name}, which cannot be sent: {error}") from None
        self.found.append((value, source, names))

    def _require_importable(self, module: str) -> None:
        package = module.partition(".")[0]
        if package in (REFERENCE_NAME, self._modules.main, Path(self._lab.manifest.solution).stem):
            raise Unsendable(f"refers to {package}: the reference and the student's file are its first parameter")
        if package in _JUDGE_PACKAGES:
            raise Unsendable(f"uses {package}, which stays in the judge. Return data, and assert in the check")
        file = getattr(sys.modules.get(module), "__file__", None)
        if not package or (file and Path(file).is_relative_to(self._lab.path)):
            advice = "At the top of the file, import from it only the names that the probe needs"
            raise Unsendable(f"refers to the whole of the lab's module {module or '.'}. {advice}")


def attributes_in(definitions: list[Definition]) -> list[str]:
    """Those of the probe itself come first."""
    return [name for one in reversed(definitions) for name in re.findall(r"\.(\w+)", one.source)]


def _file_of(value: Any) -> Path | None:
    """Where a function or a class was written."""
    if isinstance(value, type):
        file = getattr(sys.modules.get(value.__module__), "__file__", None)
        return Path(file) if file else None
    if inspect.ismethod(value) or not isinstance(original := inspect.unwrap(value), FunctionType):
        return None
    # pytest's cached code keeps the old path of a folder that was moved.
    return Path(original.__globals__.get("__file__") or original.__code__.co_filename)


def _import_path(value: Any) -> list[str]:
    """The module and the attributes by which a library's function or class is found."""
    module = getattr(value, "__module__", None) or ""
    for name in (getattr(value, "__qualname__", ""), getattr(value, "__name__", "")):
        with contextlib.suppress(KeyError, AttributeError):
            if functools.reduce(getattr, name.split("."), sys.modules[module]) is value:
                return [module, *name.split(".")]
    raise wire.WireError(f"a {type(value).__name__} is not data. Make it inside the probe")


def _visible_from(value: Any) -> dict[str, Any]:
    """The globals, the variables of the functions around it, and the defaults that were computed from those."""
    if isinstance(value, type):
        methods = [member for member in vars(value).values() if isinstance(member, FunctionType)]
        around = {name: one for method in methods for name, one in _enclosed(method)}
        return vars(sys.modules[value.__module__]) | {base.__name__: base for base in value.__bases__} | around
    defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    named = {f"_default_{number}": default for number, default in enumerate(defaults)}
    return {**value.__globals__, **dict(_enclosed(value)), **named}


def _enclosed(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            yield name, cell.cell_contents


@functools.cache
def _tree(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))


@functools.cache
def _source(file: str, name: str, line: int) -> _Source:
    """From the file, since pytest has rewritten the code's assertions. Comments are left behind."""
    nodes = [node for node in ast.walk(_tree(file)) if _name_and_line(node) == (name, line)]
    if len(nodes) != 1:
        raise Unsendable(f"uses {name} on line {line} of {Path(file).name}. Write that as a def on a line of its own")
    node = copy.deepcopy(nodes[0])
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        _name_defaults(node.args)
    text = ast.unparse(node)
    if isinstance(node, ast.Lambda):
        name, text = _LAMBDA, f"{_LAMBDA} = {text}"
    try:
        table = symtable.symtable(f"from __future__ import annotations\n{text}", file, "exec")
    except SyntaxError:
        raise Unsendable(f"uses nonlocal in {name}, which cannot reach the check. Return the value") from None
    return _Source(name, text, sorted(set(_global_names(table))), list(_imports(node)))


def _name_and_line(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name, min(one.lineno for one in (node, *node.decorator_list))
    return ("<lambda>", node.lineno) if isinstance(node, ast.Lambda) else None


def _name_defaults(parameters: ast.arguments) -> None:
    """Their values are sent, since what they were computed from may be gone."""
    names = (ast.Name(f"_default_{number}", ast.Load()) for number in itertools.count())
    parameters.defaults = [next(names) for _ in parameters.defaults]
    parameters.kw_defaults = [default and next(names) for default in parameters.kw_defaults]


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced())
    for child in table.get_children():
        yield from _global_names(child)


def _imports(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "" if node.level else node.module or ""
