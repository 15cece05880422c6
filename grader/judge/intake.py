"""Turns uploaded bytes into source text, or says why they are neither Python nor a notebook. Nothing compiles them."""

import codecs
import importlib.util
import io
import tokenize
from dataclasses import dataclass

from grader.errors import Refused
from grader.judge.notebook import code_lines, is_notebook

MAX_FILE_BYTES = 50 * 2**20  # A notebook with its saved outputs.
MAX_CODE_BYTES = 2**20
TOO_LARGE = "The file is larger than the limit of 50 MiB. Take out pasted data or, in a notebook, clear the outputs."
TOO_MUCH_CODE = "The file has more code than the limit of 1 MiB. Take out pasted data."

_NOT_SOURCE = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a zip archive or a Word document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"{\\rtf": "rich text (RTF)",
    b"<!DOCTYPE html": "a web page",
    codecs.BOM_UTF16_LE: "saved as UTF-16, which Python cannot read",
    codecs.BOM_UTF16_BE: "saved as UTF-16, which Python cannot read",
}
# Python would accept these in a coding line, and they take quadratic time to decode.
_DOMAIN_NAME_CODECS = {"punycode", "idna"}


@dataclass(frozen=True)
class Source:
    text: str
    cells: tuple[tuple[int, int], ...] = ()  # For a notebook, the cell and the line in it of each line of `text`.

    def place(self, line: int) -> str:
        """Where the student will find a line of `text`."""
        if 1 <= line <= len(self.cells):
            return "cell {}, line {}".format(*self.cells[line - 1])
        return f"line {line}"

    def line(self, number: int) -> str:
        lines = self.text.split("\n")
        return lines[number - 1] if 1 <= number <= len(lines) else ""


def read_source(content: bytes) -> Source:
    """Only the content decides what a file is: its name is display text."""
    if len(content) > MAX_FILE_BYTES:
        raise Refused(TOO_LARGE)
    for signature, kind in _NOT_SOURCE.items():
        if content.startswith(signature):
            raise Refused(f"The file is {kind}. Upload your Python code as plain UTF-8 text.")
    text = _decode(content)
    if not text.strip():
        raise Refused("The file is empty. Save your work, then upload it again.")
    if is_notebook(text):
        lines = code_lines(text)
        source = Source("".join(f"{line.text}\n" for line in lines), tuple((line.cell, line.line) for line in lines))
    else:
        source = Source(text)
    if len(source.text.encode()) > MAX_CODE_BYTES:
        raise Refused(TOO_MUCH_CODE)
    return source


def _decode(content: bytes) -> str:
    if b"\0" in content:
        raise Refused("The file is binary, not Python code: it holds NUL bytes. Upload plain UTF-8 text.")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        if codecs.lookup(encoding).name in _DOMAIN_NAME_CODECS:
            raise LookupError(f"{encoding} is no encoding for source code")
        text = importlib.util.decode_source(content)
        text.encode()  # Escape codecs can yield lone surrogates, which no page or database takes.
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refused(f"Python cannot read the file: line {line} is not {error.encoding}. Save it as UTF-8.") from None
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise Refused(f"Python cannot read the file: {error}. Save it as UTF-8.") from None
    return text
