"""The warm process that children are forked from. It never holds a student's bytes."""

import contextlib
import gc
import importlib
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

import msgpack

from grader_sandbox import kernel
from grader_sandbox.config import Config

# Loaded once here, so that no student's import budget pays for them.
_COMMON_MODULES = ("collections", "copy", "dataclasses", "json", "logging", "math", "random", "statistics", "typing")
_COMPANIONS = {"numpy": ("numpy.random", "numpy.linalg", "numpy.typing"), "matplotlib": ("matplotlib.pyplot",)}
_PACKET_BYTES = 4096


class TemplateError(Exception):
    pass


class Template:
    """The supervisor's end."""

    def __init__(self, config: Config, root: Path) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        supervisor = os.getpid()
        self.pid = os.fork()
        if self.pid == 0:
            self._socket.close()
            _run(theirs, supervisor, config, root)
        theirs.close()

    def ready(self, packages: set[Path]) -> int:
        """Wait until it is locked in, and give the version of Landlock that holds it, or 0."""
        return self._ask([str(path) for path in packages])

    def fork(self, scratch: Path, requests: int, replies: int) -> int:
        return self._ask(str(scratch), requests, replies)

    def reap(self, pid: int) -> int:
        """Until this call a dead child keeps its id, so a signal can never reach a stranger."""
        return self._ask(pid)

    def _ask(self, request: object, *descriptors: int) -> int:
        with contextlib.suppress(BrokenPipeError):  # A template that failed has left its reason to be read.
            socket.send_fds(self._socket, [msgpack.packb(request)], descriptors)
        try:
            packet = self._socket.recv(_PACKET_BYTES)
        except ConnectionResetError:  # It died with our request unread. Its reason comes after this error.
            packet = self._socket.recv(_PACKET_BYTES)
        answer = msgpack.unpackb(packet) if packet else "its template process died"
        if not isinstance(answer, int):
            raise TemplateError(answer)
        return answer


def _run(channel: socket.socket, supervisor: int, config: Config, root: Path) -> NoReturn:
    try:
        kernel.die_with_parent(supervisor)
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(nothing, standard)
        _serve(channel, config, root)
    except BaseException as error:
        channel.send(msgpack.packb(f"{type(error).__name__}: {error}"[:1000]))
    finally:
        os._exit(1)


def _receive(channel: socket.socket) -> tuple[Any, list[int]]:
    packet, descriptors, _, _ = socket.recv_fds(channel, 2**16, 2)
    return msgpack.unpackb(packet), descriptors


def _serve(channel: socket.socket, config: Config, root: Path) -> NoReturn:
    from grader_sandbox import child
    from grader_sandbox.filesystem import standard_library
    from grader_sandbox.jail import Jail

    shelf = root / "packages"
    shelf.mkdir()
    os.environ["HOME"] = str(shelf)  # Where packages may keep caches that they build when first imported.
    for name in (*_COMMON_MODULES, *config.packages):
        for module in (name, *_COMPANIONS.get(name, ())):
            importlib.import_module(module)

    packages = [Path(path) for path in _receive(channel)[0]]
    # Only these links are on the child's path, so any other package is simply not found.
    for name, path in {path.name: path for path in packages}.items():
        (shelf / name).symlink_to(path)
    jail = Jail(config, [shelf, *packages])
    sys.path[:] = [*standard_library(), str(shelf)]
    sys.argv[:] = [""]
    os.environ.clear()
    jail.lock_template(root / "scratch")
    child.rehearse()
    gc.freeze()  # A collection in a child would otherwise copy every page.
    channel.send(msgpack.packb(jail.landlock))

    template = os.getpid()
    while True:
        request, descriptors = _receive(channel)
        if isinstance(request, int):
            channel.send(msgpack.packb(os.waitstatus_to_exitcode(os.waitpid(request, 0)[1])))
            continue
        pid = os.fork()
        if pid == 0:
            try:
                kernel.die_with_parent(template)
                jail.lock_child(Path(request), *descriptors)
                os.environ.update(HOME=request, TMPDIR=request, MPLBACKEND="Agg")
                tempfile.tempdir = request
                child.serve()
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send(msgpack.packb(pid))
