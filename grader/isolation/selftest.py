"""Proves that a launcher's guards hold, by running a file that tries them on a decoy."""

import contextlib
import tempfile
from pathlib import Path

from grader.errors import GraderFault
from grader.isolation import launchers
from grader.isolation.process import Process
from grader.isolation.stops import Stopped
from grader.isolation.upload import Terms, Upload
from grader_sandbox.config import Config

_PROBE = """
import socket
def read(path): open(path).read()
def connect(path): socket.socket()
"""


def require_isolation(name: str, instance: str) -> None:
    config = Config([], 2**28, 2**20, 60)
    with (
        contextlib.closing(launchers.start(name, config, instance)) as launcher,
        tempfile.TemporaryDirectory() as folder,
    ):
        decoy = Path(folder, "decoy")
        decoy.write_text("decoy")
        process = Process(Upload(launcher.acquire(), Terms("probe.py", 5, 5, 60, 256), _PROBE, 0))
        try:
            for attempt in ("read", "connect"):
                if not isinstance(process.each(attempt, [(str(decoy),)])[0].error, OSError):
                    raise GraderFault(f"The {name} sandbox let a file {attempt}.")
        except Stopped as stop:
            raise GraderFault(f"The {name} sandbox could not run a file: {stop.what}.") from None
