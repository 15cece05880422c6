"""A test's random generators and floating-point settings, which a function would share with it in one process."""

import random
import sys
from typing import Any

from grader_sandbox.datatypes import registry


def seed_all(seed: int) -> None:
    random.seed(seed)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed % 2**32)
    if tensors := registry.loaded("torch"):
        tensors.seed(seed)


def adopt(settings: dict[str, Any]) -> None:
    """Take on the test's seeding of the shared generators, and its handling of floating-point errors."""
    if "random" in settings:
        random.setstate(settings["random"])
    if numpy := sys.modules.get("numpy"):
        if "numpy.random" in settings:
            numpy.random.set_state(settings["numpy.random"])
        if "errors" in settings:
            numpy.seterr(**settings["errors"])
    if tensors := registry.loaded("torch"):
        if "torch" in settings:
            tensors.with_state(settings["torch"])
        if "torch modes" in settings:
            tensors.set_modes(*settings["torch modes"])


def generator(kind: str, state: Any) -> Any:
    """A copy of one of the test's own generators."""
    if kind == "Random":
        made = random.Random()
        made.setstate(state)
        return made
    if kind == "torch":
        return registry.loaded("torch").with_state(state, sys.modules["torch"].Generator())
    import numpy

    bits = getattr(numpy.random, state["bit_generator"])()
    if kind == "Generator":
        bits.state = state
        return numpy.random.Generator(bits)
    legacy = numpy.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
