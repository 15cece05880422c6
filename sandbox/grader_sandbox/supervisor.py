"""Passes frames between the judge and the children, and holds each child to its limits. It decodes none of them."""

import itertools
import select
import time
from pathlib import Path

from grader_sandbox.config import Config, Guard
from grader_sandbox.exchange import FROM_JUDGE, TICK_SECONDS, Exchange
from grader_sandbox.frames import Ending, read_exactly, read_head, write_all
from grader_sandbox.template import Template
from grader_sandbox.watched import Watched

TO_JUDGE = 1

_MAX_SPARES = 4


class Supervisor:
    def __init__(self, config: Config, template: Template, scratch_root: Path) -> None:
        self._config, self._template = config, template
        self._folders = (scratch_root / str(number) for number in itertools.count())
        self._children: dict[int, Watched] = {}
        self._exchanges: dict[int, Exchange] = {}  # By child, until the judge has collected them.
        self._spares: list[Watched] = []
        self._taken = 0
        self._inspected = time.monotonic()

    def serve(self) -> None:
        try:
            self._prepare(1)
            while True:
                self._await_command()
                match read_head(lambda size: read_exactly(FROM_JUDGE, size)):
                    case ["call", number, replies, seconds], size:
                        self._begin(number, size, replies, seconds)
                        self._collect(number)
                    case ["begin", number, replies, seconds], size:
                        self._begin(number, size, replies, seconds).detach()
                    case ["collect", number], _:
                        self._collect(number)
                    case ["stop", number], _:
                        self._end(number)
                    case ["finish"], _:
                        self._end(*self._children)
                        self._prepare(min(max(self._taken, 1), _MAX_SPARES))
                    case head, _:
                        raise ValueError(f"unknown command {head!r}")
        finally:
            self._end(*self._children)
            for spare in self._spares:
                spare.end(Ending.DONE)

    def _prepare(self, count: int) -> None:
        """Fork children in advance, until `count` are waiting for a file."""
        self._taken = 0
        while len(self._spares) < count:
            self._spares.append(self._fork())

    def _fork(self) -> Watched:
        return Watched(self._template, self._config, next(self._folders))

    def _end(self, *numbers: int) -> None:
        for number in numbers:
            self._exchanges.pop(number, None)
            if child := self._children.pop(number, None):
                child.end(Ending.DONE)

    def _await_command(self) -> None:
        # Children need watching between commands too: their threads, and calls started by `begin`, keep running.
        while self._children:
            self._tick()
            if select.select([FROM_JUDGE], [], [], TICK_SECONDS)[0]:
                return

    def _tick(self, waited_for: Exchange | None = None) -> None:
        """Check each child against its limits, at most once in `TICK_SECONDS`."""
        elapsed = time.monotonic() - self._inspected
        if elapsed < TICK_SECONDS:
            return
        self._inspected += elapsed
        for number, child in self._children.items():
            exchange = self._exchanges.get(number)
            if exchange and exchange is not waited_for:
                exchange.catch_up()
            asleep = not child.ending and child.inspect()
            if exchange:
                exchange.enforce(min(elapsed, 2 * TICK_SECONDS) if asleep else 0)

    def _begin(self, number: int, size: int, replies: int, seconds: float) -> Exchange:
        if number not in self._children:
            self._taken += 1
            self._children[number] = self._spares.pop(0) if self._spares else self._fork()
            self._children[number].confirm_locked()
        timed = self._config.guards(Guard.TIME)
        self._exchanges[number] = Exchange(self._children[number], size, replies, seconds, timed)
        return self._exchanges[number]

    def _collect(self, number: int) -> None:
        exchange = self._exchanges[number]
        while exchange.running:
            exchange.advance()
            self._tick(exchange)
        self._children[number].check_volume()
        write_all(TO_JUDGE, self._exchanges.pop(number).answer())
