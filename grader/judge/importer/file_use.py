"""Watches which files a plain run opens or runs, and whether it is a test or the student's code that does."""

import itertools
import os
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from grader.judge.importer.plain_run import PlainRun
from grader.judge.labs import Lab

# With only these between a test and a file, it is the test that reads it, and no import or traceback.
_READERS = ("pathlib", "tokenize", "codecs", "linecache", "inspect")


class FileUse:
    def __init__(self, lab: Lab, run: PlainRun, needs_inside: Callable[[str, str], None]) -> None:
        """`needs_inside` is given a file of tests, and why what is running in it cannot stay outside."""
        self._lab, self._run, self._needs_inside = lab, run, needs_inside
        self._students = set(lab.solution_files) if lab.manifest.files else {lab.manifest.solution}
        self._written: set[str] = set()  # By the student's code, wherever they are.

    def within(self, file: str) -> str:
        """Its path from the lab's root, or nothing."""
        return file.removeprefix(f"{self._lab.path}/") if file.startswith(f"{self._lab.path}/") else ""

    def written_bytes(self) -> int:
        return sum(os.path.getsize(file) for file in self._written if os.path.isfile(file))

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An audit hook."""
        if event in ("subprocess.Popen", "os.system"):
            self._on_program(_frames())
        elif (
            event == "exec" and self.within(os.path.abspath(getattr(arguments[0], "co_filename", ""))) in self._students
        ):
            self._on_solution_run(_frames())
        elif event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | bytes | os.PathLike):
            file = os.path.realpath(os.fsdecode(arguments[0]))  # A notebook runs in a folder of links.
            self._on_open(file, arguments[2] if event == "open" else 0, _frames())

    def _on_program(self, frames: list[FrameType]) -> None:
        """A library may start one for its own ends."""
        starter = next(one for one in frames if _package_of(one) not in sys.stdlib_module_names)
        if self.within(starter.f_code.co_filename) and self._is_test(opener := self._opener(frames)):
            self._needs_inside(opener, "It starts a program, which outside would find the solution.")

    def _on_solution_run(self, frames: list[FrameType]) -> None:
        libraries = itertools.takewhile(lambda frame: not self.within(frame.f_code.co_filename), frames)
        is_import = any(frame.f_code.co_name in ("_find_and_load", "reload") for frame in libraries)
        if not is_import and self._is_test(opener := self._opener(frames)):
            self._needs_inside(opener, "It loads the student's file by its path, which outside is the solution's.")

    def _is_test(self, opener: str) -> bool:
        return bool(opener) and opener not in self._students

    def _on_open(self, file: str, flags: int, frames: list[FrameType]) -> None:
        if flags & (os.O_TRUNC | os.O_CREAT):
            self._on_write(file, self._opener(frames), replaces=bool(flags & os.O_TRUNC))
        elif self.within(file) in self._lab.paths or file in self._written:
            self._on_read(file, frames)

    def _opener(self, frames: list[FrameType]) -> str:
        """The innermost file that is a test or the student's. The lab's helpers serve both."""
        paths = (self.within(frame.f_code.co_filename) for frame in frames)
        return next((path for path in paths if path in self._students or self._lab.is_check(path)), "")

    def _on_write(self, file: str, opener: str, *, replaces: bool) -> None:
        path = self.within(file)
        if opener in self._students:
            self._written.add(file)
            if replaces and path in self._lab.paths and path not in {*self._run.read, *self._students}:
                self._run.outputs.add(path)
        elif opener and path and not any(part.startswith((".", "__pycache__")) for part in path.split("/")):
            self._needs_inside(
                opener, f"It writes {path}, which outside is in the folder that all students' runs share."
            )

    def _on_read(self, file: str, frames: list[FrameType]) -> None:
        path, opener = self.within(file), self._opener(frames)
        if file in self._written:
            if self._is_test(opener):
                self._needs_inside(opener, f"It reads {os.path.basename(file)}, which the student's code writes.")
        elif path in self._students:
            reader = next((one for one in frames if _package_of(one) not in _READERS), None)
            if self._is_test(opener) and reader and self.within(reader.f_code.co_filename):
                self._needs_inside(opener, f"It reads {path}, which outside is the solution's.")
        else:
            self._run.read.add(path)
            if opener in self._students and (self._lab.is_notebook or not path.endswith(".py")):
                self._run.read_by_student.add(path)


def _frames() -> list[FrameType]:
    """Of the code that caused the event, the innermost first."""
    return [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
