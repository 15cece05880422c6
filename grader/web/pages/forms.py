"""From what a browser posts to the course's input models, and back again when they refuse it."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from jinja2 import Undefined
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from grader.course.errors import Conflict

Model = TypeVar("Model", bound=BaseModel)

REVISION_FIELD = "form_revision"

_NOT_SAVED = Undefined()  # The same as an argument that a template leaves out.
_STALE = "Nothing was saved: this was changed after you opened the page. Check what is marked below, and save again."
_GONE = "Nothing was done: that is no longer possible, after a change since you opened the page. Here it is as of now."


class Form:
    """A form as a template draws it: fresh, or with what was typed into it and what was wrong with that.

    A template gives each field's saved value to `value`, and the form carries those values as its revision. When it
    comes back, its revision tells the user's changes from those that others have saved since.
    """

    def __init__(
        self, action: str, typed: Mapping[str, str] | None = None, problems: Mapping[str, str] | None = None
    ) -> None:
        self.action = action
        self.refused = typed is not None
        self.problems = problems or {}
        self.saved: dict[str, str] = {}
        self.conflicts: dict[str, str] = {}  # Each holds the value that is saved now.
        self._typed = typed or {}
        self._shown = _read_revision(self._typed.get(REVISION_FIELD, "{}"))
        self._premise_changed = False

    @property
    def revision(self) -> str:
        """A list for each field, since a script that saves while the user types may add the texts that it has sent."""
        return json.dumps({name: [text] for name, text in self.saved.items()}, ensure_ascii=False)

    def value(self, name: str, saved: object = _NOT_SAVED) -> str:
        """What the field holds. Leave `saved` out for a field that edits nothing stored, such as a reason."""
        if isinstance(saved, Undefined):
            return self._typed.get(name, "")
        self.saved[name] = now = "" if saved is None else _tidy(str(saved))
        if name not in self._typed or (self._is_untouched(name) and not self._premise_changed):
            return now
        if self._has_changed(name) and now != _tidy(self._typed[name]):
            self.conflicts[name] = now
        return self._typed[name]

    def relies_on(self, name: str, saved: object) -> bool:
        """Notes a saved value that the whole form rests on, and says whether it has changed. Call it before `value`."""
        self.saved[name] = str(saved)
        self._premise_changed |= self._has_changed(name)
        return self._has_changed(name)

    def require_no_conflict(self) -> None:
        if self._shown and not self.saved:  # Its page no longer has this form.
            raise Conflict(_GONE, "stale_form")
        if self.conflicts or self._premise_changed:
            raise Conflict(_STALE, "stale_form")

    def merged(self) -> dict[str, str]:
        """The user's changes on top of what is saved now."""
        changed = {name: text for name, text in self._typed.items() if not self._is_untouched(name)}
        return self.saved | changed

    def _is_untouched(self, name: str) -> bool:
        return self._shown.get(name) == [_tidy(self._typed[name])]

    def _has_changed(self, name: str) -> bool:
        return name in self._shown and _tidy(self.saved[name]) not in self._shown[name]


def _read_revision(text: str) -> dict[str, list[str]]:
    try:
        revision = msgspec.json.decode(text, type=dict[str, list[str]])
    except msgspec.DecodeError:
        raise HTTPException(400, "That form is damaged, so nothing was saved. Open its page again.") from None
    return {name: [_tidy(shown) for shown in texts] for name, texts in revision.items()}


def _tidy(text: str) -> str:
    """Browsers change line endings, and we store no space around a text."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def texts_of(posted: FormData) -> dict[str, str]:
    return {name: value.replace("\r\n", "\n") for name, value in posted.items() if isinstance(value, str)}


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
