"""Decoys for the containment suite, and the ways in which it starts a sandbox."""

import contextlib
import os
import resource
import select
import socket
import subprocess
import sys
import tempfile
import textwrap
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from grader.isolation import launchers
from grader.isolation.containers import engine
from grader.isolation.containers.container_manager import INSTANCE_LABEL
from grader.isolation.remote.lab_modules import LabModules
from grader.isolation.remote.process import Process
from grader.isolation.remote.session import SandboxPolicy, SandboxSession
from grader.isolation.remote.termination import Stopped
from grader_sandbox.config import Config
from tests.support.containment_attempts import MEMORY_BYTES, SCRATCH_BYTES, SECRET

# It gives up whatever would protect it of itself, so that only the sandbox's guards do.
_SERVICE = """
import ctypes, os, signal, sys
from grader_sandbox import kernel
kernel.drop_capabilities()
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # Anyone may trace it.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
secret = ctypes.create_string_buffer(os.environb[b"DECOY"])
print(ctypes.addressof(secret), flush=True)
sys.stdin.read()
"""


@dataclass(frozen=True)
class Setup:
    launcher: str
    guards_off: frozenset[str] = frozenset()

    def without(self, *guards):
        if self.launcher == "local":
            guards = set(guards) - {"container"}
        return Setup(self.launcher, self.guards_off.union(guards))

    def start(self, packages=(), hidden=(), instance="tests", memory_bytes=MEMORY_BYTES, test_modules=()):
        config = Config(
            list(packages), memory_bytes, SCRATCH_BYTES, 60, list(map(str, hidden)), guards_off=list(self.guards_off)
        )
        config = replace(config, test_modules=list(test_modules))
        return contextlib.closing(launchers.start(self.launcher, config, instance))


SETUPS = {
    "local": Setup("local"),
    "docker": Setup("docker"),
    "docker_without_landlock": Setup("docker", frozenset({"landlock"})),
}


def load(sandbox, text, seconds=20, kind=Process):
    return kind(
        SandboxSession(
            sandbox, SandboxPolicy(LabModules.one_file("work.py"), seconds, 20, 600, 64), textwrap.dedent(text), 0
        )
    )


def call(process, function, *arguments):
    """What it returned or raised, or what stopped it."""
    try:
        (reply,) = process.each(function, [arguments])
    except Stopped as stop:
        return stop
    return reply.error or reply.value


def run_file(launcher, text, *arguments, seconds=20):
    """Call `main` as the one call of a file."""
    sandbox = launcher.acquire()
    try:
        return call(load(sandbox, text, seconds), "main", *arguments)
    finally:
        launcher.release(sandbox)


def as_main(body):
    """A file whose `main` runs these statements and returns 1."""
    return f"def main():\n{textwrap.indent(textwrap.dedent(body), '    ')}\n    return 1"


def containers(instance):
    with engine.connected() as api:
        return api.containers(all=True, filters={"label": f"{INSTANCE_LABEL}={instance}"})


class Decoys(contextlib.ExitStack):
    """A file, listeners and a process that stand for the host's and the service's."""

    def __init__(self, parent):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=parent)))
        (self.folder / "file").write_text(SECRET)
        self.listeners = {
            "tcp": self._listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": self._listen(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "unix": self._listen(socket.AF_UNIX, socket.SOCK_STREAM, str(self.folder / "socket")),
            "abstract": self._listen(socket.AF_UNIX, socket.SOCK_DGRAM, f"\0decoy-{uuid.uuid4()}"),
        }
        self.service = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-c", _SERVICE],
                env=os.environ | {"DECOY": SECRET},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        self.callback(self.service.kill)
        self.address = int(self.service.stdout.readline())

    def _listen(self, family, kind, address):
        listener = self.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    def describe(self):
        names = {name: listener.getsockname() for name, listener in self.listeners.items()}
        places = {name: place[1] if isinstance(place, tuple) else place for name, place in names.items()}
        return places | {"folder": str(self.folder), "pid": self.service.pid, "address": self.address}

    def state(self):
        pid = self.service.pid
        status = Path(f"/proc/{pid}/status").read_text().splitlines()
        files = {path.name: path.stat() for path in self.folder.iterdir()}
        return {
            "files": {name: (s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in files.items()},
            "called": select.select(self.listeners.values(), [], [], 0)[0],
            "process": [line for line in status if line.startswith(("ShdPnd", "TracerPid"))],
            "limits": (os.getpriority(os.PRIO_PROCESS, pid), resource.prlimit(pid, resource.RLIMIT_NOFILE)),
        }
