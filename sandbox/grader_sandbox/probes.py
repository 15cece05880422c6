"""Rebuilds a probe: a function of the lab's that drives a module. The reference gets it this way too."""

import __future__

import builtins
import functools
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from grader_sandbox import wire
from grader_sandbox.values import CannotCross


class Definition(NamedTuple):
    """One function or class. In a probe's list of them, each follows those that it needs, and the probe is last."""

    name: str
    source: str
    names: bytes  # A message with the value of each name that it takes from outside itself.


def bound(definitions: list[Definition], module: ModuleType) -> Callable[..., Any]:
    """It is built anew for each call, so it keeps nothing from one to the next."""

    def probe(*args: Any, **kwargs: Any) -> Any:
        try:
            function = _built([Definition(*one) for one in definitions], module)
        except Exception as error:
            raise CannotCross(f"The probe cannot be set up: {error}") from None
        return function(module, *args, **kwargs)

    return probe


def _built(definitions: list[Definition], beside: ModuleType) -> Any:
    made: dict[int, Any] = {}
    in_circle: set[int] = set()
    # Beside the reference, an import within the probe must find the reference's modules.
    known = vars(beside).get("__builtins__", vars(builtins))

    def names_of(number: int) -> Any:
        def resolve(reference: list[Any]) -> Any:
            match reference:
                case ["definition", other]:
                    if other not in made:
                        in_circle.add(number)
                    return made.get(other)
                case ["import", module, *attributes]:
                    return functools.reduce(getattr, attributes, known["__import__"](module, fromlist=["__name__"]))

        return wire.decode(definitions[number].names, resolve)

    namespaces = []
    for number, definition in enumerate(definitions):
        namespaces.append({"__name__": __name__, "__builtins__": known, **names_of(number)})
        exec(_compiled(definition.source), namespaces[number])
        made[number] = namespaces[number][definition.name]
    for number in sorted(in_circle):
        namespaces[number].update(names_of(number))
    return made[len(definitions) - 1]


@functools.lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    code: CodeType = compile(source, "<probe>", "exec", __future__.annotations.compiler_flag)
    return code
