"""The `docker` launcher: the runner in a container, which serves files one at a time until it is replaced."""

import contextlib
import os
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.connection import Connection

import msgspec

from grader.environments.environment import current
from grader.errors import GraderFault
from grader.isolation.connection import Incoming, Sandbox
from grader_sandbox.config import Config, Guard
from grader_sandbox.frames import write_all
from grader_sandbox.wire import Buffer

FILES_PER_CONTAINER = 200

_CHUNK = struct.Struct(">B3xI")  # Docker cuts a container's output into chunks, each with its stream and size.
_STDOUT = 1
_LAST_WORDS_BYTES = 500
_EXIT_SECONDS = 10


class ContainerTransport:
    """Reads no further than it is asked to, so between exchanges a fork of the judge can take over."""

    def __init__(self, name: str, image: str, descriptor: int) -> None:
        self.name = name
        self.image: str | None = image
        os.set_blocking(descriptor, True)
        os.set_inheritable(descriptor, False)
        self._socket = open(descriptor, "rb", buffering=0)  # noqa: SIM115
        self.incoming = Incoming(descriptor)
        self._left = 0  # Of the current chunk.
        self._last_words = b""

    def write(self, pieces: Sequence[Buffer]) -> None:
        write_all(self._socket.fileno(), pieces)

    def read(self, size: int, seconds: float) -> Buffer:
        buffer = bytearray(size)
        rest = memoryview(buffer)
        while rest:
            self._left = self._left or self._next_chunk(seconds)
            count = min(self._left, len(rest))
            self.incoming.fill(rest[:count], seconds)
            self._left -= count
            rest = rest[count:]
        return buffer

    def close(self) -> None:
        self._socket.close()

    def _next_chunk(self, seconds: float) -> int:
        try:
            while True:
                stream, size = _CHUNK.unpack(self.incoming.read(_CHUNK.size, seconds))
                if stream == _STDOUT:
                    return int(size)
                self._last_words = (self._last_words + self.incoming.read(size, seconds))[-_LAST_WORDS_BYTES:]
        except EOFError:
            raise EOFError(self._last_words.decode(errors="replace").strip() or "the container stopped") from None


class DockerLauncher:
    name = "docker"

    def __init__(self, config: Config, instance: str) -> None:
        self._quota = _files_per_container()
        self._reply_bytes = config.reply_bytes
        # The host's paths mean nothing in a container.
        config = replace(config, contained=True, hidden=[] if config.guards(Guard.CONTAINER) else config.hidden)
        environment = current()
        self._command = [
            environment.service_executable if environment else sys.executable,
            "-P",
            "-m",
            "grader.isolation.containers.container_manager",
            config.to_argument(),
            instance,
            msgspec.json.encode(environment).decode(),
        ]
        self._folder = os.getcwd()  # Which relative paths in the settings start from.
        self._current: tuple[Sandbox, ContainerTransport] | None = None
        self._served = 0
        self._wants_standby = False
        self._start_manager()

    def prepare(self) -> None:
        """Only a service calls this, and it expects many files, so a spare container is kept running from now on."""
        self._wants_standby = True
        self.acquire()

    def acquire(self) -> Sandbox:
        if self._current and self._current[1].incoming.pending():
            self._retire()
        if self._current is None:
            # The spare container may have died in a restart of the engine. If so, start another for this file.
            if self._ordered and self._has_delivered:
                with contextlib.suppress(GraderFault):
                    self._current = self._collect()
            self._current = self._current or self._collect()
        if self._wants_standby:
            self._order()
        return self._current[0]

    def release(self, sandbox: Sandbox) -> None:
        self._served += 1
        with contextlib.suppress(GraderFault):  # The file is already graded, so a failure here costs nothing.
            sandbox.finish()
        # Without Landlock, a file can leave things anywhere in the container's /tmp.
        if sandbox.fault or sandbox.hit_limit or not sandbox.landlock or self._served >= self._quota:
            self._retire()
            self._order()

    def close(self) -> None:
        self._retire()
        self._orders.close()
        with contextlib.suppress(subprocess.TimeoutExpired):  # The manager finishes its clean-up without us.
            self._manager.wait(_EXIT_SECONDS)

    def _start_manager(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # In a process group of its own, so that it outlives a killed judge for long enough to clean up.
            self._manager = subprocess.Popen(
                self._command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, cwd=self._folder, process_group=0
            )
        self._orders = Connection(ours.detach())
        self._ordered = self._has_delivered = False
        self._order()

    def _order(self) -> None:
        if not self._ordered:
            self._ordered = True
            self._tell("")

    def _tell(self, message: str) -> None:
        with contextlib.suppress(OSError):  # `_collect` notices a dead manager.
            self._orders.send_bytes(message.encode())

    def _collect(self) -> tuple[Sandbox, ContainerTransport]:
        if self._manager.poll() is not None:
            self._orders.close()
            self._start_manager()
        self._order()
        self._ordered, self._has_delivered, self._served = False, True, 0
        try:
            name, image, fault = self._orders.recv()
            if fault:
                raise GraderFault(fault)
            with socket.socket(fileno=os.dup(self._orders.fileno())) as channel:
                (descriptor,) = socket.recv_fds(channel, 1, 1)[1]
        except (OSError, EOFError, ValueError):
            raise GraderFault("The process that starts containers has died.") from None
        transport = ContainerTransport(name, image, descriptor)
        sandbox = Sandbox(transport, self._reply_bytes)
        try:
            sandbox.wait_until_ready()
            if transport.incoming.pending():
                raise GraderFault("The sandbox's container stopped as soon as it had started.")
        except GraderFault:
            self._discard(transport)
            raise
        return sandbox, transport

    def _retire(self) -> None:
        if self._current:
            self._discard(self._current[1])
            self._current = None

    def _discard(self, transport: ContainerTransport) -> None:
        transport.close()
        self._tell(transport.name)


def _files_per_container() -> int:
    text = os.environ.get("GRADER_FILES_PER_CONTAINER", "").strip() or str(FILES_PER_CONTAINER)
    if not text.isdecimal() or int(text) < 1:
        raise GraderFault(f"GRADER_FILES_PER_CONTAINER must be a whole number from 1 up, not {text}.")
    return int(text)
