"""One bad line never zeroes a file, and a notebook means what it means in Jupyter and Colab."""

import inspect
import textwrap

import pytest

from grader.judge.intake import read_source
from grader.reports.github import render_annotations, render_summary
from grader.reports.graded import GradedFile
from grader.reports.gradescope import render_gradescope
from grader.reports.junit import render_junit
from grader.reports.text import render_text
from tests.support.judging import check, diagnosed, make_lab, outcomes
from tests.support.notebooks import notebook

DOUBLE = "def double(x):\n    return 2 * x\n"
HALF = "def half(x):\n    return x / 2\n"
BOTH = DOUBLE + HALF
CHECKS = """
    from grader.lab import assert_matches
    def test_double(student, rng):
        assert_matches(student.double, [(int(rng.integers(1, 99)),)])
    def test_half(student):
        assert student.half(8) == 4
"""
LIMITS = "[limits]\nimport_seconds = 1\ncall_seconds = 0.3\nmemory_mib = 256\n"
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def grade(slot, tmp_path_factory):
    lab = make_lab(tmp_path_factory.mktemp("lab"), CHECKS, BOTH, LIMITS)
    return lambda content: slot.grade(lab, read_source(content.encode() if type(content) is str else content), 1)


def notes(report):
    return [note.message for note in report.notes]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("name = input('Name? ')", "asks for input"),
        ("import fastapi", "imports fastapi, which this lab does not have. It allows the standard library, numpy"),
        ("from google.colab import drive", "imports google,"),
        ("print(1 / 0)", "raised ZeroDivisionError: division by zero"),
        ("print(half(2))", "raised NameError"),
        ("assert double(1) == 3", "raised AssertionError"),
        ("raise KeyboardInterrupt", "raised KeyboardInterrupt"),
        ("raise type('Odd', (Exception,), {'__str__': None})", "raised Odd"),
        ("__import__('sys').exit(0)", "calls exit()"),
        ("big = bytes(2**31)", "needs more than 256 MiB"),
        ("__import__('os')._exit(0)", "ended Python"),
        ("__import__('ctypes').string_at(0)", "crashed Python"),
        ("while True: pass", "was still running after 0.2 s"),
        pytest.param("__import__('time').sleep(60)", "was still running", marks=slow),
        pytest.param("sum(range(10**12))", "was still running", marks=slow),
    ],
)
def test_a_statement_that_cannot_finish_is_skipped_and_the_rest_is_graded(grade, line, why):
    report = grade(f"{DOUBLE}{line}\n{HALF}")
    assert (report.score, report.diagnoses, report.unreadable) == (2, [], False)
    (note,) = report.notes
    assert note.line == 3
    assert note.message.startswith(f"Skipped line 3: {line}\nIt {why}")


def test_a_loop_that_catches_everything_is_skipped_too(grade):
    report = grade(f"while True:\n    try: input()\n    except BaseException: pass\n{BOTH}")
    assert (report.score, len(report.notes)) == (2, 1)


def test_a_note_points_at_the_outermost_line(grade):
    report = grade(f"{BOTH}for x in [1, None]:\n    y = 0\n    double(x)\n")
    assert [note.line for note in report.notes] == [7]


def test_a_function_that_loops_is_blamed_and_not_its_helper(grade):
    report = grade(f"{HALF}def helper():\n    sum(range(10**4))\ndef double(x):\n    while True: helper()\n")
    assert (check(report, "double").line, check(report, "double").headline) == (6, "double ran out of time")


@slow
def test_many_endless_statements_leave_time_for_the_functions(grade):
    report = grade("while True: pass\n" * 300 + "import os\nos._exit(0)\n" * 300 + BOTH)
    assert report.score == 2
    assert len(report.notes) == 21
    assert "580 more" in report.notes[-1].message


@slow
@pytest.mark.parametrize(
    "filling",
    ["T['n'] = slowly(2)", "T.update(n=slowly(2))", "def fill():\n    global T\n    T = {'n': slowly(2)}\nfill()"],
)
def test_slow_code_that_a_function_depends_on_gets_the_full_time(grade, filling):
    slowly = "import time\ndef slowly(value):\n    time.sleep(0.4)\n    return value\n"
    report = grade(f"{slowly}T = {{}}\n{filling}\ndef double(x):\n    return T['n'] * x\n{HALF}")
    assert (report.score, report.notes) == (2, [])


@pytest.mark.parametrize(
    ("top", "body", "cause"),
    [
        ("import pandas as pd", "pd.twice(x)", "pd is not defined, because line 1 was skipped: it imports pandas"),
        ("N = int(input())", "N * x", "N is not defined, because line 1 was skipped: it asks for input"),
        ("T = {}; T[0] = 1 / 0", "T.get(0, 0) * x", "double may need line 1, which was skipped: it raised Zero"),
        ("sum = 0", "sum([x, x])", "sum cannot be called, because line 1 gives that name to a value of type int"),
    ],
)
def test_a_function_that_needed_it_fails_with_that_cause(grade, top, body, cause):
    report = grade(f"{top}\ndef double(x):\n    return {body}\n{HALF}")
    assert report.score == 1
    assert cause in check(report, "double").feedback


def test_a_definition_that_was_skipped_says_why(grade):
    report = grade(f"@numba.jit\n{DOUBLE}{HALF}")
    assert "double is not defined, because line 1 was skipped: it raised NameError" in check(report, "double").feedback


def test_one_missing_package_does_not_take_its_neighbour_along(grade):
    assert grade(f"import pandas, math\ndef double(x): return math.prod([2, x])\n{HALF}").score == 2


def test_a_name_that_is_used_again_gives_the_line(grade):
    report = grade(notebook(BOTH, "x = 1\ndouble = double(2)"))
    assert "double cannot be called, because cell 2, line 2 gives that name to a value of type int" in str(report)
    assert (report.score, check(report, "double").line) == (1, 6)
    assert check(report, "double").headline == "double is no longer a function"


def test_a_def_in_a_text_cell_is_pointed_out(grade):
    report = grade(notebook(HALF, ("markdown", DOUBLE)))
    assert "The def of double is in cell 2, which is a text cell" in check(report, "double").feedback


def test_a_module_is_what_a_whole_import_makes(grade):
    text = '''
        """The docstring."""
        from __future__ import annotations
        import dataclasses, inspect, pickle, sys
        """Not the docstring."""
        N: Unknown = 2
        @dataclasses.dataclass
        class Box:
            value: Unknown
        def double(x: Unknown):
            assert (__doc__, __name__, sys.argv) == ("The docstring.", "work", [__file__])
            assert "def double" in inspect.getsource(double)
            return pickle.loads(pickle.dumps(Box(N * x))).value
        if __name__ == "__main__":
            N = 3
    '''
    report = grade(textwrap.dedent(text) + HALF)
    assert (report.score, report.notes) == (2, [])


@slow
def test_pasted_data_is_not_too_many_statements(slot, tmp_path):
    text = "rows = []\n" + "rows.append([1.5, 2])\n" * 30_000 + "def double(x): return len(rows) // 15_000 * x\n"
    report = slot.grade(make_lab(tmp_path, CHECKS, BOTH), read_source((text + HALF).encode()), 1)
    assert (report.score, report.notes) == (2, [])


# Each of these sets N to 2, as Jupyter would.
@pytest.mark.parametrize(
    "cells",
    [
        ["%matplotlib inline\n%load_ext autoreload\n!echo don't (\n%cd /\nN = 2"],
        ["if True:\n    !ls \\\n  -l\n    N = 2\nelse:\n\t%pwd"],
        ["files = !ls\nhere = %pwd\nN = 2 + len(files)"],
        ["len?\n??len\nN = 2", "pip install numpy", "cd data"],
        ["N = 2", "%%bash\necho 'hi", "%%timeit\nN = 3", "%timeit N = 3", "%%html\n<b>"],
        ["%%time\nN = 1\n!ls\n%time N += 1"],
        ["N = %time len('ab')"],
        ["seen = []\n%time seen.append(2)\nN = seen[0]"],
        ["#@title Set-up\n\n%%capture out\nprint('ab', end='')", "N = len(out.stdout)"],
        ["%%writefile lib/n.txt\n1", "%%writefile -a lib/n.txt\n1", "N = sum(map(int, open('lib/n.txt')))"],
        ["%%writefile helpers.py\nN = 2", "from helpers import N"],
        ["%%writefile helpers.py\nN = 2", "%run helpers.py"],
        ["%env SIZE=2", "import os\nN = int(os.environ['SIZE'])"],
        ["import asyncio\nN = await asyncio.sleep(0, 2)"],
        [">>> N = 1\n>>> if N:\n...     N = 2"],
        ["  N = 1\n  if N:\n      N = 2"],
        ["display(1)\nN = 2 if get_ipython() else 0"],
        ["from IPython.display import HTML, clear_output, display\ndisplay(HTML('a'))\nclear_output()\nN = 2"],
        ["from IPython import get_ipython\n!ls\nN = 2"],
        ["N = (7\n     % 5)\ntext = '''\n!ls\n%%bash\n'''\n!ls\nassert '!ls' in text"],
        ["N = 2", "from __future__ import annotations", "def f(a: Unknown): ..."],
    ],
    ids=lambda cells: cells[-1][:24],
)
def test_ipythons_syntax_means_what_it_does_there(grade, cells):
    report = grade(notebook(*cells, "def double(x): return N * x", HALF))
    assert (report.score, notes(report)) == (2, [])


def test_lines_stay_where_they_are_around_magics(grade):
    cell = "\n\n%%time\n!pip install \\\n  numpy \\\n  scipy\n1 / 0\n%time [][0]\ndef double(x):\n    return x.y"
    report = grade(notebook(("markdown", "Title"), HALF, cell))
    assert [note.partition(":")[0] for note in notes(report)] == ["Skipped cell 3, line 7", "Skipped cell 3, line 8"]
    assert "cell 3, line 10: return x.y" in check(report, "double").feedback


@pytest.mark.parametrize(
    "cells",
    [
        [f"%%writefile work.py\n{BOTH}", "import work\ndouble = work.double(1)"],
        ["%%writefile work.py\nbroken(", f"%%writefile work.py\n{DOUBLE}", f"%%writefile -a work.py\n{HALF}"],
        [f"%%writefile mine.py\n{BOTH}", "from mine import *"],
        [f"%%writefile work.py\n{DOUBLE}", HALF],
        ["%%writefile helpers.py\n" + DOUBLE, f"%%writefile work.py\nfrom helpers import double\n{HALF}"],
        ["%%writefile old.py\ndef double(x): return 0", BOTH],
    ],
)
def test_a_notebook_that_writes_the_file_is_graded_on_it(grade, cells):
    report = grade(notebook(*cells))
    assert (report.score, notes(report)) == (2, [])


@pytest.mark.parametrize(
    "text",
    [
        f"# In[1]:\n\nget_ipython().run_cell_magic('time', '', {DOUBLE!r})\n\n# In[ ]:\n\ndisplay(1)\n{HALF}",
        f"get_ipython().magic('matplotlib inline')\nget_ipython().system('ls')\n{BOTH}",
        f'"""lab.ipynb\n\nAutomatically generated by Colab.\n"""\n\n!pip install numpy\n\n"""# Part 1"""\n{BOTH}',
        f"# Commented out IPython magic to ensure Python compatibility.\n# %%time\n{textwrap.indent(DOUBLE, '# ')}\n{HALF}",  # noqa: E501
        f"def double(x):\n    return sum([x,\n# %%\nx])\n{HALF}",
        inspect.getsource(textwrap) + BOTH,
    ],
    ids=["jupyter", "old jupyter", "colab", "colab's comments", "no cell", "plain"],
)
def test_a_notebook_exported_to_py_is_graded(grade, text):
    report = grade(text)
    assert (report.score, notes(report)) == (2, [])


@pytest.mark.parametrize(
    "content",
    [
        notebook(BOTH, "print 'hello'"),
        notebook(BOTH, "x = 1\nreturn x"),
        notebook(BOTH, "def double(x:"),
        notebook("def double(x): return x.real * 2", HALF, "real = ("),
        notebook("class Layer(:", "double = Layer()", "del double", BOTH),
        notebook(BOTH, "(" * 500 + ")" * 500),
        f"# In[1]:\n{BOTH}\n# In[2]:\nprint 'hello'\n",
    ],
)
def test_a_cell_that_does_not_compile_is_skipped(grade, content):
    report = grade(content)
    assert (report.score, report.unreadable) == (2, False)
    assert "Its cell does not compile" in notes(report)[0]


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ([HALF, "def double(x)\n    return 2 * x"], "cell 2, line 1"),
        ([HALF, "def double(x):\n    y = 2 * x\nreturn y"], "cell 2, line 3"),
        (["def twice(x):\n    return x +", "def double(x): return twice(x)", HALF], "cell 1, line 2"),
        (["def double(x):\n    'To do.'\n    raise NotImplementedError", HALF, "def double(x:"], "cell 3, line 1"),
        ([f"%%writefile work.py\n{HALF}def double(x:"], "cell 1, line 4"),
        ([f"%%time\n{HALF}def double(x:"], "cell 1, line 4"),
    ],
)
def test_a_syntax_error_in_graded_code_uses_no_attempt(grade, cells, place):
    report = grade(notebook(*cells))
    assert (report.unreadable, diagnosed(report)) == (True, ["syntax-error"])
    assert f"{place}: " in check(report, "double").feedback


@pytest.mark.parametrize(
    "content",
    [
        "double,half\n1,2\n3,4\n",
        "Name;Mark\nAda L;1,5\n",
        "# To do:\n# def double(x):\n",
        "from math import *\ndef triple(x): return 3 * x\n",
        notebook("!ls", ("markdown", BOTH)),
    ],
)
def test_a_file_that_is_not_the_labs_uses_no_attempt(grade, content):
    report = grade(content)
    assert (report.unreadable, diagnosed(report), report.score) == (True, ["wrong-file"], 0)
    assert "✗ Not the lab's file\n  This is not the lab's file" in render_text(report)


@pytest.mark.parametrize(
    ("text", "score"),
    [(HALF, 1), ("def half(a, b): pass", 0), ("globals()['ha' + 'lf'] = lambda x: x / 2", 1), (f"@nothing\n{HALF}", 0)],
)
def test_a_beginning_is_an_attempt(grade, text, score):
    report = grade(text)
    assert (report.unreadable, report.score) == (False, score)


@pytest.mark.parametrize("public_check", ["", "def test_double(student, rng): assert student.double(1) == 2"])
def test_no_note_and_no_free_attempt_tells_of_secret_data(slot, tmp_path, public_check):
    checks = f"def test_half(student): assert student.half(8) == 4\n{public_check}"
    lab = make_lab(tmp_path, checks, BOTH, 'data = ["held.py"]', held="swordfish")
    report = slot.grade(
        lab, read_source(b"half = double = [][open('held.py').read()]\nraise OSError(*open('held.py'))"), 1
    )
    assert "swordfish" not in str(report)
    assert not report.unreadable
    only_with_data = b"open('held.py') and globals().update({'half': lambda x: 4})"
    assert set(outcomes(slot.grade(lab, read_source(only_with_data), 1)).values()) == {"not_run"}


def test_every_format_says_what_was_skipped(grade):
    text = f"{BOTH}input()"
    file = GradedFile("work.py", read_source(text.encode()), grade(text))
    annotations = "".join(render_annotations(file, "work.py"))
    assert "::notice file=work.py,line=5,title=Skipped::" in annotations
    for shown in (render_text(file.report), render_summary(file), render_junit([file]), render_gradescope(file)):
        assert "Skipped line 5: input()" in shown
