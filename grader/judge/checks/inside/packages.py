"""The installed packages that a lab's tests use. The sandbox is told as it starts, before any test is collected."""

import ast
import importlib.metadata
import re
import sys
from collections.abc import Iterator
from types import ModuleType

from grader.judge.checks.inside.settings import files_of_tests, settings_of
from grader.judge.import_graph import ImportGraph
from grader.judge.labs import Lab
from grader_sandbox.inside import plugins


def modules_of_tests(lab: Lab) -> list[str]:
    installed = importlib.metadata.packages_distributions()
    of_others = {name for name, owners in installed.items() if "grader" not in owners} | sys.stdlib_module_names
    graph = ImportGraph(lab)
    files = graph.reached(files_of_tests(lab), lambda path: not lab.takes(path))
    imported = {name for path in files for name in _imported(graph.nodes(path))} | set(_plugins_in_use(lab))
    local = {lab.module, *(graph.name(path).partition(".")[0] for path in graph.modules)}
    return sorted({"pytest"} | {name for name in imported if name.partition(".")[0] in of_others - local})


def plugins_of(lab: Lab) -> list[ModuleType]:
    return plugins.load([*lab.manifest.packages, *modules_of_tests(lab)], lab.manifest.requirements)


def _imported(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(str(module), _, 0):
                yield module
            case ast.Call(ast.Attribute(_, "importorskip" | "import_module"), [ast.Constant(str(module)), *_]):
                yield module


def _plugins_in_use(lab: Lab) -> Iterator[str]:
    """No test imports a plugin such as pytest-timeout. Its mark, its setting or its option has the plugin's name."""
    settings = settings_of(lab)
    options = f"{settings.get('addopts', '')} {lab.manifest.pytest_args}"
    for entry in importlib.metadata.entry_points(group="pytest11"):
        is_set = f"--{entry.name}" in options or any(name.startswith(entry.name) for name in settings)
        if is_set or lab.mentions(rf"\bmark\.{re.escape(entry.name)}\b"):
            yield entry.module
