"""Notices what a test sets up around its calls, so that the sandbox can be given the same."""

import contextlib
import functools
import random
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

_SHARED_GENERATORS: dict[ModuleType, Callable[[], Any]] = {random: random.getstate, np.random: np.random.get_state}
_USUAL_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}

_seedings = dict.fromkeys(_SHARED_GENERATORS, 0)


@contextlib.contextmanager
def noticing_seeds() -> Iterator[None]:
    """A generator's state cannot tell that it was seeded again with the same number, so the calls are counted."""

    def counted(module: ModuleType, seed: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        _seedings[module] += 1
        seed(*args, **kwargs)

    with contextlib.ExitStack() as stack:
        for module in _SHARED_GENERATORS:
            _seedings[module] = 0
            stack.callback(setattr, module, "seed", module.seed)
            vars(module)["seed"] = functools.partial(counted, module, module.seed)
        yield


class RngState:
    """What one child has been told. Nothing comes back: a file must not choose the test's random inputs."""

    def __init__(self) -> None:
        self._seedings = dict.fromkeys(_SHARED_GENERATORS, 0)
        self._errors: dict[str, Any] = _USUAL_ERRORS

    def news(self) -> dict[str, Any]:
        news = {m.__name__: state() for m, state in _SHARED_GENERATORS.items() if _seedings[m] != self._seedings[m]}
        errors = {kind: "warn" if how in ("call", "log") else how for kind, how in np.geterr().items()}
        if errors != self._errors:
            news["errors"] = errors
        self._seedings, self._errors = dict(_seedings), errors
        return news


def generator_state(value: Any) -> tuple[str, Any] | None:
    if type(value) is random.Random:
        return "Random", value.getstate()
    if type(value) is np.random.Generator:
        return "Generator", value.bit_generator.state
    if type(value) is np.random.RandomState:
        return "RandomState", value.get_state(legacy=False)
    return None
