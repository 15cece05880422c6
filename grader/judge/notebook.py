"""Reads the cells of a Jupyter or Colab notebook. What their code means is for the sandbox to find out."""

import re
from typing import Any

import msgspec

from grader.errors import Refused

MAX_CELLS = 100_000
MAX_VALUES = 5_000_000  # Strings, lists and objects, in outputs too. Each takes memory while the file is read.

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_NOTEBOOK_KEY = re.compile(r'"(?:cells|nbformat)"\s*:')


class Cell(msgspec.Struct):
    cell_type: str
    source: str = ""


def is_notebook(text: str) -> bool:
    """True of a damaged notebook too, which deserves better than a syntax error."""
    return bool(_JSON_OBJECT.match(text) and _NOTEBOOK_KEY.search(text))


def read_cells(text: str) -> list[Cell]:
    import nbformat  # Only here, since importing it takes longer than grading a file.

    if text.count('"cell_type"') > MAX_CELLS or text.count("[") + text.count("{") + text.count('"') // 2 > MAX_VALUES:
        raise Refused("The notebook has too many cells or saved values. Clear its outputs, then upload it again.")
    try:
        # Numbers occur only in outputs, which are dropped, so a plot's millions of them need not be kept.
        notebook = nbformat.reader.reads(text, object_hook=_without_outputs, parse_float=lambda _: 0)  # type: ignore[no-untyped-call]
        return msgspec.convert(nbformat.convert(notebook, 4).cells, list[Cell])  # type: ignore[no-untyped-call]
    except RecursionError:
        raise Refused("The notebook is nested too deeply to read. Clear its outputs, then upload it again.") from None
    except Exception as error:  # nbformat raises whatever a malformed notebook leads it into.
        raise Refused(_problem(text, getattr(error.__cause__, "lineno", None))) from None


def _without_outputs(node: dict[str, Any]) -> dict[str, Any]:
    """Also supplies what a notebook that was written by a script may lack."""
    if "cell_type" in node:
        return node | {"outputs": [], "attachments": {}, "metadata": {}}
    return node | {"nbformat": 4, "metadata": {}} if "cells" in node else node


def _problem(text: str, line: int | None) -> str:
    if line is None:
        return "The file is not a notebook that Jupyter can open. Download it again as .ipynb, and upload that."
    cause = "holds a git merge conflict" if "\n<<<<<<< " in text else f"is damaged or cut off at line {line}"
    return f"The notebook {cause}. Restore a copy that opens, and upload that."
