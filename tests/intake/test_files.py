import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import Refused
from grader.judge.intake import MAX_CODE_BYTES, read_source

CODE = '# Søren\ndef f():\n    return "é"\n'


@pytest.mark.parametrize(
    "content",
    [
        CODE.encode(),
        CODE.encode("utf-8-sig"),
        CODE.replace("\n", "\r\n").encode(),
        CODE.replace("\n", "\r").encode(),
        CODE.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=["clean", "bom", "crlf", "cr", "bom-crlf"],
)
def test_a_file_as_editors_save_it_reads_like_the_clean_one(content):
    assert read_source(content).text.rstrip("\n") == CODE.rstrip("\n")


def test_latin_1_is_read_when_the_file_declares_it():
    text = "# -*- coding: latin-1 -*-\n" + CODE
    assert read_source(text.encode("latin-1")).text == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\t\n", "empty"),
        (codecs.BOM_UTF8, "empty"),
        (b"%PDF-1.7\n", "a PDF"),
        (b"PK\x03\x04word/", "zip archive"),
        (b"\x89PNG\r\n", "a picture"),
        (b"{\\rtf1 def f()", "RTF"),
        (b"<!DOCTYPE html><html>", "a web page"),
        (CODE.encode("utf-16"), "UTF-16"),
        (CODE.encode("utf-16-le"), "NUL"),
        (CODE.encode("latin-1"), "Save it as UTF-8"),
        (b"x = 1\n\n\ny = '\xe9'\n", "line 4 is not utf-8"),
        (b"# coding: klingon\n", "klingon"),
        (b"# coding: hex\n", "Save it as UTF-8"),
        (b"# coding: punycode\n" + b"a" * 1000, "punycode"),
        (b"# coding: unicode_escape\nx = '\\ud800'\n", "Save it as UTF-8"),
    ],
)
def test_what_python_cannot_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        read_source(content)


def test_the_size_limit_is_exact():
    assert len(read_source(b"#" * MAX_CODE_BYTES).text) == MAX_CODE_BYTES
    with pytest.raises(Refused, match="1 MiB"):
        read_source(b"#" * (MAX_CODE_BYTES + 1))


def test_a_syntax_error_is_left_for_the_sandbox_to_find():
    assert read_source(b"def f(:\n").text == "def f(:\n"


def test_lines_are_numbered_as_python_numbers_them():
    source = read_source("a = '\u2028\x0c'\nb = 2\n".encode())
    assert (source.line(2), source.place(2), source.line(9)) == ("b = 2", "line 2", "")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([b"", b"# coding: utf-7\n", b"# coding: cp1252\n", b'{"cells": [']), st.binary(max_size=60))
def test_any_bytes_give_storable_text_or_a_refusal(start, rest):
    try:
        text = read_source(start + rest).text
    except Refused as refusal:
        text = str(refusal)
    assert b"\0" not in text.encode()
