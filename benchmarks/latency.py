"""Upload to score on a warm service. Run it from the top of the checkout, after `scripts/test-engine start`:

python -m benchmarks.latency peers     beside gradescope-utils, pytest and Otter, making the same calls
python -m benchmarks.latency own       our own share of the time, with no Docker needed
python -m benchmarks.latency faulty    faulty files, diagnosis included, beside correct ones
python -m benchmarks.latency suite     an unchanged suite of 30 tests, beside pytest in a new container
python -m benchmarks.latency mnist     an epoch at MNIST's full size, beside the same in one process
"""

import contextlib
import functools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from benchmarks.harness import assign, interleaved, print_timings, warm_service
from grader.judge.intake import Source
from grader.judge.labs import Lab, find_lab
from grader.judge.slot import Slot
from grader_sandbox.config import ENVIRONMENT
from tests.support.classroom import distinct

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

TESTS = Path(__file__).parents[1] / "tests"
SOLUTIONS = {kind: (TESTS / f"solutions/ml_lab_{kind}.py").read_text() for kind in ("plain", "numpy")}
LAUNCHERS = ["local", "docker"]


@contextlib.contextmanager
def _services(launchers):
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        yield folder, {f"grader, {name}": stack.enter_context(warm_service(folder / name, name)) for name in launchers}


def _timed(contenders, text, rounds):
    return interleaved({name: functools.partial(grade, text) for name, grade in contenders.items()}, rounds)


@app.command()
def own(rounds: int = 21, sandbox: list[str] = LAUNCHERS[:1]):
    with _services(sandbox) as (_, ours):
        for kind, text in SOLUTIONS.items():
            print_timings(f"{kind} solution", _timed(ours, text, rounds))


@app.command()
def peers(rounds: int = 21, otter: bool = True):
    from benchmarks.peers import Peers

    with _services(LAUNCHERS) as (folder, ours):
        others = Peers(folder / "peers")
        print(f"{len(others.checks)} checks, {sum(map(len, others.checks.values()))} calls")
        sandboxed = {"gradescope-utils, new container": others.gradescope, "pytest, new container": others.pytest}
        if otter:
            others.install_otter()
        for kind, text in SOLUTIONS.items():
            timings = _timed(ours | sandboxed, text, rounds)
            print_timings(
                f"{kind} solution", timings | _timed({"Otter, no sandbox": others.otter} if otter else {}, text, 3)
            )
            best = min(timings[name] for name in sandboxed)
            for name in ours:
                ratios = best.total / timings[name].total, timings[name].overhead / best.overhead
                print(
                    "  {}: {:.2f} times as fast as the fastest peer, with {:.3f} of its overhead".format(name, *ratios)
                )
            local, docker = (timings[name].total for name in ours)
            print(f"  docker takes {docker / local:.2f} times as long as local")


@app.command()
def faulty(files: list[Path] = typer.Argument(None), rounds: int = 3):  # noqa: B008
    """With no FILES, the known mistakes of ml_lab beside its solution."""
    from grader.judge.mistakes import load_mistakes

    lab = find_lab("ml_lab")
    texts = [file.read_text() for file in files or []] or [lab.solution, *(m.source(lab) for m in load_mistakes(lab))]
    with Slot("local") as slot:
        correct = [slot.grade(lab, Source(text), 1).score == 100 for text in texts]
    with _services(["local"]) as (_, ours):
        (upload,) = ours.values()
        uploads = {n: functools.partial(upload, text, correct=correct[n]) for n, text in enumerate(texts)}
        timings = interleaved(uploads, rounds)
    right, wrong = (
        statistics.median(t.total for n, t in timings.items() if correct[n] is kind) for kind in (True, False)
    )
    print(
        f"median of {sum(correct)} correct files {right:.0f} ms, of {correct.count(False)} faulty ones {wrong:.0f} ms"
    )
    print(f"ratio {wrong / right:.2f}; slowest file {max(timing.total for timing in timings.values()):.0f} ms")


_SUITE = """\
import pytest
from homework import Stack, Vector

@pytest.mark.parametrize("n", range(1, 11))
def test_stack(n):
    stack = Stack(range(n))
    assert (len(stack), stack.pop(), list(stack)) == (n, n - 1, list(reversed(range(n - 1))))

@pytest.mark.parametrize("n", range(10))
def test_vector(n):
    assert 2 * Vector(n, 1) + Vector(0, n) == Vector(2 * n, n + 2)

@pytest.mark.parametrize("n", range(10))
def test_empty(n):
    with pytest.raises(IndexError):
        Stack().pop()
"""


@app.command()
def suite(rounds: int = 21):
    from benchmarks.peers import Peers

    with _services(LAUNCHERS) as (folder, ours):
        lab = folder / "suite"
        lab.mkdir()
        text = (TESTS / "suites/samples/objects/solution.py").read_text()
        files = {"lab.toml": 'id = "suite"\nfile = "homework.py"', "solution.py": text, "test_suite.py": _SUITE}
        for name, content in files.items():
            (lab / name).write_text(content)
        contenders = {
            name: functools.partial(upload, assignment=assign(upload.server, lab)) for name, upload in ours.items()
        }
        others = Peers(folder / "peers")
        shutil.copy(lab / "test_suite.py", others.submission)

        def in_container(text):
            (others.submission / "homework.py").write_text(distinct(text))
            return 0, others.in_container(["pytest", "-q", "-p", "no:cacheprovider", "/submission"])[1].remove

        timings = _timed(contenders | {"pytest, new container": in_container}, text, rounds)
    print_timings("30 tests", timings)
    for name in ours:
        print(f"  {name}: {timings['pytest, new container'].total / timings[name].total:.1f} times as fast")


_EPOCH = """\
import numpy as np
rng = np.random.default_rng(0)
X, y = rng.random((60_000, 784)), rng.integers(10, size=60_000)

def test_epoch(student):
    assert len(student.train(X, y, 10)[2]) == 469
"""
_IN_PROCESS = """\
import sys, time, solution, test_epoch
for _ in sys.stdin:
    started = time.thread_time()
    test_epoch.test_epoch(solution)
    print(time.thread_time() - started, flush=True)
"""


@app.command()
def mnist(rounds: int = 7, sandbox: list[str] = LAUNCHERS):
    text = find_lab("softmax_lab").solution
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        for name, content in {"lab.toml": 'id = "epoch"', "solution.py": text, "test_epoch.py": _EPOCH}.items():
            Path(scratch, name).write_text(content)
        lab = Lab.load(Path(scratch))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        plain = stack.enter_context(
            subprocess.Popen([sys.executable, "-c", _IN_PROCESS], cwd=scratch, env=ENVIRONMENT, **pipes)
        )

        def in_process(_):
            plain.stdin.write(b"\n")
            return float(plain.stdout.readline()), None

        def through(slot, text):
            report = slot.grade(lab, Source(distinct(text)), time.time_ns())
            assert report.score == 1, report
            return report.student_seconds, None

        slots = {name: functools.partial(through, stack.enter_context(Slot(name))) for name in sandbox}
        timings = _timed({"in one process": in_process} | slots, text, rounds)
    print_timings("one epoch of 60,000 × 784 float64", timings)
    for name in sandbox:
        print(f"  {name}: {timings[name].total - timings['in one process'].total:.0f} ms longer")


if __name__ == "__main__":
    app()
