"""Describes what ended a test, as plain data."""

import re
import traceback
import unittest
from collections.abc import Iterator
from types import ModuleType
from typing import TypeGuard

import pytest

from grader_sandbox.inside.messages import Error
from grader_sandbox.inside.students_code import NotDefined, StudentsCode

GIVING_UP = (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception, unittest.SkipTest)

_MAX_CHARACTERS = 3000
_MAX_CAUSES = 20
# These differ from run to run, or are advice on pytest's command line.
_NOISE = re.compile(r" at 0x[0-9a-f]+|^ *Use -v .*", re.MULTILINE)
_TIME_OUT = re.compile(r"^\w*timed?out|^Failed: Timeout ", re.IGNORECASE)


def causes(error: BaseException) -> Iterator[BaseException]:
    """It, and the errors that led to it or that it groups."""
    found = [error]
    for one in found:
        yield one
        parts = one.exceptions if isinstance(one, BaseExceptionGroup) else ()
        if len(found) < _MAX_CAUSES:
            found += filter(None, [*parts, one.__cause__ or one.__context__])


def describe(error: BaseException, code: StudentsCode) -> Error:
    # hypothesis groups the failures of one test, and pytest wraps those of an import.
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
        error = error.__cause__
    if isinstance(error, NotDefined):
        return missing(*error.args)
    if isinstance(error, AttributeError) and _is_students_module(error.obj, code) and not code.raised(error):
        return missing(error.obj.__name__, str(error.name))
    text = _text(error, code.folder)
    frames = code.frames(error)
    described = Error("exception", text, next(k.__name__ for k in type(error).__mro__ if k.__module__ == "builtins"))
    if frames:
        described.line, described.names = frames[-1][1], [frames[0][0].co_qualname.partition(".")[0]]
    if isinstance(error, SyntaxError):
        described.line = code.line_of_syntax_error(error) or described.line
    if isinstance(error, GIVING_UP):
        described.kind = "skip"
    elif _TIME_OUT.search(text):
        described.kind = "time"
    elif isinstance(error, AssertionError | pytest.fail.Exception) and not frames:
        described.kind, described.text = (
            "assertion",
            text.removeprefix("AssertionError: ").removeprefix("Failed: ").strip(),
        )
    return described


def missing(module: str, name: str) -> Error:
    return Error("missing", name, names=[module])


def _is_students_module(value: object, code: StudentsCode) -> TypeGuard[ModuleType]:
    file = str(vars(value).get("__file__")) if isinstance(value, ModuleType) else ""
    return file.startswith(f"{code.folder}/") and file not in code.suite


def _text(error: BaseException, folder: str) -> str:
    text = "".join(traceback.format_exception_only(error))[: 10 * _MAX_CHARACTERS]
    text = text.removeprefix(f"{type(error).__module__}.").replace(f"{folder}/", "")
    return _NOISE.sub("", text).strip()[:_MAX_CHARACTERS].encode(errors="replace").decode()
