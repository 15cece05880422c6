"""Passes frames between the judge and the children, and holds each child to its limits. It decodes none of them."""

import itertools
import select
import time
from collections import Counter
from pathlib import Path

from grader_sandbox.config import Config, Guard
from grader_sandbox.exchange import FROM_JUDGE, TICK_SECONDS, Exchange
from grader_sandbox.frames import Ending, read_exactly, read_head, write_all
from grader_sandbox.template import Template
from grader_sandbox.watched import Watched

TO_JUDGE = 1

_MAX_SPARES = 4


class Supervisor:
    def __init__(
        self, config: Config, template: Template, inside_template: Template | None, scratch_root: Path
    ) -> None:
        self._config, self._template, self._inside_template = config, template, inside_template
        self._folders = (scratch_root / str(number) for number in itertools.count())
        self._children: dict[int, Watched] = {}
        self._exchanges: dict[int, Exchange] = {}  # By child, until the judge has collected them.
        self._spares: dict[Template, list[Watched]] = {one: [] for one in (template, inside_template) if one}
        self._taken: Counter[Template] = Counter()  # By the current file.
        self._inspected = time.monotonic()

    def serve(self) -> None:
        try:
            self._prepare()
            while True:
                self._await_command()
                match read_head(lambda size: read_exactly(FROM_JUDGE, size)):
                    case ["call", number, replies, seconds], size:
                        self._begin(number, size, replies, seconds)
                        self._collect(number)
                    case ["begin", number, replies, seconds], size:
                        self._begin(number, size, replies, seconds).detach()
                    case ["inside", number], _ if self._inside_template:
                        self._take(number, self._inside_template)
                    case ["collect", number], _:
                        self._collect(number)
                    case ["stop", number], _:
                        self._end(number)
                    case ["finish"], _:
                        self._end(*self._children)
                        self._prepare()
                    case head, _:
                        raise ValueError(f"unknown command {head!r}")
        finally:
            self._end(*self._children)
            for spare in itertools.chain(*self._spares.values()):
                spare.end(Ending.DONE)

    def _prepare(self) -> None:
        """Fork children in advance, until as many are waiting as the last file took."""
        for template, spares in self._spares.items():
            while len(spares) < min(max(self._taken[template], 1), _MAX_SPARES):
                spares.append(self._fork(template))
        self._taken.clear()

    def _fork(self, template: Template) -> Watched:
        return Watched(template, self._config, next(self._folders))

    def _take(self, number: int, template: Template) -> None:
        spares = self._spares[template]
        self._taken[template] += 1
        self._children[number] = spares.pop(0) if spares else self._fork(template)
        self._children[number].confirm_locked()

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
            self._take(number, self._template)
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
