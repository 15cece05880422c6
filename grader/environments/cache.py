"""The folder in which a machine keeps environments. Nothing in it is more than a copy."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

import msgspec

from grader.errors import GraderFault

Progress = Callable[[str], None]

# An installer inherits these, so that one which outlives a killed grader still keeps the next build waiting.
held_descriptors: ContextVar[tuple[int, ...]] = ContextVar("held_descriptors", default=())


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "grader")
    return Path(os.environ.get("GRADER_CACHE_DIR") or usual).resolve()


def name_for(*content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:20]


@contextlib.contextmanager
def exclusive(name: str, progress: Progress) -> Iterator[None]:
    """One thread or process at a time works on `name`. Trouble with the disk becomes a GraderFault."""
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "turns").mkdir(exist_ok=True)
        with (folder / "turns" / name).open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress("Waiting for another process, which is building the same environment.")
                fcntl.flock(file, fcntl.LOCK_EX)
            token = held_descriptors.set((*held_descriptors.get(), file.fileno()))
            try:
                yield
            finally:
                held_descriptors.reset(token)
    except OSError as error:
        raise GraderFault(
            f"Cannot build an environment in {folder}: {error}. GRADER_CACHE_DIR names another folder."
        ) from None


def write_whole(file: Path, content: bytes) -> None:
    """A reader sees all of it or none."""
    file.parent.mkdir(exist_ok=True)
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(file)
