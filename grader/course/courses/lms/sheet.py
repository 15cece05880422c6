"""Finds the table in a roster file: its separator, its header and its numbered rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import charset_normalizer

from grader.course.courses.lms.layouts import find_fields
from grader.course.inputs import EMAIL
from grader.errors import Refused

MAX_ROSTER_BYTES = 10 * 2**20
MAX_ROSTER_ROWS = 20_000
MAX_ROSTER_COLUMNS = 2_000
_ROWS_BEFORE_HEADER = 30
_PROBLEMS_IN_MESSAGE = 20

# Left to choose among all code pages, the library reads a short file's "Søren" as "Sřren".
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # In text that was copied or piped from a terminal.
_SAVE_AS_CSV = 'Save it as "CSV UTF-8" and upload that.'

Row = tuple[str, int, list[str]]  # A separator, and the number and cells of a row that is read with it.


@dataclass(frozen=True)
class Problem:
    row: int | None  # As a spreadsheet numbers it. None for the file as a whole.
    message: str

    def __str__(self) -> str:
        return self.message if self.row is None else f"Row {self.row}: {self.message}"


class RosterRefused(Refused):
    def __init__(self, *problems: Problem) -> None:
        self.problems = list(problems)
        lines = [str(problem) for problem in problems[:_PROBLEMS_IN_MESSAGE]]
        if more := len(problems) - len(lines):
            lines.append(f"And {more} more.")
        super().__init__("\n".join(lines))


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # Without the empty ones.
    guessed_encoding: bool


def read_sheet(content: bytes, find_header: Callable[[str], Row] | None = None) -> Sheet:
    """By default the header is a roster's."""
    if len(content) > MAX_ROSTER_BYTES:
        raise RosterRefused(Problem(None, f"The file is larger than the limit of {MAX_ROSTER_BYTES >> 20} MiB."))
    if content.startswith(_WORKBOOKS):
        raise RosterRefused(Problem(None, f"The file is an Excel or OpenDocument workbook. {_SAVE_AS_CSV}"))
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise RosterRefused(Problem(None, f"The file is not text that we can read. {_SAVE_AS_CSV}"))
    text = _COLOUR_CODE.sub("", text)
    if not text.strip():
        raise RosterRefused(Problem(None, "The file is empty."))
    separator, header_row, header = (find_header or _find_header)(text)
    rows = list(islice((row for row in _rows(text, separator) if row[0] > header_row), MAX_ROSTER_ROWS + 1))
    if len(rows) > MAX_ROSTER_ROWS:
        raise RosterRefused(Problem(None, f"The file has more than the limit of {MAX_ROSTER_ROWS:,} rows."))
    for number, cells in rows:
        # Such a cell has swallowed the students below it.
        if any(line.count(separator) >= len(header) - 1 for cell in cells for line in cell.splitlines()[1:]):
            raise RosterRefused(Problem(number, "a cell runs on into the next rows. Is a quotation mark left open?"))
    return Sheet(header, rows, guessed_encoding=decoded.encoding == "cp1252" and not text.isascii())


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if len(cells) > MAX_ROSTER_COLUMNS:
                raise RosterRefused(Problem(number, f"there are more than {MAX_ROSTER_COLUMNS:,} columns."))
            if any(map(str.strip, cells)):
                yield number, [cell.strip() for cell in cells]
    except csv.Error:
        raise RosterRefused(Problem(number + 1, "a cell is too long. Is a quotation mark left open?")) from None


def top_rows(text: str) -> list[Row]:
    """Those that may be the header, read with each separator."""
    return [(sep, *row) for sep in ",;\t|" for row in islice(_rows(text, sep), _ROWS_BEFORE_HEADER)]


def _find_header(text: str) -> Row:
    """The separator, and the number and cells of the row that names the most fields. A bare list gets a header."""
    top = top_rows(text)
    separator, number, header = max(top, key=lambda row: _header_score(row[2]), default=(",", 0, []))
    if _header_score(header):
        return separator, number, header
    with_address = [row for row in top if any(map(EMAIL.fullmatch, row[2]))]
    if with_address and all(len(cells) == 1 for _, _, cells in with_address):
        return ",", min(number for _, number, _ in with_address) - 1, ["Email"]
    raise RosterRefused(
        Problem(None, "No header row was found. Head the columns Email and Name and, if you like, Student ID, Section.")
    )


def _header_score(cells: Sequence[str]) -> int:
    return 0 if any(map(EMAIL.fullmatch, cells)) else len(find_fields(cells))
