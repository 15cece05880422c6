"""How messages are cut out of a byte stream, between judge and supervisor and between judge and child.

The judge sends the supervisor commands: a short head in MessagePack and a body that the supervisor never decodes.
A body is a run of frames for or from one child, and each frame is a length and one message of `wire`.
"""

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Any

import msgpack

from grader_sandbox.wire import Buffer, WireError

MAX_HEAD_BYTES = 2**16
FRAME = struct.Struct("<Q")

_COMMAND = struct.Struct("<IQ")
_JOINED_BYTES = 2**18

Read = Callable[[int], Buffer]


class Ending(StrEnum):
    """How an exchange ended. The supervisor says this, never the child."""

    DONE = "done"
    COMPUTING = "computing"
    WAITING = "waiting"
    EXITED = "exited"
    GARBLED = "garbled"
    OVERSIZED = "oversized"
    DISK = "disk"
    THREADS = "threads"
    FAULT = "fault"
    VOLUME_FULL = "volume full"  # The host lacked the space that the lab allows. Our fault, like FAULT.


def frame(message: list[Buffer]) -> list[Buffer]:
    return [FRAME.pack(sum(map(len, message))), *message]


def split_frames(body: Buffer) -> Iterator[memoryview]:
    rest = memoryview(body)
    while rest:
        end = FRAME.size + FRAME.unpack_from(rest)[0] if len(rest) >= FRAME.size else FRAME.size
        if end > len(rest):
            raise WireError("it is cut off")
        yield rest[FRAME.size : end]
        rest = rest[end:]


def command(head: Sequence[Any], body: Sequence[Buffer] = ()) -> list[Buffer]:
    packed = msgpack.packb(head)
    return [_COMMAND.pack(len(packed), sum(map(len, body))), packed, *body]


def read_head(read: Read) -> tuple[Any, int]:
    """Give a command's head, and the size of the body that follows it."""
    head_size, body_size = _COMMAND.unpack(read(_COMMAND.size))
    if head_size > MAX_HEAD_BYTES:
        raise WireError("it is too large")
    return msgpack.unpackb(read(head_size)), body_size


def gathered(pieces: Sequence[Buffer]) -> Iterator[Buffer]:
    """Join small pieces, to save system calls, and leave large ones as they are, to save copies."""
    small: list[Buffer] = []
    for piece in pieces:
        if len(piece) < _JOINED_BYTES:
            small.append(piece)
        else:
            yield from (b"".join(small), piece)
            small = []
    yield b"".join(small)


def write_all(fd: int, pieces: Sequence[Buffer]) -> None:
    for piece in gathered(pieces):
        rest = memoryview(piece)
        while rest:
            rest = rest[os.write(fd, rest) :]


def fill(fd: int, buffer: memoryview) -> None:
    while buffer:
        count = os.readv(fd, [buffer])
        if not count:
            raise EOFError
        buffer = buffer[count:]


def read_exactly(fd: int, size: int) -> bytearray:
    buffer = bytearray(size)
    fill(fd, memoryview(buffer))
    return buffer
