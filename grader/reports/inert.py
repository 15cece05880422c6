"""Keeps a student's text from acting as a command in a CI log, or as markup in Markdown."""

import json
import re

# A runner trims a line before it looks for `::`, obeys `##[` anywhere, and may overlook invisible characters.
_LINE_COMMAND = re.compile(r"^([^!-~\n]*:)(?=[^\0-\x7f]*:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(#[^\0-\x7f]*#)(?=[^\0-\x7f]*(?:vso|teamcity)?\[)")


def printable(text: str) -> str:
    """Spells out control characters and every line break other than LF."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def for_log(text: str) -> str:
    return _INLINE_COMMAND.sub(r"\1 ", _LINE_COMMAND.sub(r"\1 ", printable(text)))


def json_line(data: object) -> str:
    """Safe in a log, and still parses to exactly `data`."""
    return json.dumps(data).replace("##", "#\\u0023")


def code_span(text: str) -> str:
    """Only inside code does GitHub leave addresses, @names and :emoji: alone."""
    return "`{}`".format(for_log(one_line(text)).replace("`", "'") or " ")


def code_block(text: str) -> str:
    # A longer fence would not do: cmark counts only 255 of its backticks.
    return "```text\n{}\n```".format(re.sub("`(?=``)", "` ", for_log(text)))


def markdown_text(text: str) -> str:
    """For a lab's own titles. A student's text goes into code."""
    return re.sub(r"[\\`*_\[\]<>|~&$#]", r"\\\g<0>", one_line(text))
