"""The PyTorch example on a warm service, beside the same checks under a cold pytest with no sandbox.

python -m benchmarks.pytorch [--sandbox local]

The lab's environment is built first. Where GRADER_WHEELS is set, that folder needs torch and what it requires.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import typer

from benchmarks.harness import assign, interleaved, mebibytes, print_timings, warm_service
from benchmarks.latency import LAUNCHERS
from grader.judge.intake import Source
from grader.judge.labs import Lab
from grader.judge.slot import Slot, judge_python
from tests.support import ROOT
from tests.support.classroom import distinct
from tests.support.processes import descendants

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

LAB = Lab.load(ROOT / "examples/labs/transformer")
ANSWER = (LAB.path / "correct/head_by_head.py").read_text()


def cold_pytest(folder):
    shutil.copytree(LAB.path / "checks", folder)
    shutil.copy(LAB.path / "solution.py", folder)
    (folder / "grader").mkdir()
    (folder / "grader/__init__.py").touch()
    shutil.copy(ROOT / "benchmarks/peers/plain_checks.py", folder / "grader/lab.py")
    (folder / "conftest.py").write_text("from grader.lab import rng, student")
    python, variables = judge_python(LAB)

    def run():
        (folder / "submission.py").write_text(distinct(ANSWER))
        subprocess.run([python, "-m", "pytest", "-q"], cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
        return 0, None

    return run


def idle_mebibytes(launcher):
    """Of one slot that has graded a file: its judge and its sandbox, with pages that they share counted once."""
    with Slot(launcher, instance := f"benchmark-{os.getpid()}") as slot:
        slot.grade(LAB, Source(ANSWER), 1)
        contained = _in_containers(instance) if launcher == "docker" else []
        return mebibytes([*descendants(os.getpid()), *contained])


def _in_containers(instance):
    import docker

    ours = [one for one in docker.from_env().containers.list() if instance in one.labels.values()]
    assert ours
    return [pid for one in ours for pid in (one.attrs["State"]["Pid"], *descendants(one.attrs["State"]["Pid"]))]


@app.command()
def main(rounds: int = 11, sandbox: list[str] = LAUNCHERS):
    for launcher in sandbox:
        print(f"An idle slot under {launcher}: {idle_mebibytes(launcher):.0f} MiB")
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        contenders = {"cold pytest": cold_pytest(Path(scratch, "plain"))}
        for launcher in sandbox:
            upload = stack.enter_context(warm_service(Path(scratch, launcher), launcher))
            contenders[launcher] = functools.partial(upload, ANSWER, assign(upload.server, LAB.path))
            for _ in range(5):  # Until every slot is warm.
                contenders[launcher]()
        timings = interleaved(contenders, rounds)
    print_timings("a transformer block", timings)
    for launcher in sandbox:
        print(f"  {launcher}: {timings['cold pytest'].total / timings[launcher].total:.1f} times as fast")


if __name__ == "__main__":
    app()
