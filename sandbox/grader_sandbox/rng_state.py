"""A test's random generators and floating-point settings, which a function would share with it in one process."""

import random
import sys
from typing import Any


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
