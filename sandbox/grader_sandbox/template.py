"""The warm process that children are forked from. It never holds a student's bytes."""

import contextlib
import gc
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

import msgpack

from grader_sandbox import kernel
from grader_sandbox.config import ENVIRONMENT, REPORTED_CPUS, Config

# Loaded once here, so that no student's import budget pays for them.
_COMMON_MODULES = ("collections", "copy", "dataclasses", "json", "logging", "math", "random", "statistics", "typing")
LIBRARY_SETTINGS = {
    "USER": "student",  # `getpass.getuser` would otherwise look in /etc/passwd.
    "TORCH_COMPILE_DISABLE": "1",  # `torch.compile` would run a C++ compiler. The model runs as it is.
    "LOKY_MAX_CPU_COUNT": str(REPORTED_CPUS - 1),  # Unless it is lower, joblib runs a program to count the cores.
}
_PACKET_BYTES = 4096


class TemplateError(Exception):
    pass


class Template:
    """The supervisor's handle on the template process."""

    def __init__(self, config: Config, root: Path) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        supervisor = os.getpid()
        self.pid = os.fork()
        if self.pid == 0:
            self._socket.close()
            _run(theirs, supervisor, config, root)
        theirs.close()

    def ready(self, packages: set[Path]) -> int:
        """Wait until the template is confined, and give the version of Landlock in use, or 0 for none."""
        return self._ask([str(path) for path in packages])

    def fork(self, scratch: Path, requests: int, replies: int) -> int:
        return self._ask(str(scratch), requests, replies)

    def reap(self, pid: int) -> int:
        """Give a dead child's exit status. It keeps its pid until now, so killing it cannot hit another process."""
        return self._ask(pid)

    def _ask(self, request: object, *descriptors: int) -> int:
        with contextlib.suppress(BrokenPipeError):  # If the template has failed, its error message is read below.
            socket.send_fds(self._socket, [msgpack.packb(request)], descriptors)
        try:
            packet = self._socket.recv(_PACKET_BYTES)
        except ConnectionResetError:  # It died before reading the request. Its error message comes next.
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
    from grader_sandbox.compat import advice, files, workers
    from grader_sandbox.datatypes import registry
    from grader_sandbox.filesystem import standard_library
    from grader_sandbox.jail import Jail

    links = root / "packages"
    links.mkdir()
    os.environ["HOME"] = str(links)  # Where packages may keep caches that they build when first imported.
    os.environ.update(LIBRARY_SETTINGS)
    workers.install()
    advice.install()
    registry.load([*_COMMON_MODULES, *config.packages])

    packages = [Path(path) for path in _receive(channel)[0]]
    if any(path.name == "numpy" for path in packages):  # A package that requires it may import it only later.
        registry.load(["numpy"])
    # Only these links are on the child's path, so any other package is simply not found.
    for name, path in {path.name: path for path in packages}.items():
        (links / name).symlink_to(path)
    jail = Jail(config, [links, *packages])
    sys.path[:] = [*standard_library(), str(links)]
    sys.argv[:] = [""]
    os.environ.clear()
    os.environ.update(ENVIRONMENT | LIBRARY_SETTINGS)
    files.install(root / "scratch", jail.landlock)
    jail.lock_template(root / "scratch")
    child.rehearse()
    gc.freeze()  # A garbage collection in a child would otherwise copy every page.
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
                os.environ.update(HOME=request, TMPDIR=request)
                tempfile.tempdir = request
                child.serve()
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send(msgpack.packb(pid))
