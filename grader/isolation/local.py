"""The `local` launcher: the runner as a plain subprocess, held by Landlock and seccomp alone."""

import contextlib
import fcntl
import os
import subprocess
import sys
from collections.abc import Sequence

from grader.errors import GraderFault
from grader.isolation.connection import Incoming, Sandbox
from grader_sandbox.config import ENVIRONMENT, Config
from grader_sandbox.frames import write_all
from grader_sandbox.wire import Buffer

# What some installations of Python need in order to start, and where scratch folders go.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "TMPDIR")
_PIPE_BYTES = 2**20
_EXIT_SECONDS = 5


class PipeTransport:
    image: str | None = None

    def __init__(self, config: Config) -> None:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # In a process group of its own, so that it outlives a killed judge for long enough to clean up.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "grader_sandbox", config.to_argument()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ENVIRONMENT | inherited,
            cwd="/",
            bufsize=0,
            process_group=0,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._incoming = Incoming(self._output.fileno())
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._input, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def write(self, pieces: Sequence[Buffer]) -> None:
        write_all(self._input.fileno(), pieces)

    def read(self, size: int, seconds: float) -> Buffer:
        return self._incoming.read(size, seconds)

    def close(self) -> None:
        self._input.close()
        self._output.close()
        try:
            self.process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class LocalLauncher:
    name = "local"

    def __init__(self, config: Config) -> None:
        if sys.platform != "linux":
            raise GraderFault("The local sandbox needs Linux. Install Docker to grade on this system.")
        self._config = config
        self._sandbox = self._start()

    def _start(self) -> Sandbox:
        return Sandbox(PipeTransport(self._config), self._config.reply_bytes)

    def prepare(self) -> None:
        transport = self._sandbox.transport
        if self._sandbox.fault or (isinstance(transport, PipeTransport) and transport.process.poll() is not None):
            self._sandbox.close()
            self._sandbox = self._start()
        self._sandbox.wait_until_ready()

    def acquire(self) -> Sandbox:
        self.prepare()
        return self._sandbox

    def release(self, sandbox: Sandbox) -> None:
        with contextlib.suppress(GraderFault):  # The score is complete, and `acquire` replaces a broken sandbox.
            sandbox.finish()

    def close(self) -> None:
        self._sandbox.close()
