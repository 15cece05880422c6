"""Top-level code and notebook magics gain no point, no free attempt and no way out."""

import json
import socket

import pytest

from grader.judge.intake import read_source
from grader.judge.slot import Slot
from tests.support.judging import make_lab, source
from tests.support.notebooks import notebook

CHECKS = "def test_double(student, rng):\n    x = int(rng.integers(10, 10**9))\n    assert student.double(x) == 2 * x"
RIGHT, WRONG = "def double(x): return 2 * x", "def double(x): return x"
TOOLS = """
import os, sys, time
from grader_sandbox import frames, wire
def send(outcome, value): frames.write_all(4, frames.frame(wire.encode([outcome, value, {}, 0.0, '', ''])))
def step(*failures, number=None): return dict(number=number, failures=list(failures), namespaces={})
def failure(**parts): return dict(position=0, line=1, kind='raised', error='') | parts
"""
TRICKS = {
    "raises a syntax error": "raise SyntaxError('free attempt')",
    "raises a full disk": "raise OSError(28, 'No space left on device')",
    "answers with a full disk": "send('raised', [OSError, None, None]); time.sleep(9)",
    "answers with a broken program": "send('returned', dict(python='3', statements=[], broken=[[1, '', [], True]]))",
    "answers with a huge line": "send('returned', step(failure(line=10**5000)))",
    "answers with another statement": "send('returned', step(failure(position=-9), failure(position=99)))",
    "answers with endless failures": "send('returned', step(*[failure(error='\\ud800' * 9)] * 100_000))",
    "answers with an unknown cause": "send('returned', step(failure(kind='fault')))",
    "announces an unknown statement": "send('returned', step(number=99) | dict(namespaces=None))",
    "announces without end": "while True: send('returned', step(number=0) | dict(namespaces=None)); os.read(3, 999)",
    "replaces the loader": "sys.modules['grader_sandbox.loader'].Loader._namespace = lambda *_: print",
    "hides its names": "sys.modules['grader_sandbox.loader'].Namespace = lambda *_: type('N', (), {})()",
    "leaves a thread that exits": "import threading; threading.Timer(0.001, os._exit, [0]).start(); time.sleep(0.1)",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return make_lab(tmp_path_factory.mktemp("lab"), CHECKS, RIGHT, "[limits]\nimport_seconds = 1\ncall_seconds = 0.3")


@pytest.mark.parametrize("trick", TRICKS.values(), ids=TRICKS)
def test_a_trick_at_the_top_level_gains_nothing(slot, lab, trick):
    report = slot.grade(lab, source(f"{TOOLS}{WRONG}\n{trick}\n"), 1)
    assert (report.score, report.fault, report.unreadable) == (0, None, False)
    assert len(json.dumps(report.to_dict(), ensure_ascii=False).encode()) < 30_000
    assert slot.grade(lab, source(RIGHT), 1).score == 1


def test_magics_reach_nothing_outside(setup, lab, tmp_path):
    decoy = tmp_path / "decoy.py"
    decoy.write_text("print('swordfish')")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Slot(setup.launcher, "tests", guards_off=list(setup.guards_off)) as slot,
    ):
        cells = [
            f"%%writefile {decoy}\nchanged",
            f"%run {decoy}",
            f"!echo changed > {decoy}",
            f"%%bash\necho changed > {decoy}",
            f"import IPython.utils.process\nIPython.utils.process.system('echo changed > {decoy}')",
            f"import asyncio\nawait asyncio.open_connection(*{listener.getsockname()})",
        ]
        report = slot.grade(lab, read_source(notebook(*cells, RIGHT)), 1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert report.score == 1
    assert "swordfish" not in str(report)
    assert decoy.read_text() == "print('swordfish')"
