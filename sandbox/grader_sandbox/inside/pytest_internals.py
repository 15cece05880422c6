"""Every use of a private name of pytest's in the sandbox. The judge has a file of the same name."""

from collections.abc import Iterator
from typing import Any

import pytest


def end_fixtures(session: pytest.Session, following: pytest.Item | None) -> None:
    """End the fixtures that `following` does not share."""
    session._setupstate.teardown_exact(following)


def collection_error(report: pytest.CollectReport) -> BaseException | None:
    """Only while the hook that makes the report is running."""
    call = vars(report).get("call")
    return call.excinfo.value if call and call.excinfo else None


def hook_functions(config: pytest.Config) -> Iterator[tuple[str, Any]]:
    for name, caller in vars(config.pluginmanager.hook).items():
        yield from ((name, implementation.function) for implementation in caller.get_hookimpls())


def function_of(item: pytest.Item) -> object:
    """What running the item will call, if that is settled yet."""
    return vars(item).get("runtest") or vars(item).get("_obj")
