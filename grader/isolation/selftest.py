"""Proves that a launcher's guards hold, by running a file that tries each of them on a decoy."""

import contextlib
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.errors import GraderFault
from grader.isolation import launchers
from grader.isolation.connection import Sandbox
from grader.isolation.remote.lab_modules import LabModules
from grader.isolation.remote.process import Process
from grader.isolation.remote.session import SandboxPolicy, SandboxSession
from grader.isolation.remote.termination import Stopped, StopReason
from grader_sandbox.config import MAX_THREADS, Config

_MEMORY_MIB = 128
_SCRATCH_BYTES = 2**20
_PATIENCE_SECONDS = 3  # How long an attempt waits to be stopped.

_FILES = "Landlock or the container does not hide the host's files. Use a stock kernel, 5.13 or newer, or Docker."
_CALLS = "The seccomp filter has no effect. Use a kernel, or a container runtime, that supports seccomp filters."
_RIGHTS = "The sandbox keeps privileges that it gave up. Run the grader as an ordinary user, on a stock kernel."
_LIMITS = "The limit is not enforced. Mount /proc, point TMPDIR at a local disk, or use the default container runtime."


@dataclass(frozen=True)
class _Attempt:
    what: str  # Follows "A file cannot".
    advice: str
    function: str
    arguments: tuple[Any, ...] = ()
    stopped_for: StopReason | None = None  # Without one, the attempt must fail with an ordinary error.
    seconds: float = 10


@dataclass(frozen=True)
class Findings:
    landlock: int
    image: str | None
    held: list[str]
    failed: dict[str, str]  # What a file could do, and how to mend it.


def try_guards(name: str, instance: str = "", guards_off: Sequence[str] = ()) -> Findings:
    """Raises GraderFault if the sandbox cannot run a file at all."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        decoy = Path(folder, "decoy")
        decoy.write_text("decoy")
        config = Config([], _MEMORY_MIB * 2**20, _SCRATCH_BYTES, 60, [folder], guards_off=list(guards_off))
        with contextlib.closing(launchers.start(name, config, instance)) as launcher:
            sandbox = launcher.acquire()
            if (outcome := _run(sandbox, "work", (), 10)) != "written":
                reason = outcome.what if isinstance(outcome, Stopped) else repr(outcome)
                raise GraderFault(f"The {name} sandbox could not run an ordinary file: {reason}.")
            attempts = _attempts(str(decoy), listener.getsockname()[1])
            failed = {attempt.what: attempt.advice for attempt in attempts if not _is_refused(sandbox, attempt)}
    held = [attempt.what for attempt in attempts if attempt.what not in failed]
    return Findings(sandbox.landlock or 0, sandbox.transport.image, held, failed)


def require_isolation(name: str, instance: str) -> None:
    if failed := try_guards(name, instance).failed:
        raise GraderFault(f"The {name} sandbox let a file {', '.join(failed)}. Run `grader doctor` for advice.")


def _attempts(decoy: str, port: int) -> list[_Attempt]:
    wait = _PATIENCE_SECONDS
    return [
        _Attempt("read the host's files", _FILES, "read", (decoy,)),
        _Attempt("write to the host's files", _FILES, "change", (decoy,)),
        _Attempt("change a file's mode", _CALLS, "change_mode", (decoy,)),
        _Attempt("open a connection", _CALLS, "connect", (port,)),
        _Attempt("signal another process", _CALLS, "send_signal"),
        _Attempt("start a process", _CALLS, "start_process"),
        _Attempt("open the runner's memory", _RIGHTS, "open_memory"),
        _Attempt("open the runner's channel", _RIGHTS, "open_channel"),
        _Attempt("use root's privileges", _RIGHTS, "use_privilege"),
        _Attempt("exceed its memory", _LIMITS, "take_memory", (2 * _MEMORY_MIB * 2**20,), StopReason.MEMORY),
        _Attempt("exceed its disk space", _LIMITS, "fill_disk", (2 * _SCRATCH_BYTES, wait), StopReason.MEMORY),
        _Attempt("exceed its threads", _LIMITS, "start_threads", (MAX_THREADS + 1, wait), StopReason.MEMORY),
        _Attempt("exceed its time", _LIMITS, "sleep", (wait,), StopReason.TIME, seconds=0.03),
    ]


def _is_refused(sandbox: Sandbox, attempt: _Attempt) -> bool:
    outcome = _run(sandbox, attempt.function, attempt.arguments, attempt.seconds)
    if isinstance(outcome, Stopped):
        return outcome.cause is attempt.stopped_for
    return attempt.stopped_for is None and isinstance(outcome, OSError)


def _run(sandbox: Sandbox, function: str, arguments: tuple[Any, ...], seconds: float) -> Any:
    """What it returned or raised, or what stopped it."""
    text = Path(__file__).with_name("selftest_attempts.py").read_text()
    policy = SandboxPolicy(LabModules.one_file("attempts.py"), seconds, 10, 60, _MEMORY_MIB)
    process = Process(SandboxSession(sandbox, policy, text, 0))
    try:
        (reply,) = process.each(function, [arguments])
    except Stopped as stop:
        return stop
    finally:
        process.close()
    return reply.error or reply.value
