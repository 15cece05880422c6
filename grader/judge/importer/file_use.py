"""Watches which files a plain run opens, and whether it is a test or the student's code that does."""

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
    def __init__(self, lab: Lab, run: PlainRun, needs_inside: Callable[[str], None]) -> None:
        """`needs_inside` is given the reason, if the running test does."""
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
        if event not in ("open", "sqlite3.connect") or not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        file = os.path.realpath(os.fsdecode(arguments[0]))  # A notebook runs in a folder of links.
        flags = arguments[2] if event == "open" else 0
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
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
            self._needs_inside(f"It writes {path}, which outside is in the folder that all students' runs share.")

    def _on_read(self, file: str, frames: list[FrameType]) -> None:
        path, opener = self.within(file), self._opener(frames)
        if file in self._written:
            if opener and opener not in self._students:
                self._needs_inside(f"It reads {os.path.basename(file)}, which the student's code writes.")
        elif path in self._students:
            reader = next((one for one in frames if _package_of(one) not in _READERS), None)
            if opener and opener not in self._students and reader and self.within(reader.f_code.co_filename):
                self._needs_inside(f"It reads {path}, which outside is the solution's.")
        else:
            self._run.read.add(path)
            if opener in self._students and (self._lab.is_notebook or not path.endswith(".py")):
                self._run.read_by_student.add(path)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
