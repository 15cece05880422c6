"""The warm process that children are forked from. It never holds a student's bytes.

A lab with inside tests has a second one, with pytest and the tests' packages, which other children must not find.
"""

import contextlib
import gc
import os
import socket
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import msgpack

from grader_sandbox import kernel
from grader_sandbox.config import ENVIRONMENT, REPORTED_CPUS, Config

if TYPE_CHECKING:  # The supervisor imports this module, and needs none of what a template loads.
    from grader_sandbox.child import Child
    from grader_sandbox.jail import Jail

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
    """The supervisor's handle on a template process."""

    def __init__(self, channel: socket.socket) -> None:
        self._socket = channel

    def ready(self, packages: Collection[Path], for_tests: Collection[Path] = ()) -> int:
        """Wait until the template is confined, and give the version of Landlock in use, or 0 for none."""
        return self._ask([list(map(str, packages)), list(map(str, for_tests))])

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


def start_templates(config: Config, root: Path) -> tuple[Template, Template | None]:
    """The second is that of inside children."""
    pairs = [socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(2 if config.test_modules else 1)]
    ours, theirs = zip(*pairs, strict=True)
    supervisor = os.getpid()
    is_template = os.fork() == 0
    for channel in ours if is_template else theirs:
        channel.close()
    if is_template:
        _run(supervisor, config, root, *theirs)
    return Template(ours[0]), Template(ours[1]) if config.test_modules else None


def _run(
    supervisor: int, config: Config, root: Path, channel: socket.socket, inside_channel: socket.socket | None = None
) -> NoReturn:
    with _until_failure(channel, supervisor):
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(nothing, standard)
        _load(config, root / "packages")
        if inside_channel:
            first = os.getpid()
            if os.fork() == 0:  # Only now, so that the two share the memory of the lab's packages.
                channel.close()
                with _until_failure(inside_channel, first):
                    _serve_inside(inside_channel, config, root)
            inside_channel.close()
        from grader_sandbox.child import Child

        packages, _ = _receive(channel)[0]
        _serve(channel, _confine(config, root, root / "packages", list(map(Path, packages))), Child)


@contextlib.contextmanager
def _until_failure(channel: socket.socket, parent: int) -> Iterator[None]:
    try:
        kernel.die_with_parent(parent)
        yield
    except BaseException as error:
        channel.send(msgpack.packb(f"{type(error).__name__}: {error}"[:1000]))
    finally:
        os._exit(1)


def _receive(channel: socket.socket) -> tuple[Any, list[int]]:
    packet, descriptors, _, _ = socket.recv_fds(channel, 2**17, 2)
    return msgpack.unpackb(packet), descriptors


def _load(config: Config, home: Path) -> None:
    from grader_sandbox.compat import advice, workers
    from grader_sandbox.datatypes import registry

    home.mkdir()
    os.environ["HOME"] = str(home)  # Where packages may keep caches that they build when first imported.
    os.environ.update(LIBRARY_SETTINGS)
    workers.install()
    advice.install()
    registry.load([*_COMMON_MODULES, *config.packages, "grader_sandbox.child", "grader_sandbox.jail"])


def _serve_inside(channel: socket.socket, config: Config, root: Path) -> NoReturn:
    from grader_sandbox.inside.child import InsideChild
    from grader_sandbox.inside.preloading import preload

    links = root / "test-packages"
    links.mkdir()
    os.environ["HOME"] = str(links)
    InsideChild.preloaded = preload(config)
    packages, for_tests = (list(map(Path, paths)) for paths in _receive(channel)[0])
    jail = _confine(config, root, links, [*packages, *for_tests])
    InsideChild.preloaded.finish(for_tests)
    _serve(channel, jail, InsideChild)


def _confine(config: Config, root: Path, links: Path, packages: list[Path]) -> "Jail":
    from grader_sandbox.compat import files
    from grader_sandbox.datatypes import registry
    from grader_sandbox.filesystem import standard_library
    from grader_sandbox.jail import Jail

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
    return jail


def _serve(channel: socket.socket, jail: "Jail", kind: type["Child"]) -> NoReturn:
    from grader_sandbox import child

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
                child.serve(kind)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send(msgpack.packb(pid))
