"""Chooses between the launchers."""

from typing import Protocol

from grader.errors import Refused
from grader.isolation.connection import Sandbox
from grader_sandbox.config import Config


class Launcher(Protocol):
    """Keeps a sandbox ready for one lab. Making one starts the sandbox, and does not wait for it."""

    name: str

    def prepare(self) -> None:
        """Wait until a sandbox is ready, or raise GraderFault."""

    def acquire(self) -> Sandbox:
        """A ready sandbox for one file, or GraderFault."""

    def release(self, sandbox: Sandbox) -> None:
        """The file is done. This never raises and never waits."""

    def close(self) -> None: ...


def choose(kind: str) -> str:
    """Turn `auto` into the name of a launcher."""
    if kind not in ("auto", "local"):
        raise Refused(f"There is no sandbox called {kind}.")
    return "local"


def start(name: str, config: Config, instance: str) -> Launcher:
    from grader.isolation.local import LocalLauncher

    return LocalLauncher(config)
