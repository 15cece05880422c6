"""Captures the start of what each call prints, and its warnings."""

import io
import sys
import warnings
from typing import Any, TextIO

MAX_OUTPUT_BYTES = 2**16

_MAX_WARNINGS = 10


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


class Warnings:
    """Kept for the judge to raise again, where the test's own filters decide what comes of them."""

    def __init__(self) -> None:
        self._seen: dict[tuple[type, str], None] = {}

    def install(self) -> None:
        warnings.simplefilter("always")
        warnings.showwarning = self._keep

    def _keep(self, message: Warning | str, category: type[Warning], *_: str | int | TextIO | None, **__: Any) -> None:
        if len(self._seen) < _MAX_WARNINGS:
            builtin = next(base for base in category.__mro__ if base.__module__ == "builtins")
            self._seen[builtin, str(message)[:1000]] = None

    def take(self) -> list[tuple[type, str]]:
        seen, self._seen = self._seen, {}
        return list(seen)
