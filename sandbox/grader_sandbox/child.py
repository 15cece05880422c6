"""Runs one student's file, already locked in, and answers the judge's requests.

The student's code shares this process and can rewrite all of it, so the judge trusts none of these replies.
"""

import contextlib
import importlib.util
import io
import mmap
import os
import random
import signal
import sys
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from grader_sandbox import wire
from grader_sandbox.arguments import Watch, aliases
from grader_sandbox.frames import FRAME, frame, write_all
from grader_sandbox.jail import REPLIES, REQUESTS
from grader_sandbox.objects import OPERATIONS, Objects
from grader_sandbox.output import Output, Warnings

_HUGE_PAGE_BYTES = 2**21
_HOLD_SECONDS = 0.005
_HELD_BYTES = 2**12
_OUT_OF_MEMORY = frame(wire.encode(["out of memory", [None], {}, 0.0, "", ""]))


class Child:
    def __init__(self, requests: io.BufferedIOBase, write: Callable[[list[wire.Buffer]], None]) -> None:
        self.requests, self.write = requests, write
        self.output, self.warnings = Output(), Warnings()
        self.objects = Objects("", self.call_back)
        self.held: list[wire.Buffer] = []
        self.hold_until = 0.0
        self.filename = ""
        self.code: types.CodeType | None = None
        self.prelude = contextlib.ExitStack()  # Entered and never left.
        self.callback_errors: dict[int, tuple[int, BaseException]] = {}

    def receive(self) -> Any:
        header = self.requests.read(FRAME.size)
        if not header:
            os._exit(0)
        (size,) = FRAME.unpack(header)
        if size < _HUGE_PAGE_BYTES:
            message = memoryview(bytearray(size))
        else:
            # Faulting in small pages would cost more than copying a large array does.
            memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)
            message = memoryview(memory)
        self.requests.readinto(message)
        return wire.decode(message, self.objects.resolve)

    def send(self, reply: list[Any], more_follow: bool = False) -> None:
        """Quick replies to one batch go together, since waking the supervisor costs more than most calls do."""
        pieces = frame(wire.encode(reply, self.objects.refer))
        if more_follow and time.monotonic() < self.hold_until and sum(map(len, pieces)) < _HELD_BYTES:
            self.held.append(b"".join(pieces))
        else:
            held, self.held = self.held, []
            self.write([*held, *pieces])

    def answer(self, request: list[Any]) -> None:
        name, args, kwargs, carry_changes, more_follow = request
        if not self.held:
            self.hold_until = time.monotonic() + _HOLD_SECONDS
        operation = OPERATIONS.get(name) or getattr(self, name)
        watch = Watch([*args[1:], *kwargs.values()] if name == "call" else [])
        started = time.thread_time()
        try:
            outcome, value = "returned", operation(*args, **kwargs)
        except BaseException as error:
            outcome, value = self.describe(error)
        seconds = time.thread_time() - started
        value, changes = watch.carried(value) if carry_changes else (value, dict.fromkeys(watch.changed()))
        warned = self.warnings.take()
        repeats = aliases(value) if carry_changes else {}
        rarely = [warned, repeats] if carry_changes and (warned or repeats) else []
        try:
            self.send([outcome, value, changes, seconds, *self.output.take(), *rarely], more_follow)
        except wire.WireError as error:
            self.send(["unsendable", str(error)])

    def describe(self, error: BaseException) -> tuple[str, list[Any]]:
        lines = [line for at, line in traceback.walk_tb(error.__traceback__) if self.is_students(at)]
        line = lines[-1] if lines else None
        if isinstance(error, SyntaxError) and self.code is None:
            return "raised", [type(error)(error.msg), error.lineno, None]
        if isinstance(error, MemoryError):
            traceback.clear_frames(error.__traceback__)
            return "out of memory", [line]
        if not isinstance(error, Exception):
            return "exited", [type(error).__name__, line]
        origin, _ = self.callback_errors.get(id(error), (None, None))
        return "raised", [error, line, origin]

    def is_students(self, at: types.FrameType) -> bool:
        return at.f_code.co_filename == self.filename

    def compile(self, filename: str, text: str, files: dict[str, bytes]) -> None:
        for name, content in {**files, filename: text.encode()}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        self.filename = os.path.abspath(filename)
        self.code = compile(text, self.filename, "exec", dont_inherit=True)

    def load(self, name: str, seed: int, prelude: str, data: Any) -> dict[str, int | None]:
        """Import the file, and give each of its names with, for a plain function, its first line."""
        if self.code is None:
            raise ImportError("the file did not compile")
        # Even a file that forgets to seed then gets the same report each time.
        random.seed(seed)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(seed % 2**32)
        if prelude:
            names: dict[str, Any] = {"__name__": "prelude"}
            exec(compile(prelude, "prelude.py", "exec"), names)
            self.prelude.enter_context(names["prepared"](data))
        spec = importlib.util.spec_from_file_location(name, self.filename)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self.objects = Objects(name, self.call_back)
        sys.argv[:] = [self.filename]
        exec(self.code, vars(module))
        return {str(key): self.first_line(value) for key, value in vars(module).items()}

    def first_line(self, value: Any) -> int | None:
        if not isinstance(value, types.FunctionType):
            return None
        return value.__code__.co_firstlineno if value.__code__.co_filename == self.filename else 0

    def call_back(self, number: int, args: list[Any], kwargs: dict[str, Any]) -> Any:
        self.send(["callback", number, args, kwargs])
        while True:
            match self.receive():
                case ["callback returned", value]:
                    return value
                case ["callback raised", origin, error]:
                    self.callback_errors[id(error)] = (origin, error)
                    raise error
                case request:
                    self.answer(request)

    def say_where(self, _: int, at: types.FrameType | None) -> NoReturn:
        while at and not self.is_students(at):
            at = at.f_back
        self.write(frame(wire.encode(["stopped", at.f_lineno if at else None, len(self.held)])))
        os._exit(1)


def serve() -> NoReturn:
    child = Child(open(REQUESTS, "rb"), lambda pieces: write_all(REPLIES, pieces))  # noqa: SIM115
    child.output.install()
    child.warnings.install()
    signal.signal(signal.SIGXCPU, child.say_where)
    rehearse()
    child.write(frame([]))
    try:
        while True:
            child.answer(child.receive())
    except MemoryError:
        child.write([*child.held, *_OUT_OF_MEMORY])
        os._exit(1)


def rehearse() -> None:
    """Run the usual paths before anyone waits for them, so that their code is loaded and their pages are copied."""
    code = compile("def f(x):\n    for y in x:\n        z = [y * 2.0, {'a': (y,)}]\n    return z", "", "exec")
    names: dict[str, Any] = {}
    exec(code, names)
    child = Child(io.BytesIO(), lambda pieces: None)
    for argument in ([1.0], None):
        child.answer(["call", [names["f"], wire.decode(b"".join(wire.encode(argument)))], {}, False, False])
