"""Writes down every call that ml_lab's checks make. A script, since the judge takes over its process."""

import contextlib
import pickle
import sys
from pathlib import Path

from grader.isolation import launchers
from grader.isolation.remote.process import Process
from grader.judge.context import GradingContext
from grader.judge.intake import Source
from grader.judge.labs import find_lab
from grader.judge.loaded_lab import with_loaded_lab
from grader.judge.server import sandbox_config

lab = find_lab("ml_lab")
calls = {}
answered = Process._answered


def recorded(process, *args, **kwargs):
    replies = answered(process, *args, **kwargs)
    for reply in replies:
        refusal = next((kind for kind in (ValueError, ArithmeticError) if isinstance(reply.error, kind)), None)
        calls[GradingContext.current().check].append(
            (reply.function, reply.arguments, process.prelude_data, refusal, reply.value)
        )
    return replies


def record(loaded):
    calls.update({check.id: [] for check in loaded.checks})
    assert loaded.grade(Source(lab.solution), seed=1, reveal=False).score == 100


Process._answered = recorded
with contextlib.closing(launchers.start("local", sandbox_config(lab), "")) as launcher:
    with_loaded_lab(lab, launcher, record)
Path(sys.argv[1]).write_bytes(pickle.dumps(calls))
