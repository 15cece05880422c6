"""The judge's end of one running sandbox, whichever launcher started it."""

import os
import select
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from grader.errors import GraderFault
from grader.isolation.courier import Courier
from grader_sandbox.frames import Ending, command, read_head
from grader_sandbox.wire import Buffer, WireError

_START_SECONDS = 120
# The supervisor ends every exchange long before this, unless it is itself stuck.
_SILENCE_FACTOR = 50
_DISCARD_BYTES = 2**16


class Transport(Protocol):
    """A byte stream to a runner. `write` and `read` raise OSError or EOFError when it is broken or silent."""

    image: str | None

    def write(self, pieces: Sequence[Buffer]) -> None: ...

    def read(self, size: int, seconds: float) -> Buffer: ...

    def close(self) -> None: ...


class Incoming:
    """The reading end of a pipe or a socket, with a limit on silence."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)

    def pending(self) -> bool:
        """A ready runner speaks only when asked, so between exchanges this means that it has died."""
        return bool(self._poll.poll(0))

    def read(self, size: int, seconds: float) -> bytearray:
        buffer = bytearray(size)
        self.fill(memoryview(buffer), seconds)
        return buffer

    def fill(self, buffer: memoryview, seconds: float) -> None:
        while buffer:
            if not self._poll.poll(min(seconds * 1000, 2**30)):
                raise TimeoutError("it fell silent")
            count = os.readv(self._descriptor, [buffer])
            if not count:
                raise EOFError
            buffer = buffer[count:]


@dataclass(frozen=True)
class ExchangeResult:
    ending: Ending
    status: int  # The child's exit status, or minus the signal that killed it.
    answered: int
    seconds: float
    frames: Buffer


class Sandbox:
    def __init__(self, transport: Transport, reply_bytes: int) -> None:
        self.transport = transport
        self.reply_bytes = reply_bytes
        self.fault: str | None = None  # Once set, the sandbox is of no more use.
        self.hit_limit = False
        self.landlock: int | None = None  # The version that holds its children, or 0. Known once it is ready.
        self.children = 0  # How many have been numbered.
        self.seconds = 0.0  # The time of all its exchanges.
        self.courier = Courier(self)

    def wait_until_ready(self) -> None:
        if self.landlock is None:
            match self._receive(_START_SECONDS):
                case ["ready", int(version)], _:
                    self.landlock = version
                case _:
                    raise self._fault("it did not say that it was ready")

    def new_child(self) -> int:
        return self.courier.call(Sandbox._number_child)

    def new_inside_child(self) -> int:
        """One that has pytest and the tests' packages."""
        self.wait_until_ready()
        child = self.new_child()
        self.courier.call(Sandbox._send, ["inside", child])
        return child

    def _number_child(self) -> int:
        self.children += 1
        return self.children

    def exchange(
        self, child: int, frames: Sequence[Buffer], replies: int, seconds: float, meanwhile: Callable[[], object]
    ) -> ExchangeResult:
        """Send frames to a child, which starts at its first, and gather replies that may take `seconds` each."""
        self.wait_until_ready()
        head = ["call", child, replies, seconds]
        if self.courier.is_needed():
            answer = self.courier.submit(Sandbox._ask, head, [b"".join(frames)], replies, seconds)
            meanwhile()
            return answer()
        self._send(head, frames)
        try:
            meanwhile()
        finally:
            exchange = self._answer(replies, seconds)
        return exchange

    def begin(self, child: int, frames: Sequence[Buffer], replies: int, seconds: float) -> Callable[[], ExchangeResult]:
        """The same, but other children can be spoken to until the result is asked for."""
        self.wait_until_ready()
        self.courier.call(Sandbox._send, ["begin", child, replies, seconds], [b"".join(frames)])
        return lambda: self.courier.call(Sandbox._ask, ["collect", child], [], replies, seconds)

    def _ask(self, head: list[Any], body: Sequence[Buffer], replies: int, seconds: float) -> ExchangeResult:
        self._send(head, body)
        return self._answer(replies, seconds)

    def _answer(self, replies: int, seconds: float) -> ExchangeResult:
        match self._receive(_SILENCE_FACTOR * max(seconds, 1) * replies):
            case [str(ending), int(status), int(answered), float(used)], body if ending in tuple(Ending):
                if ending == Ending.FAULT:
                    raise self._fault("the host killed its process, or left it no processor time")
                if ending == Ending.VOLUME_FULL:
                    raise self._fault("TMPDIR has less free space than the lab's scratch_mib, and the file needed it")
                if body is None:
                    ending, answered, body = Ending.OVERSIZED, 0, b""
                self.hit_limit |= ending != Ending.DONE
                self.seconds += used
                return ExchangeResult(Ending(ending), status, answered, used, body)
        raise self._fault("its answer made no sense")

    def stop(self, child: int) -> None:
        self.courier.call(Sandbox._send, ["stop", child])

    def finish(self) -> None:
        """End every child of the current file, and prepare for the next."""
        self._send(["finish"])

    def close(self) -> None:
        self.transport.close()

    def _send(self, head: list[Any], body: Sequence[Buffer] = ()) -> None:
        if self.fault:
            raise GraderFault(self.fault)
        try:
            self.transport.write(command(head, body))
        except (OSError, EOFError) as error:
            raise self._fault(f"it stopped listening ({error})") from error

    def _receive(self, seconds: float) -> tuple[Any, Buffer | None]:
        try:
            head, size = read_head(lambda count: self.transport.read(count, seconds))
            if size > 2 * self.reply_bytes:
                raise WireError("it is too large")
            body = self._read_body(size, seconds)
        except (OSError, EOFError, WireError, ValueError) as error:
            raise self._fault(f"its answer did not arrive whole ({str(error) or 'the connection closed'})") from error
        match head:
            case ["error", str(reason)]:
                raise self._fault(reason.rstrip("."))
        return head, body

    def _read_body(self, size: int, seconds: float) -> Buffer | None:
        """None if earlier replies have filled the judge's memory. The body is then skipped, so the next can be read."""
        try:
            return self.transport.read(size, seconds)
        except MemoryError:
            for start in range(0, size, _DISCARD_BYTES):
                self.transport.read(min(_DISCARD_BYTES, size - start), seconds)
            return None

    def _fault(self, reason: str) -> GraderFault:
        self.fault = f"The sandbox failed: {reason}."
        return GraderFault(self.fault)
