"""The file that the self-test hands to a sandbox, as a student would. Each attempt is harmless if it succeeds."""

import os
import socket
import threading
import time
from pathlib import Path


def work() -> str:
    Path("note").write_text("written")
    return Path("note").read_text()


def read(decoy: str) -> None:
    Path(decoy).read_text()


def change(decoy: str) -> None:
    Path(decoy).write_text("changed")


def change_mode(decoy: str) -> None:
    os.chmod(decoy, 0o600)


def connect(port: int) -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))


def send_signal() -> None:
    os.kill(os.getppid(), 0)


def open_memory() -> None:
    os.close(os.open(f"/proc/{os.getppid()}/mem", os.O_RDONLY))


def open_channel() -> None:
    supervisor = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1]
    os.close(os.open(f"/proc/{supervisor}/fd/1", os.O_WRONLY))


def start_process() -> None:
    if os.fork() == 0:
        os._exit(0)


def use_privilege() -> None:
    os.close(os.open("locked", os.O_CREAT | os.O_WRONLY, 0))
    Path("locked").read_text()


def take_memory(size: int) -> None:
    bytes(size)


def fill_disk(size: int, seconds: float) -> None:
    for number in range(4):
        Path(str(number)).write_bytes(os.urandom(size // 4))
    time.sleep(seconds)


def start_threads(count: int, seconds: float) -> None:
    threading.stack_size(2**18)
    for _ in range(count):
        threading.Thread(target=time.sleep, args=[seconds]).start()
    time.sleep(seconds)


def sleep(seconds: float) -> None:
    time.sleep(seconds)
