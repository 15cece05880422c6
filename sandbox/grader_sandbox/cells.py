"""Parses a notebook's cell or a Python file, with IPython's syntax meaning what it does in Jupyter and Colab."""

import ast
import functools
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader_sandbox.shell import SHELL

# The body of any other cell magic is not Python, or defines nothing for later cells.
_RUN_THEIR_CODE = ("time", "prun", "capture")
_PREAMBLE = re.compile(r"(?:[ \t]*+(?:#.*+)?\n)*+(?=[ \t]*%%)|(?:[ \t]*+\n)*+")  # Colab allows comments above %%.
_AUTOMAGIC = re.compile(r"^(?=(?:pip|conda) +(?:install|list|show)\b|(?:cd|ls) +[\w~\"'/.-][^=(\n]*$)", re.MULTILINE)
# Colab's export to .py turns a whole cell into comments if it starts with a cell magic.
_COMMENTED_CELL = re.compile(r"^# Commented out IPython magic.*\n((?:# #.*\n)*# %%.*\n(?:#.*\n)*)", re.MULTILINE)
_CELL_MARKER = re.compile(r"^(?=# ?(?:%%(?!\w)|In ?\[[ \d]*\]:).*+\n(?:[ \t]*+(?:#.*+)?\n)*+\S)", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    text: str
    line: int  # Of its start, in the whole file.
    quoted: bool = False  # It is a string in the file, so all of it is on that one line.


class WriteFile(ast.Expr):
    """A `%%writefile` cell. As a statement it writes the file."""

    path: str
    appends: bool
    body: Cell


def exported_cells(text: str) -> list[Cell]:
    """The cells of a `.py` file. It is a single cell unless it was exported from a notebook."""
    cells, line = [], 1
    for position, piece in enumerate(_COMMENTED_CELL.split(text)):
        if position % 2:
            line += 1
            parts = [re.sub(r"(?m)^# ?", "", piece)]
        else:
            parts = _CELL_MARKER.split(piece)
        for part in parts:
            cells.append(Cell(part, line))
            line += part.count("\n")
    return cells


def parse(cell: Cell) -> list[ast.stmt]:
    """Raises SyntaxError. Lines are numbered as in the whole file."""
    text = cell.text
    try:
        tree, native = _parse_at(text, cell), False
    except SyntaxError:
        text = _from_ipython(text)
        tree, native = _parse_at(text, cell), cell.text != text
    if "get_ipython" in text:
        tree = ast.fix_missing_locations(_Magics(bodies_quoted=cell.quoted or not native).visit(tree))
    return tree.body


def _parse_at(text: str, cell: Cell) -> ast.Module:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        error.lineno = cell.line + (0 if cell.quoted else (error.lineno or 1) - 1)
        raise
    if cell.quoted:
        for node in ast.walk(tree):
            vars(node).update(lineno=cell.line, end_lineno=cell.line, col_offset=0, end_col_offset=0)
    elif cell.line > 1:
        ast.increment_lineno(tree, cell.line - 1)
    return tree


def _from_ipython(text: str) -> str:
    """Plain Python, with each line where it was."""
    start = _PREAMBLE.match(text)
    assert start
    python: str = _transformer().transform_cell(_AUTOMAGIC.sub("%", text[start.end() :]))
    return "\n" * start[0].count("\n") + python


@functools.cache
def _transformer() -> Any:
    # Imported only for a file that needs it, since that takes as long as grading one does.
    from IPython.core.inputtransformer2 import TransformerManager

    class KeepingLines(TransformerManager):
        def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
            """IPython joins a magic that is continued with backslashes into one line."""
            changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
            if lost := len(lines) - len(new):
                joined = next(n for n, (old, now) in enumerate(zip(lines, new, strict=False)) if old != now)
                new[joined + 1 : joined + 1] = ["\n"] * lost
            return changed, new

    return KeepingLines()  # type: ignore[no-untyped-call]


class _Magics(ast.NodeTransformer):
    """Puts the code that a magic would run in the magic's place, so that it is graded like any other."""

    def __init__(self, bodies_quoted: bool) -> None:
        self._bodies_quoted = bodies_quoted

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        match _shell_call(node.value):
            case ["run_line_magic", "time" | "prun", code]:
                return parse(Cell(code, node.lineno, quoted=True)) or [ast.copy_location(ast.Pass(), node)]
            case ["run_cell_magic", name, options, code]:
                body = Cell(code, node.lineno + (not self._bodies_quoted), self._bodies_quoted)
                return list(_cell_magic(node, name, options, body)) or [ast.copy_location(ast.Pass(), node)]
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match _shell_call(node):
            case ["run_line_magic", "time", code]:
                match parse(Cell(code, node.lineno, quoted=True)):
                    case [ast.Expr(value)]:
                        return value
        match node.func:
            # `from IPython import get_ipython` gives one that finds no shell.
            case ast.Attribute(ast.Call(ast.Name("get_ipython"))):
                node.func.value = ast.copy_location(ast.Name(SHELL, ast.Load()), node)
        return self.generic_visit(node)


def _shell_call(node: ast.expr) -> list[str] | None:
    """The method and the arguments of `get_ipython().method("text", ...)`."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            texts = [one.value for one in arguments if isinstance(one, ast.Constant) and isinstance(one.value, str)]
            if method == "magic" and len(texts) == 1:  # As older versions of Jupyter export it.
                return ["run_line_magic", *texts[0].partition(" ")[::2]]
            return [method, *texts]
    return None


def _cell_magic(at: ast.stmt, name: str, options: str, body: Cell) -> Iterator[ast.stmt]:
    def on_shell(method: str, *arguments: str | bool) -> ast.Call:
        function = ast.Attribute(ast.Name(SHELL, ast.Load()), method, ast.Load())
        return ast.Call(function, [ast.Constant(argument) for argument in arguments], [])

    if name in ("writefile", "file"):
        words = shlex.split(options)
        path, appends = next((w for w in words if not w.startswith("-")), ""), "-a" in words or "--append" in words
        write = ast.copy_location(WriteFile(on_shell("write_file", path, body.text, appends)), at)
        write.path, write.appends, write.body = path, appends, body
        yield write
    elif name == "capture":
        targets: list[ast.expr] = [ast.Name(word, ast.Store()) for word in options.split() if word.isidentifier()]
        start = on_shell("start_capture")
        yield ast.copy_location(ast.Assign(targets, start) if targets else ast.Expr(start), at)
        yield from parse(body)
        yield ast.copy_location(ast.Expr(on_shell("end_capture")), at)
    elif name in _RUN_THEIR_CODE:
        yield from parse(body)
