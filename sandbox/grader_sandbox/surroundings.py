"""What a test sets up around a call, and would reach the function if they shared a process."""

import inspect
import random
import sys
import warnings
from collections.abc import Callable
from typing import Any, TextIO

_MAX_WARNINGS = 10


def adopt(settings: dict[str, Any]) -> None:
    """Take on the test's seeding of the shared generators, and its handling of floating-point errors."""
    if "random" in settings:
        random.setstate(settings["random"])
    if numpy := sys.modules.get("numpy"):
        if "numpy.random" in settings:
            numpy.random.set_state(settings["numpy.random"])
        if "errors" in settings:
            numpy.seterr(**settings["errors"])


def generator(kind: str, state: Any) -> Any:
    """A copy of one of the test's own generators."""
    if kind == "Random":
        made = random.Random()
        made.setstate(state)
        return made
    import numpy

    bits = getattr(numpy.random, state["bit_generator"])()
    if kind == "Generator":
        bits.state = state
        return numpy.random.Generator(bits)
    legacy = numpy.random.RandomState(bits)
    legacy.set_state(state)
    return legacy


def signature(function: Callable[..., Any]) -> list[list[Any]]:
    """Each parameter's name and kind, and its default if it has one."""
    return [
        [one.name, int(one.kind), *([] if one.default is one.empty else [one.default])]
        for one in inspect.signature(function).parameters.values()
    ]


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
