"""Stands in for `grader.lab`, which is not in the sandbox. Marks are the judge's business, so here they do nothing."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import pytest


def install() -> None:
    package = sys.modules["grader"] = ModuleType("grader")
    lab = sys.modules["grader.lab"] = vars(package)["lab"] = ModuleType("grader.lab")
    vars(lab).update(dict.fromkeys(("points", "hint", "requires", "ranked", "Tolerance"), _no_mark))
    vars(lab).update(public=_unchanged, fail=_fail, __getattr__=_outside_only)


def _unchanged(test: object) -> object:
    return test


def _no_mark(*_: object, **__: object) -> pytest.MarkDecorator:
    return pytest.mark.grader


def _fail(message: str, *_: object, **__: object) -> NoReturn:
    pytest.fail(message)


def _outside_only(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)

    def refuse(*_: object, **__: object) -> NoReturn:
        raise RuntimeError(f"{name} works only in a check that is not under `inside`")

    return refuse
