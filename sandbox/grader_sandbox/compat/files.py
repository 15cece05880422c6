"""Lets `shutil`, `pathlib` and archives copy and move files within the scratch folder.

Landlock cannot confine a change of mode or time to one folder, so seccomp refuses them all. For a file in the scratch
folder that refusal is hidden, and the file keeps its mode and times.
"""

import errno
import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grader_sandbox.compat.imports import patch_on_import


def install(scratch_root: Path, landlock: int) -> None:
    for name in ("chmod", "fchmod", "utime"):
        setattr(os, name, _ignoring_refusal(getattr(os, name), scratch_root))
    # `mimetypes` reads each of the host's tables that exists. Its built-in one is the same on every host.
    patch_on_import({"mimetypes": lambda module: module.knownfiles.clear()})
    if landlock == 1:
        for name in ("rename", "replace"):
            setattr(os, name, _copying_between_folders(getattr(os, name), scratch_root))


def _resolved(path: Any, dir_fd: int | None = None) -> Path:
    if isinstance(path, int):
        return Path(os.readlink(f"/proc/self/fd/{path}"))
    return Path(os.curdir if dir_fd is None else _resolved(dir_fd), os.fsdecode(path)).resolve()


def _ignoring_refusal(change: Callable[..., None], scratch_root: Path) -> Callable[..., None]:
    @functools.wraps(change)
    def tolerant(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            change(path, *args, **kwargs)
        except PermissionError:
            dir_fd = kwargs.get("dir_fd")
            os.stat(path, dir_fd=dir_fd)  # A missing file is still an error, which `Path.touch` relies on.
            if not _resolved(path, dir_fd).is_relative_to(scratch_root):
                raise

    return tolerant


def _copying_between_folders(rename: Callable[..., None], scratch_root: Path) -> Callable[..., None]:
    """Landlock's first version refuses every move from one folder to another."""

    @functools.wraps(rename)
    def move(src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None) -> None:
        try:
            rename(src, dst, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)
        except OSError as error:
            source, target = _resolved(src, src_dir_fd), _resolved(dst, dst_dir_fd)
            if error.errno != errno.EXDEV or not all(p.is_relative_to(scratch_root) for p in (source, target)):
                raise
            _copy_and_remove(source, target)

    return move


def _copy_and_remove(source: Path, target: Path) -> None:
    if source.is_dir():
        if target.exists():
            target.rmdir()  # As in a real move, only an empty folder is replaced.
        # File by file, so that no more than one of them takes its space twice.
        shutil.copytree(source, target, copy_function=os.rename)
        shutil.rmtree(source)
    else:
        shutil.copyfile(source, target)
        source.unlink()
