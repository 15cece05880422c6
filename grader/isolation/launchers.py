"""Chooses between the launchers."""

import os
import sys
from pathlib import Path
from typing import Protocol

from grader.errors import GraderFault, Refused
from grader.isolation.connection import Sandbox
from grader_sandbox.config import Config

NAMES = ("local", "docker")

_LOOK_SECONDS = 5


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
    """Turn `auto` into the name of a launcher: Docker where an engine has our image or `local` cannot work."""
    if kind in NAMES:
        return str(kind)
    if kind != "auto":
        raise Refused(f"There is no sandbox called {kind}.")
    # Where neither can work, `local` fails with a message that says what to install.
    if not _engine_is_configured():
        return "local"
    from grader.isolation.containers import engine, image

    try:
        with engine.connected(_LOOK_SECONDS) as api:
            return "docker" if api.images(image.REPOSITORY) or not _local_can_work() else "local"
    except GraderFault:
        return "local" if _local_can_work() else "docker"


def start(name: str, config: Config, instance: str) -> Launcher:
    if name == "docker":
        from grader.isolation.containers.launcher import DockerLauncher

        return DockerLauncher(config, instance)
    from grader.isolation.local import LocalLauncher

    return LocalLauncher(config)


def _engine_is_configured() -> bool:
    """Tells without the SDK, whose import takes as long as grading a file."""
    contexts = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "contexts")
    return bool(os.environ.get("DOCKER_HOST")) or os.path.exists("/var/run/docker.sock") or os.path.exists(contexts)


def _local_can_work() -> bool:
    if sys.platform != "linux":
        return False
    import ctypes.util

    from grader_sandbox.filesystem import landlock_version

    return bool(landlock_version() and ctypes.util.find_library("seccomp"))
