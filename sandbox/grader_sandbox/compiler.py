"""Compiles a student's file a top-level statement at a time, so that one can be left out. None of it runs here."""

import __future__

import ast
import copy
import importlib.util
import itertools
import marshal
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from grader_sandbox.cells import Cell, WriteFile, exported_cells, parse
from grader_sandbox.dependencies import DEFINITIONS, IMPORTS, Compiled, Dependencies
from grader_sandbox.program import BrokenCell, Program, Statement

# Past this, as in pasted data, neighbouring statements are run and left out together.
MAX_STATEMENTS = 2000

# A parser gives up on deep nesting with the last three, and IPython on a cell of 500 magics with RuntimeError.
_DOES_NOT_COMPILE = (SyntaxError, ValueError, RuntimeError, MemoryError)
_BINDING = re.compile(
    r"^(?:[ \t]*+(?:async )?(?:def|class) ++(\w++)|([\w, ]++)(?::[^=\n]*+)?=(?!=)|(?:from \S++ )?import (.*+))",
    re.MULTILINE,
)


def compile_file(filename: str, text: str, cell_starts: Sequence[int], graded: Sequence[str]) -> Program:
    """`cell_starts` has the first line of each of a notebook's cells, and `graded` the names that checks use."""
    loaded = set(sys.modules)  # Before IPython is, which other children will not have.
    with warnings.catch_warnings(action="ignore"):
        code = _Code(filename, _cells(text, cell_starts)) if cell_starts else _python_file(filename, text)
        code = _with_written_file(code, graded)
    statements = [
        Statement(one.node.lineno, marshal.dumps(one.code), sorted(one.binds), _is_instant(one.node, loaded))
        for one in code.statements
    ]
    dependencies = Dependencies(code.statements, graded)
    for statement, compiled in zip(statements, code.statements, strict=True):
        statement.is_definition = _is_definition(compiled.node)
        statement.needed_by = dependencies.needed_by(compiled)
        statement.needed = statement.instant or bool(statement.needed_by) or compiled in dependencies.needed
    for cell in code.broken:
        cell.graded = any(map(dependencies.lacks, cell.binds))
    return Program("{}.{}".format(*sys.version_info), statements, code.broken)


def _cells(text: str, starts: Sequence[int]) -> list[Cell]:
    lines = text.removesuffix("\n").split("\n")
    bounds = itertools.pairwise([*starts, len(lines) + 1])
    return [Cell("\n".join(lines[start - 1 : end - 1]) + "\n", start) for start, end in bounds]


class _Code:
    def __init__(self, filename: str, cells: Sequence[Cell]) -> None:
        self.filename = filename
        self.statements: list[Compiled] = []
        self.broken: list[BrokenCell] = []
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        for cell in cells:
            try:
                self.statements += list(self._compile(parse(cell)))
            except _DOES_NOT_COMPILE as error:
                self.broken.append(_broken(cell, error))

    @property
    def binds(self) -> set[str]:
        return {name for one in self.statements for name in one.binds} | {n for one in self.broken for n in one.binds}

    def _compile(self, nodes: list[ast.stmt]) -> Iterator[Compiled]:
        for position, node in enumerate(_merged(list(_one_import_each(nodes)))):
            match node:
                case ast.Expr(ast.Constant(str())) if position or self.statements:
                    continue  # Compiled alone, it would become the module's docstring.
                case ast.ImportFrom("__future__", [feature]) if feature.name in __future__.all_feature_names:
                    self._flags |= getattr(__future__, feature.name).compiler_flag
                case ast.Import([ast.alias(name)]) | ast.ImportFrom(str(name), level=0) if _is_absent(name):
                    # The import will be skipped. A function that names the package only in a type hint still works.
                    self._flags |= __future__.annotations.compiler_flag
            module = ast.Module([node], [])
            yield Compiled(node, compile(module, self.filename, "exec", self._flags, dont_inherit=True))


def _is_absent(module: str) -> bool:
    package = module.partition(".")[0]
    return package not in sys.modules and importlib.util.find_spec(package) is None


def _python_file(filename: str, text: str) -> _Code:
    # What looks like the start of a cell may be inside a statement, so the file is tried in one piece too.
    for cells in (exported_cells(text), [Cell(text, 1)]):
        if not (code := _Code(filename, cells)).broken:
            return code
    return _Code(filename, exported_cells(text, guess=True))


def _broken(cell: Cell, error: Exception) -> BrokenCell:
    line, text = (error.lineno, error.msg) if isinstance(error, SyntaxError) else (None, "it is too complex")
    binds = {name for found in _BINDING.findall(cell.text) for name in re.findall(r"\w+", " ".join(found))}
    last = cell.line + (0 if cell.quoted else cell.text.rstrip("\n").count("\n"))
    return BrokenCell(min(line or cell.line, last), f"{type(error).__name__}: {text}"[:300], sorted(binds))


def _one_import_each(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """So that `import pandas, math` still gives math in a lab without pandas."""
    for node in nodes:
        if isinstance(node, IMPORTS) and len(node.names) > 1:
            for name in node.names:
                single = copy.copy(node)
                single.names = [name]
                yield single
        else:
            yield node


def _merged(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    size = len(nodes) // MAX_STATEMENTS + 1
    for simple, group in itertools.groupby(nodes, lambda node: size > 1 and type(node) in (ast.Assign, ast.Expr)):
        if not simple:
            yield from group
        while body := list(itertools.islice(group, size)):
            yield ast.fix_missing_locations(ast.copy_location(ast.If(ast.Constant(True), body, []), body[0]))


def _with_written_file(code: _Code, graded: Sequence[str]) -> _Code:
    """A notebook that writes the lab's file with `%%writefile` is graded on what it writes."""
    writes = [one for one in code.statements if isinstance(one.node, WriteFile)]
    bodies: dict[str, list[Cell]] = {}
    for node in (one.node for one in writes):
        if isinstance(node, WriteFile) and node.path.endswith(".py"):
            bodies[node.path] = [*(bodies.get(node.path, []) if node.appends else []), node.body]
    if not bodies:
        return code
    files = {path: _Code(code.filename, cells) for path, cells in bodies.items()}
    defined = {path: file.binds.intersection(graded) for path, file in files.items()}
    path = max(files, key=lambda path: (PurePosixPath(path).name == code.filename, len(defined[path])))
    own = code.binds.intersection(graded)
    only_imports = all(isinstance(one.node, IMPORTS) for one in code.statements if one.binds & own)
    if PurePosixPath(path).name != code.filename and not (only_imports and own < defined[path]):
        return code
    written, replaced = files[path], [one for one in writes if getattr(one.node, "path", None) == path]
    if own <= defined[path]:  # The other cells only try the file out, in a namespace of their own.
        written.statements[:0] = [one for one in writes if one not in replaced]
        return written
    kept = [one for one in code.statements if one not in replaced]
    code.statements = sorted([*kept, *written.statements], key=lambda one: one.node.lineno)
    code.broken += written.broken
    return code


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not any(isinstance(part, ast.Call) for part in ast.walk(node))
    return isinstance(node, (*DEFINITIONS, *IMPORTS))


def _is_instant(node: ast.stmt, loaded: set[str]) -> bool:
    match node:
        case ast.FunctionDef(decorator_list=[]):
            signature = [node.args, *filter(None, [node.returns])]
            return not any(isinstance(part, ast.Call | ast.BinOp) for root in signature for part in ast.walk(root))
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), level=0):
            return module in loaded
        case ast.Assign([ast.Name()], ast.Constant()) | ast.Expr(ast.Constant()) | ast.Pass():
            return True
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), _, []):
            return True
    return False
