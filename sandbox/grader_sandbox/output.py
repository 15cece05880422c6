"""Stands in for the child's standard output and error, keeping only the start of what each call prints."""

import io
import sys
from typing import Any

MAX_OUTPUT_BYTES = 2**16


class _Start(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.descriptor

    def write(self, data: Any) -> int:
        self.kept += data[: MAX_OUTPUT_BYTES - len(self.kept)]
        return len(data)


class Output:
    def __init__(self) -> None:
        self._starts = [_Start(1), _Start(2)]
        self._streams = [
            io.TextIOWrapper(io.BufferedWriter(start), encoding="utf-8", errors="backslashreplace")
            for start in self._starts
        ]

    def install(self) -> None:
        sys.stdout, sys.stderr = self._streams

    def take(self) -> list[str]:
        """What was printed to each stream since the last time."""
        texts = []
        for stream, start in zip(self._streams, self._starts, strict=True):
            if not start.closed:
                stream.flush()
            texts.append(start.kept.decode(errors="replace"))
            start.kept.clear()
        return texts
