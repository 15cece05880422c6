"""How a probe is called where one of the student's functions would be."""

from typing import Any, Self

from grader.isolation.remote.handles import Reference
from grader.isolation.remote.lab_modules import Member, located
from grader_sandbox.probes import Definition


class ProbeName(Member):
    """A probe's name, which carries the probe. So it goes wherever a function's name does, as far as feedback."""

    definitions: list[Definition]
    parameters: dict[str, Any]  # Those after the module, each with its default.
    note: str  # What it does, for the student, who cannot read it.

    def __new__(cls, name: str, definitions: list[Definition], parameters: dict[str, Any], note: str) -> Self:
        made = super().__new__(cls, name)
        made.definitions, made.parameters, made.note = definitions, parameters, note
        return made


def function_reference(name: str) -> Reference:
    if isinstance(name, ProbeName):
        return Reference(["probe", name.module, [list(definition) for definition in name.definitions]])
    return Reference(["function", *located(name)])
