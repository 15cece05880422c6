"""The names that a student's file has to define: those of the solution's own that the checks refer to."""

import ast
import contextlib
import json
import types
from collections.abc import Iterator
from pathlib import Path

from grader.judge.labs import Lab
from grader_sandbox.compat.otter import NAMES_FILE

_NOT_CHECKS = ("mistakes", "mistakes.py", "correct", "starter.py", "prelude.py", "questions.py")


def graded_names(lab: Lab, reference: types.ModuleType) -> tuple[str, ...]:
    own = [name for name, value in vars(reference).items() if _is_own(name, value, reference)]
    ignored = {*_NOT_CHECKS, lab.manifest.solution}
    files = (f for f in lab.files if f.suffix == ".py" and f.relative_to(lab.path).parts[0] not in ignored)
    mentioned = {name for file in files for name in _mentioned(file)}
    mentioned.update(*json.loads(lab.text(NAMES_FILE) or "{}").values())
    return tuple(name for name in own if name in mentioned)


def _is_own(name: str, value: object, reference: types.ModuleType) -> bool:
    if name.startswith("__") or isinstance(value, types.ModuleType):
        return False
    return not callable(value) or getattr(value, "__module__", None) == reference.__name__


def _mentioned(file: Path) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # Collecting the checks reports this.
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        imports_all = any(isinstance(node, ast.alias) and node.name == "*" for node in nodes)
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name("reference") | ast.Attribute(_, "reference")):
                    pass  # A helper of the solution's, which the check uses itself.
                case ast.Attribute(_, name) | ast.alias(name) | ast.Constant(str(name)):
                    yield name
                case ast.Name(name, ast.Load()) if imports_all:
                    yield name
