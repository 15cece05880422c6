"""Takes the Python out of a Jupyter or Colab notebook. It is only scanned here, never compiled."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from grader.errors import Refused

_SAVE_AGAIN = "Open it in Jupyter or Colab, download it again as .ipynb, and upload that."

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_NOTEBOOK_KEY = re.compile(r'"(?:cells|nbformat)"\s*:')

# Under any other cell magic, the body is not Python or defines nothing for later cells.
_PYTHON_CELL_MAGIC = re.compile(r"%%(?:time|capture|prun)\b")
_MAGIC = re.compile(
    r"""[%!?]
    | [\w.*\[\]]++\?\??\s*$                     # A request for help: np.dot?
    | [\w.,()\[\] ]++=\s*+[%!]                  # A captured result: files = !ls
    | (?:pip|conda)\ +(?:install|list|show)\b   # IPython takes these with no prefix too.
    | (?:cd|ls)\ +(?!(?:and|or|if|in|is|not)\b)(?:[\w~"']|/\w|\.\.)
    | (?:ls|pwd)\s*$
    """,
    re.VERBOSE,
)
_TIMED_ASSIGNMENT = re.compile(r"%time ++(?=[\w.,()\[\] ]++=(?!=))|([\w.,()\[\] ]++= *+)%time +")
_CAPTURE = re.compile(r"(\w++) *= *[%!]")
_TOKEN = re.compile(r"""\\.?|'''|\"\"\"|['"#()\[\]{}]""")
_FUTURE_IMPORT = re.compile(r"from +__future__ +import [\w, ]++(?:#.*)?$")


class CodeLine(NamedTuple):
    text: str
    cell: int  # Counting every cell from 1, text cells too, as the editors do.
    line: int


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def is_notebook(text: str) -> bool:
    """True of a damaged notebook too, which deserves better than a syntax error."""
    return bool(_JSON_OBJECT.match(text) and _NOTEBOOK_KEY.search(text))


def code_lines(text: str) -> list[CodeLine]:
    """The code cells as one module, from top to bottom."""
    lines: list[CodeLine] = []
    futures: list[CodeLine] = []
    for number, cell in enumerate(_parse(text).cells, 1):
        if cell.cell_type != "code":
            continue
        source = "".join(cell.source)
        if re.search("[\0\ud800-\udfff]", source):
            raise Refused(f"Cell {number} of the notebook holds a character that is not text. Type that cell again.")
        for line, (code, starts_statement) in enumerate(_python(source), 1):
            # Any cell may start with one of these, and a module may have them only at its top.
            is_future = starts_statement and _FUTURE_IMPORT.match(code)
            (futures if is_future else lines).append(CodeLine(code, number, line))
    if not any(_is_code(line.text) for line in lines):
        raise Refused(
            "The notebook has no Python code. Magics, shell lines and cells under %%writefile or %%bash are left out."
        )
    return futures + lines


def _parse(text: str) -> _Notebook:
    try:
        # Outputs can hold NaN, which only this parser takes.
        return msgspec.convert(json.loads(text), _Notebook)
    except json.JSONDecodeError as error:
        cause = (
            "holds a git merge conflict" if "\n<<<<<<< " in text else f"is damaged or cut off at line {error.lineno}"
        )
        raise Refused(f"The notebook {cause}. Restore a copy that opens, and upload that.") from None
    except RecursionError:
        raise Refused("The notebook is nested too deeply to read. Clear its outputs, then upload it again.") from None
    except (msgspec.ValidationError, ValueError):
        raise Refused(f"The file is not a notebook of format 4. {_SAVE_AGAIN}") from None


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _python(source: str) -> Iterator[tuple[str, bool]]:
    """Each line of a cell as Python, and whether a statement may start on it. What is left out becomes a comment."""
    lines = re.split(r"\r\n|\r|\n", source.rstrip("\r\n"))
    first = next(filter(_is_code, lines), "")
    if first.lstrip().startswith("%%") and not _PYTHON_CELL_MAGIC.match(first.lstrip()):
        return
    # IPython forgives a cell that is indented as a whole.
    margin = first[: len(first) - len(first.lstrip())]
    statement = _Statement()
    in_magic = False
    for line in (line.removeprefix(margin) for line in lines):
        if in_magic:
            in_magic = line.endswith("\\")
            yield f"# {line}", False
            continue
        starts = not statement.is_open
        code = line.lstrip()
        indent = line[: len(line) - len(code)]
        if starts and (timed := _TIMED_ASSIGNMENT.match(code)):
            code = (timed[1] or "") + code[timed.end() :]
        elif starts and _MAGIC.match(code):
            in_magic = line.endswith("\\")
            yield indent + _stand_in(code, in_block=bool(indent)), False
            continue
        statement.scan(code)
        yield indent + code, starts


def _stand_in(magic: str, *, in_block: bool) -> str:
    """A block still needs a statement, and a later line may mention the name that a result was captured in."""
    if capture := _CAPTURE.match(magic):
        return f"{capture[1]} = []  # {magic}"
    return f"pass  # {magic}" if in_block else f"# {magic}"


class _Statement:
    """Follows strings, brackets and backslashes, since `%` and `!` start a magic only where a statement starts."""

    def __init__(self) -> None:
        self._quote = ""
        self._depth = 0
        self._continued = False

    @property
    def is_open(self) -> bool:
        return bool(self._quote or self._depth or self._continued)

    def scan(self, line: str) -> None:
        self._continued = False
        position = 0
        while found := _TOKEN.search(line, position):
            token, position = found[0], found.end()
            if token == "\\":
                self._continued = True
            elif self._quote:
                if token.startswith(self._quote):
                    position = found.start() + len(self._quote)
                    self._quote = ""
            elif token == "#":
                break
            elif token[0] in "'\"":
                self._quote = token
            elif token in "([{":
                self._depth += 1
            elif token in ")]}":
                self._depth = max(0, self._depth - 1)
        if len(self._quote) == 1 and not self._continued:
            self._quote = ""
