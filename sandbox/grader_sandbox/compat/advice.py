"""Adds what to do instead to the errors that the guards cause. Each call is still made, and the kernel refuses it."""

import errno
import functools
import os
import socket
import sys
from typing import Any

from grader_sandbox.compat.imports import patch_on_import

_PROCESSES = (
    "The grader does not let your code start a process. "
    "Call the function directly, or use threads, multiprocessing.Pool or ProcessPoolExecutor"
)
_PROGRAMS = "The grader does not let your code run other programs. Do this step in Python, or take it out"
_NETWORK = "The grader has no network. Use the data that the lab gives you, and take out the download or connection"
_SHARED_MEMORY = "The grader has no shared memory. Use an ordinary array"


class NotAvailableError(PermissionError):
    """Libraries that have a fallback for a refused call catch this as they would the original."""

    def __str__(self) -> str:
        return self.strerror or ""


def install() -> None:
    for name in ("fork", "forkpty"):
        _explain(os, name, _PROCESSES)
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp"):
        _explain(os, name, _PROGRAMS)
    _explain_system()
    _explain(socket.socket, "__init__", _NETWORK)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        _explain_lookup(name)
    patch_on_import(
        {
            "subprocess": lambda module: _explain(module.Popen, "_execute_child", _PROGRAMS),
            "multiprocessing.process": lambda module: _explain(module.BaseProcess, "start", _PROCESSES),
            "multiprocessing.shared_memory": _explain_shared_memory,
        }
    )


def _explain(owner: Any, name: str, advice: str, refusal: type[OSError] = PermissionError) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except refusal:
            raise NotAvailableError(errno.EPERM, advice) from None

    setattr(owner, name, explained)


def _explain_shared_memory(module: Any) -> None:
    # A container has no /dev/shm, so there the error is a missing file.
    _explain(module.SharedMemory, "__init__", _SHARED_MEMORY, OSError)


def _explain_lookup(name: str) -> None:
    original = getattr(socket, name)

    @functools.wraps(original)
    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except socket.gaierror as error:
            raise socket.gaierror(error.errno, _NETWORK) from None
        except OSError:  # The C library could not read the resolver's settings.
            raise socket.gaierror(socket.EAI_FAIL, _NETWORK) from None

    setattr(socket, name, explained)


def _explain_system() -> None:
    """`os.system` reports a failure by its status. Raising would fail code that only clears the screen."""
    original = os.system

    @functools.wraps(original)
    def explained(command: Any) -> int:
        status = original(command)
        if status:
            print(f"os.system({command!r}) did nothing. {_PROGRAMS}.", file=sys.stderr)
        return status

    os.system = explained
