"""Runs a lab's tests under plain pytest, with no sandbox, on a copy of its folder."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from grader.errors import Refused
from grader.judge.importer.checkout import copy_files, write_files
from grader.judge.labs import Lab
from grader.judge.slot import judge_python

MAX_SECONDS = 1800


class PlainTest(msgspec.Struct):
    file: str
    node: str  # pytest's own id.
    outcome: Literal["passed", "failed", "skipped"] = "failed"
    reason: str = "pytest stopped before it"
    seconds: float = 0.0
    reads_clock: bool = False
    needs_inside: str = ""  # Why, where this run already shows it.


class PlainRun(msgspec.Struct):
    tests: dict[str, PlainTest] = {}  # By the id that the check will have.
    not_collected: dict[str, str] = {}  # Files, and items that are no test functions, with the reason.
    paths: list[str] = []  # The arguments that pytest took for paths.
    marks: list[str] = []  # Every mark that a test has.
    undeclared_marks: bool = False
    missing_modules: list[str] = []
    read: set[str] = set()  # The lab's files that anything opened.
    read_by_student: set[str] = set()
    outputs: set[str] = set()  # The lab's files that the solution makes anew, so that they hold its results.
    written_bytes: int = 0
    import_seconds: float = 0.0
    memory_mib: int = 0
    fault: str = ""  # Why pytest did not start, or did not end.

    @property
    def passed(self) -> list[str]:
        return [id for id, test in self.tests.items() if test.outcome == "passed"]


def run_plain(lab: Lab, arguments: Sequence[str], instead: dict[str, bytes] | None = None) -> PlainRun:
    """`instead` has files to put in the place of the solution's."""
    python = judge_python(lab)
    with tempfile.TemporaryDirectory() as scratch:
        copy, result = Path(scratch, "repository"), Path(scratch, "result.json")
        copy_files(lab.path, lab.paths, copy)
        write_files(instead or {}, copy)
        try:
            ran = subprocess.run(
                [python.executable, "-P", "-m", f"{__package__}.recorder", str(result), *arguments],
                cwd=copy,
                env=python.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=MAX_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Refused(
                f"The tests did not end within {MAX_SECONDS // 60} minutes. Select fewer, after --."
            ) from None
        run = msgspec.json.decode(result.read_bytes(), type=PlainRun) if result.exists() else PlainRun()
        if not run.tests:
            run.fault = ran.stdout.decode(errors="replace").replace(f"{copy.resolve()}/", "")[-3000:].strip()
        return run
