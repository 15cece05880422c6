"""A student's source as highlighted lines, in a time that is bounded whatever the file holds."""

import time

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

# Some of the lexer's patterns take quadratic time in the length of a line, or of a run of blank lines.
_MAX_COLOURED_CHARACTERS = 60_000
_MAX_COLOURED_LINE = 500
_SECONDS = 0.25

_LEXER = PythonLexer()
_CLASSES = [
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Builtin, "b"),
]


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
        name = next((name for family, name in _CLASSES if kind in family), None)
        for index, piece in enumerate(value.split("\n")):
            if index:
                coloured.append(Markup("".join(pieces)))
                pieces = []
            pieces.append(f'<span class="{name}">{escape(piece)}</span>' if name and piece else escape(piece))
    return coloured + [escape(line) for line in lines[len(coloured) :]]
