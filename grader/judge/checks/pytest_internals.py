"""Every use of a private name of pytest's. pyproject.toml pins its minor version: read this before raising the pin.

pytest means to run an item once, and the judge runs each again for every file.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import findpaths, parse_warning_filter
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from _pytest.unittest import TestCaseFunction

SETTINGS_FILES = tuple(findpaths.CONFIG_LOADERS_BY_NAME)


def settings_in(file: Path) -> dict[str, object]:
    """What one of the `SETTINGS_FILES` tells pytest."""
    return {name: setting.value for name, setting in (findpaths.load_config_dict_from_file(file) or {}).items()}


def warning_filter(text: str) -> tuple[Any, ...]:
    """The arguments for `warnings.filterwarnings` that a mark's text stands for."""
    return parse_warning_filter(text, escape=False)


def is_marked_to_skip_or_fail(item: pytest.Item) -> bool:
    return bool(evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def must_fail(item: pytest.Item) -> bool:
    """Whether a strict xfail applies."""
    expectation = None if evaluate_skip_marks(item) else evaluate_xfail_marks(item)
    return bool(expectation and expectation.strict)


@contextlib.contextmanager
def noticing_unittest_errors(item: pytest.Item, notice: Callable[[], None]) -> Iterator[None]:
    """Call `notice` as soon as a TestCase fails. pytest's hooks hear of that only after its tearDown."""
    if not isinstance(item, TestCaseFunction):
        yield
        return

    def add(error: Any) -> None:
        notice()
        TestCaseFunction._addexcinfo(item, error)

    vars(item)["_addexcinfo"] = add
    try:
        yield
    finally:
        del vars(item)["_addexcinfo"]


def end_fixtures(session: pytest.Session, following: pytest.Item | None) -> None:
    """End the fixtures that `following` does not share."""
    session._setupstate.teardown_exact(following)


def remember_failure(fixture: pytest.FixtureDef[Any], request: pytest.FixtureRequest, error: BaseException) -> None:
    """pytest remembers only an Exception, and cannot set the fixture up again after anything else."""
    fixture.cached_result = (None, getattr(request, "param", None), (error, error.__traceback__))


def forget_run(items: Sequence[pytest.Item], fixtures: Iterable[pytest.FixtureDef[Any]]) -> None:
    """Make items and fixtures as they were before they ran. pytest's teardown gives up at anything but an Exception."""
    for item in items[:1]:
        while item.session._setupstate.stack:
            with contextlib.suppress(BaseException):
                end_fixtures(item.session, None)
    for fixture in fixtures:
        fixture.cached_result = None
        fixture._finalizers.clear()
    for item in items:
        item._report_sections.clear()
        item.user_properties.clear()
        if isinstance(item, pytest.Function):
            vars(item).pop("_excinfo", None)
            if vars(item).pop("_instance", None) is not None:
                item._obj = None
