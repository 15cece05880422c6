"""From what a browser posts to the course's input models, and back again when they refuse it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Form:
    """A form as a template draws it: fresh, or with what was typed into it and what was wrong with that."""

    action: str
    typed: Mapping[str, str] | None = None
    problems: Mapping[str, str] = field(default_factory=dict)

    @property
    def refused(self) -> bool:
        return self.typed is not None

    def value(self, name: str, saved: object = None) -> str:
        if self.typed is not None:
            return self.typed.get(name, "")
        return "" if saved is None else str(saved)


def read_form(model: type[Model], typed: Mapping[str, str], given: Mapping[str, Any]) -> Model:
    """A blank field is null where the model takes null, and otherwise goes back to its default."""
    values: dict[str, Any] = {}
    for name, spec in model.model_fields.items():
        if typed.get(name, "").strip():
            values[name] = typed[name]
        elif name in typed and type(None) in getattr(spec.annotation, "__args__", ()):
            values[name] = None
        elif name in typed and not spec.is_required():
            values[name] = spec.get_default(call_default_factory=True)
    return model.model_validate(values | dict(given))


def problems_of(error: ValidationError) -> dict[str, str]:
    """A sentence for each field that is wrong, by the field's name."""
    problems = {}
    for each in error.errors():
        said = each["msg"].removeprefix("Value error, ").split(", unable to parse")[0]
        for jargon in ("Input", "String", "Value"):
            said = said.replace(f"{jargon} should", "This should")
        if each["type"] == "missing":
            said = "Fill this in"
        elif each["type"] == "string_pattern_mismatch":
            said = "Use only letters, digits, hyphens and underscores"
        problems[".".join(map(str, each["loc"]))] = f"{said[0].upper()}{said[1:]}."
    return problems
