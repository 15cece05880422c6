"""Reads Otter's tests, from files or from a notebook's metadata. None of their code is run."""

import ast
import json
import re
import textwrap
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.errors import Refused
from grader.judge.notebook import read_cells
from grader_sandbox.otter import doctest_names, names_used

_IS_OTTERS = re.compile(r"^(OK_FORMAT *=|test *= *\{)", re.MULTILINE)
_CASE_PARAMETERS = ("name", "points", "hidden", "success_message", "failure_message")


@dataclass(frozen=True)
class Case:
    title: str
    points: Fraction | None
    hidden: bool
    hint: str
    doctest: str = ""
    function: ast.FunctionDef | None = None  # Of an exception-based case.

    @property
    def names(self) -> list[str]:
        """Those of the notebook's that it may use."""
        if self.function is None:
            return doctest_names(self.doctest)
        parameters = [one.arg for one in ast.walk(self.function.args) if isinstance(one, ast.arg)]
        texts = [one.value for one in ast.walk(self.function) if isinstance(one, ast.Constant)]
        return [*parameters, *(text for text in texts if "env" in names_used(self.function) and isinstance(text, str))]


@dataclass(frozen=True)
class Question:
    name: str  # As the notebook checks it.
    cases: list[Case]
    all_or_nothing: bool
    helpers: list[ast.stmt]  # The rest of an exception-based file.


def read_questions(notebook: Path) -> list[Question]:
    """Files in `tests/` go before the metadata, as in Otter. The notebook's order is kept."""
    text = notebook.read_text("utf-8-sig", "replace")
    tests = _in_metadata(text) if notebook.suffix == ".ipynb" else {}
    files = {file.stem: file.read_text("utf-8-sig", "replace") for file in sorted(notebook.parent.glob("tests/*.py"))}
    tests |= {name: source for name, source in files.items() if _IS_OTTERS.search(source)}
    checked = re.findall(r"\.check\(\\?[\"']([^\"'\\]+)", text)
    return [_question(name, tests[name]) for name in dict.fromkeys([*checked, *tests]) if name in tests]


def questions_in_metadata(notebook: str) -> list[Question]:
    return [_question(name, test) for name, test in _in_metadata(notebook).items()]


def _in_metadata(notebook: str) -> dict[str, Any]:
    read_cells(notebook)  # It says what is wrong with a damaged one.
    return dict(json.loads(notebook).get("metadata", {}).get("otter", {}).get("tests") or {})


def _question(name: str, test: Any) -> Question:
    try:
        return _in_source(name, test) if isinstance(test, str) else _in_ok_format(name, test)
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError, NameError) as error:
        raise Refused(f"Otter's test {name} cannot be read ({type(error).__name__}: {error}).") from None


def _in_source(name: str, source: str) -> Question:
    body = ast.parse(source).body
    assigned = {ast.unparse(node.targets[0]): node.value for node in body if isinstance(node, ast.Assign)}
    if "OK_FORMAT" not in assigned or _value(assigned["OK_FORMAT"]):
        return _in_ok_format(name, _value(assigned["test"]))
    cases: dict[str, Case] = {}  # Of two functions with one name, Otter sees only the later.
    helpers = []
    for node in body:
        if isinstance(node, ast.FunctionDef) and (settings := _case_settings(node)) is not None:
            cases[node.name] = replace(_case(settings, hidden=False), function=node)
        elif not (isinstance(node, ast.ImportFrom | ast.Import) and re.search(r"\botter\b", ast.unparse(node))):
            helpers.append(node)
    total, whole = (_value(assigned[key]) if key in assigned else None for key in ("points", "all_or_nothing"))
    return Question(name, _completed(name, list(cases.values()), total), bool(whole), helpers)


def _case_settings(function: ast.FunctionDef) -> dict[str, Any] | None:
    """It takes Otter's decorator off the function."""
    for call in function.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("test_case"):
            function.decorator_list.remove(call)
            positional = dict(zip(_CASE_PARAMETERS, map(_value, call.args), strict=False))
            return positional | {str(one.arg): _value(one.value) for one in call.keywords}
    return None


def _in_ok_format(name: str, test: dict[str, Any]) -> Question:
    (suite,) = test["suites"]
    if suite.get("type", "doctest") != "doctest" or suite.get("setup") or suite.get("teardown"):
        raise ValueError("Otter takes only doctests with no setup or teardown")
    cases = [replace(_case(one, hidden=True), doctest=textwrap.dedent(one["code"])) for one in suite["cases"]]
    for case in cases:
        doctest_names(case.doctest)  # Raises if it does not parse.
    return Question(name, _completed(name, cases, test.get("points")), bool(test.get("all_or_nothing")), [])


def _case(settings: dict[str, Any], *, hidden: bool) -> Case:
    """The two formats differ in whether a case is `hidden` by default."""
    points = None if settings.get("points") is None else _number(settings["points"])
    return Case(
        settings.get("name") or "", points, settings.get("hidden", hidden), settings.get("failure_message") or ""
    )


def _completed(name: str, cases: list[Case], total: Any) -> list[Case]:
    """With Otter's titles and points. Cases with no points share the rest of the total, or 1 if nothing has any."""
    if isinstance(total, list):
        pairs = zip(cases, total, strict=True)
        cases, total = [replace(case, points=None if one is None else _number(one)) for case, one in pairs], None
    given = sum(case.points or 0 for case in cases)
    rest = Fraction(not given) if total is None else _number(total) - given
    if rest < 0:
        raise ValueError("its cases have more points than it has")
    share = rest / max(1, sum(case.points is None for case in cases))
    return [
        replace(case, title=case.title or f"{name} - {number}", points=share if case.points is None else case.points)
        for number, case in enumerate(cases, 1)
    ]


def _number(value: float) -> Fraction:
    return Fraction(value).limit_denominator(10**6)


def _value(node: ast.expr) -> Any:
    """A constant, or arithmetic on constants."""
    if any(isinstance(part, ast.Call | ast.Attribute) for part in ast.walk(node)):
        raise ValueError(f"line {node.lineno} is not a plain value")
    return eval(compile(ast.Expression(node), "test", "eval"), {"__builtins__": {}})
