import ast
import inspect
import json
import textwrap
import tokenize

import pytest

from grader.errors import Refused
from grader.judge.intake import read_source


def notebook(*cells, as_lines=True):
    cells = [cell if isinstance(cell, tuple) else ("code", cell) for cell in cells]
    cells = [{"cell_type": kind, "source": text.splitlines(True) if as_lines else text} for kind, text in cells]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1).encode()


def program(text):
    return ast.dump(ast.parse(text))


@pytest.mark.parametrize("as_lines", [True, False])
def test_lines_lead_back_to_their_cell(as_lines):
    content = notebook(("markdown", "# Lab\nx = 0"), "!pip list\nx = 1\n", ("raw", "?"), "\ny = x", as_lines=as_lines)
    source = read_source(content)
    lines = source.text.split("\n")
    assert program(source.text) == program("x = 1\ny = x")
    assert source.place(lines.index("x = 1") + 1) == "cell 2, line 2"
    assert source.place(lines.index("y = x") + 1) == "cell 4, line 2"


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%matplotlib inline\nx = 1", "x = 1"),
        ("!echo don't (\n%cd /\nx = 1", "x = 1"),
        ("!pip install \\\n  numpy \\\n  scipy\nx = 1", "x = 1"),
        ("if x:\n    !ls \\\n  -l\nelse:\n\t%pwd", "if x: pass\nelse: pass"),
        ("files = !ls\nhere = %pwd\na, b = !ls", "files = []\nhere = []"),
        ("np.dot?\n??np.dot\nnp.*load*?\nlen??", ""),
        ("pip install numpy", ""),
        ("cd /content/drive\nls\nls data", ""),
        ("%%bash\necho 'hi\nls -l", ""),
        ("#@title Set-up\n\n%%writefile notes.txt\nnot Python", ""),
        ("%%timeit\nx = 1", ""),
        ("%%time\nx = 1\n!ls", "x = 1"),
        ("%%capture out\nx = 1", "x = 1"),
        ("%time w, b = fit(\n  1)\nv = %time fit(2)\n%time fit(3)", "w, b = fit(1)\nv = fit(2)"),
        ("  x = 1\n  if x:\n      y = 2", "x = 1\nif x: y = 2"),
        ("x = 1\r\n!ls\r\ny = 2", "x = 1\ny = 2"),
        ("x = 1  # it's (odd \\\n!ls", "x = 1"),
        ("x = '('''\n!ls", "x = '('"),
        ("x = 'a\\\\'\n!ls", "x = 'a\\\\'"),
    ],
)
def test_magics_and_shell_lines_are_left_out(cell, python):
    assert program(read_source(notebook(cell, "end = 1")).text) == program(python + "\nend = 1")


@pytest.mark.parametrize(
    "code",
    [
        "x = (7\n     % 2)",
        "x = [a\n!= b]",
        "x = 7 \\\n    % 2",
        "x = '''\n!ls\n%%bash\nwhat?\nfrom __future__ import annotations\n'''",
        'x = """a\\"""\n%d\n""" % 1',
        "x = 'a\\\n%b'",
        "x = (')'  # )\n  % y)",
        "x %= 2\nx != 2",
        "x = 1  # why?",
        "ls = [1]\ncd = 2\nls += [cd]\ncd /= 2\nls if cd else 0\nls [0] = 1",
        inspect.getsource(textwrap),
        inspect.getsource(tokenize),
    ],
    ids=lambda code: code[:20],
)
def test_python_that_looks_like_a_magic_is_unchanged(code):
    assert read_source(notebook(code, as_lines=False)).text == code.rstrip("\n") + "\n"


def test_a_future_import_in_a_later_cell_still_works():
    source = read_source(notebook("x = 1", "from __future__ import annotations\ndef f(a: Unknown): ..."))
    names = {}
    exec(source.text, names)
    assert names["f"].__annotations__ == {"a": "Unknown"}
    assert source.place(1) == "cell 2, line 1"


def test_outputs_and_the_way_it_was_saved_do_not_matter():
    cell = {"cell_type": "code", "source": "x = 'é'", "outputs": [{"data": float("nan"), "text": "\ud83d"}]}
    text = json.dumps({"cells": [cell]}, indent=2).replace("\n", "\r\n")
    assert read_source(text.encode("utf-8-sig")).text == "x = 'é'\n"


def test_python_that_mentions_cells_is_not_a_notebook():
    assert read_source(b'grid = {"cells": []}\n').cells == ()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (notebook("x = 1")[:-20], "damaged or cut off at line"),
        (b'{"cells": [\n<<<<<<< HEAD\n]}', "merge conflict"),
        (b'{"cells": ' + b"[" * 400_000 + b"]" * 400_000 + b"}", "nested too deeply"),
        (b'{"nbformat": 3, "worksheets": []}', "format 4"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "format 4"),
        (b'{"cells": [], "n": ' + b"9" * 10_000 + b"}", "format 4"),
        (notebook(), "no Python code"),
        (notebook(("markdown", "x = 1"), "!ls\n# to do", "%%bash\nls"), "no Python code"),
        (notebook("x = 1", "y = '\0'"), "Cell 2"),
        (notebook("y = '\ud800'"), "Cell 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_notebook_that_cannot_be_graded_says_why(content, cause):
    with pytest.raises(Refused, match=cause):
        read_source(content)


@pytest.mark.parametrize("start", ["", "%time", "cd", "x =", "from __future__ import"])
@pytest.mark.parametrize("filler", [" ", "a", "("])
def test_a_line_as_long_as_the_limit_allows_is_read(start, filler):
    source = read_source(notebook("x = 1\n" + start + filler * 1_000_000 + "$"))
    assert len(source.cells) == 2
