"""`grader grade`: grades files on this machine, with no server."""

import contextlib
import hashlib
import os
import queue
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.output import Format, FormatOption, MinScoreOption, Printer, tell
from grader.errors import Refused
from grader.judge.intake import MAX_FILE_BYTES, Source, read_source
from grader.judge.labs import Lab, builtin_labs, find_lab
from grader.judge.report import Diagnosis, Report
from grader.judge.seeds import file_seed
from grader.judge.slot import Slot

DEFAULT_LAB = "ml_lab"

app = typer.Typer()


class SandboxKind(StrEnum):
    AUTO = "auto"
    LOCAL = "local"
    DOCKER = "docker"


SandboxOption = Annotated[
    SandboxKind, typer.Option("--sandbox", envvar="GRADER_SANDBOX", case_sensitive=False, help="Where files run.")
]


@app.command()
def grade(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Python files or notebooks.")],
    lab: Annotated[
        str | None,
        typer.Option(metavar="ID_OR_DIR", help=f"By default the lab that a file's name suggests, else {DEFAULT_LAB}."),
    ] = None,
    format: FormatOption = Format.TEXT,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, help="Replay the inputs of a report.")] = None,
    sandbox: SandboxOption = SandboxKind.AUTO,
    min_score: MinScoreOption = 0,
) -> None:
    """Grade files in a sandbox on this machine."""
    named, builtin = find_lab(lab) if lab else None, builtin_labs()
    slots = [Slot(sandbox) for _ in range(min(len(files), cores()))]
    idle: queue.SimpleQueue[Slot] = queue.SimpleQueue()
    for slot in slots:
        idle.put(slot)

    def grade_file(path: Path) -> tuple[Source | None, Report]:
        slot = idle.get()
        try:
            return _grade_file(slot, named or _suggested(path, builtin), path, seed, alone=len(files) == 1)
        finally:
            idle.put(slot)

    printer, refused = Printer(format, min_score), False
    pool = ThreadPoolExecutor(len(slots))
    try:
        with progress(len(files)) as advance:
            for path, (source, report) in zip(files, pool.map(grade_file, files), strict=True):
                refused |= source is None
                # Without the timing, the same file always prints the same. A fault may quote the checks.
                printer.add(path, source, replace(report, student_seconds=0.0, fault=report.fault and _broken(report)))
                advance()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for slot in slots:
            slot.cancel()
        pool.shutdown()
        for slot in slots:
            slot.close()
    raise typer.Exit(max(printer.finish(), 2 if refused else 0))


def _grade_file(slot: Slot, lab: Lab, path: Path, seed: int | None, alone: bool) -> tuple[Source | None, Report]:
    try:
        content = _read(path)
        source = read_source(content)
    except Refused as error:
        if alone:
            raise Refused(f"{path}: {error}") from None
        # One bad file must not cost a class its reports, or shift them by a line.
        tell(f"{path}: {error}")
        return None, replace(slot.warm(lab), unreadable=True, diagnoses=[Diagnosis("refused", "mistake", str(error))])
    if seed is None:
        seed = file_seed(b"", lab.id, hashlib.sha256(content).hexdigest())
    return source, slot.grade(lab, source, seed)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"The file cannot be read ({error.strerror}).") from None


def _suggested(path: Path, labs: dict[str, Lab]) -> Lab:
    letters = re.sub(r"[^a-z0-9]", "", path.stem.lower())
    return next((lab for lab in labs.values() if lab.module.replace("_", "") in letters), labs[DEFAULT_LAB])


def _broken(report: Report) -> str:
    return f"The lab {report.lab} is broken. `grader lab verify` shows its staff why."


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    if total == 1 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # Reports scroll above the bar on a terminal, and must go to their own file otherwise.
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Grading", total=total)
        yield lambda: bar.advance(task)
