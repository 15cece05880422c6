"""A student's source as highlighted lines, in a time that is bounded whatever the file holds."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from grader.judge.intake import Source

MAX_LINES = 3000
MAX_LINE_LENGTH = 1000
# Some of the lexer's patterns take quadratic time in the length of a line, or of a run of blank lines.
_MAX_COLOURED_CHARACTERS = 60_000
_MAX_COLOURED_LINE = 500
_SECONDS = 0.25

_LEXER = PythonLexer()
_CLASSES = {
    Comment: "c",
    String: "s",
    Number: "n",
    Keyword: "k",
    Operator.Word: "k",
    Name.Function: "f",
    Name.Class: "f",
    Name.Builtin: "b",
}


@dataclass(frozen=True)
class Line:
    number: int  # In the source that was graded.
    label: int  # As the student's editor numbers it.
    html: Markup
    starts_cell: int | None
    remarks: Sequence[int]


@dataclass(frozen=True)
class Listing:
    lines: list[Line]
    shortened: bool


def shown_lines(source: Source) -> tuple[list[str], bool]:
    """As much as a page shows, and whether that leaves something out."""
    text = source.text.removesuffix("\n")
    lines = [line[:MAX_LINE_LENGTH] for line in text.split("\n", MAX_LINES)[:MAX_LINES]]
    return lines, sum(map(len, lines)) + len(lines) - 1 < len(text)


def listing_of(source: Source, remarks: Mapping[int, Sequence[int]]) -> Listing:
    """`remarks` has, for a line, the positions of the failures that point at it."""
    texts, shortened = shown_lines(source)
    lines, last_cell = [], None
    for number, html in enumerate(highlight("\n".join(texts)), 1):
        cell, label = source.cells[number - 1] if number <= len(source.cells) else (None, number)
        lines.append(Line(number, label, html, cell if cell != last_cell else None, remarks.get(number, ())))
        last_cell = cell
    return Listing(lines, shortened)


def highlight(text: str) -> list[Markup]:
    """One item for each line. Past the limits, lines are plain."""
    lines = text.removesuffix("\n").split("\n")
    fitting = next((index for index, line in enumerate(lines) if len(line) > _MAX_COLOURED_LINE), len(lines))
    head = "\n".join([*lines[:fitting], ""])[:_MAX_COLOURED_CHARACTERS]
    deadline = time.thread_time() + _SECONDS
    coloured: list[Markup] = []
    pieces: list[str] = []
    for _, kind, value in _LEXER.get_tokens_unprocessed(head):
        if time.thread_time() > deadline:
            break
        name = next((_CLASSES[family] for family in kind.split() if family in _CLASSES), None)
        for index, piece in enumerate(value.split("\n")):
            if index:
                coloured.append(Markup("".join(pieces)))
                pieces = []
            pieces.append(f'<span class="{name}">{escape(piece)}</span>' if name and piece else escape(piece))
    return coloured + [escape(line) for line in lines[len(coloured) :]]
