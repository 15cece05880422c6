"""The installed packages that a lab's tests use. The sandbox is told as it starts, before any test is collected."""

import ast
import importlib.metadata
import re
import sys
from collections.abc import Iterator

from grader.judge.import_graph import ImportGraph
from grader.judge.labs import Lab

SETTINGS_SUFFIXES = (".ini", ".toml", ".cfg")


def modules_of_tests(lab: Lab) -> list[str]:
    """Empty for a lab with no inside tests."""
    if not lab.manifest.inside:
        return []
    installed = importlib.metadata.packages_distributions()
    of_others = {name for name, owners in installed.items() if "grader" not in owners} | sys.stdlib_module_names
    graph = ImportGraph(lab)
    files = graph.reached(filter(lab.is_check, graph.modules), lambda path: not lab.takes(path))
    imported = {name for path in files for name in _imported(graph.nodes(path))} | set(_plugins_in_use(lab))
    local = {lab.module, *(graph.name(path).partition(".")[0] for path in graph.modules)}
    return sorted({"pytest"} | {name for name in imported if name.partition(".")[0] in of_others - local})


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
    files = (path for path in lab.paths if path.endswith(SETTINGS_SUFFIXES) and path != "lab.toml")
    settings = "\n".join(lab.paths[path].read_text("utf-8", "replace") for path in files)
    for entry in importlib.metadata.entry_points(group="pytest11"):
        name = re.escape(entry.name)
        if lab.mentions(rf"\bmark\.{name}\b") or re.search(rf"^{name}\w* *=|--{name}\b", settings, re.MULTILINE):
            yield entry.module
