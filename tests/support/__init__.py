"""Helpers that several folders of tests share."""

import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(present, reason):
    """Skip the test, saying what is missing, unless `present`. In CI, conftest.py turns the skip into a failure."""
    if not present:
        pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60, what=None):
    """Return `condition()` as soon as it is true. The time is generous, as it only bounds a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what or condition.__name__}.")
        time.sleep(0.05)
    return result
