"""Which tests `inside` in lab.toml names, and how the sandbox's pytest finds each again."""

import difflib
import fnmatch
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pytest

from grader.errors import Refused
from grader.judge.checks.credit import wrapped_by
from grader.judge.checks.pytest_internals import must_fail
from grader.judge.labs import Lab


@dataclass(frozen=True)
class InsideTest:
    nodeid: str
    case: int  # Among the cases of its function, from 0.
    position: int  # In the order in which pytest runs them.
    must_fail: bool  # It is a strict xfail.
    partial_credit: float | None  # The weight in that decorator. No other test's child is believed about a score.

    @property
    def file(self) -> str:
        return self.nodeid.partition("::")[0]


def inside_tests(lab: Lab, items: Mapping[str, pytest.Function]) -> dict[str, InsideTest]:
    """`items` and the result are by check id."""
    chosen = _chosen(lab.manifest.inside, items)
    cases: Counter[str] = Counter()
    tests = {}
    for position, (id, item) in enumerate(items.items()):
        function = id.partition("[")[0]
        if id in chosen:
            tests[id] = InsideTest(item.nodeid, cases[function], position, must_fail(item), _partial_credit(item))
        cases[function] += 1
    return tests


def _partial_credit(item: pytest.Function) -> float | None:
    return float(item.function.__weight__) if wrapped_by(item.function) == "partial_credit" else None


def _chosen(patterns: bool | tuple[str, ...], items: Mapping[str, pytest.Function]) -> set[str]:
    if isinstance(patterns, bool):
        return set(items) if patterns else set()
    names = {id: _names(id, item) for id, item in items.items()}
    chosen = set()
    for pattern in patterns:
        # Brackets stand for themselves, as in the id of a case.
        glob = pattern.replace("[", "[[]").removeprefix("./").rstrip("/")
        matching = {id for id in items if fnmatch.filter(names[id], glob)}
        if not matching:
            nearest = difflib.get_close_matches(pattern, sorted(set().union(*names.values())), 1, cutoff=0)
            raise Refused(f"inside lists {pattern!r}, which matches no test. The nearest name is {nearest[0]!r}.")
        chosen |= matching
    return chosen


def _names(id: str, item: pytest.Function) -> set[str]:
    """Its check id, and its node id or any run of that id's parts: folders, file, classes, function and case."""
    whole = item.nodeid.removesuffix(item.name) + item.originalname
    bounds = list(re.finditer("/|::", whole))
    starts, ends = [0, *(one.end() for one in bounds)], [*(one.start() for one in bounds), len(whole), None]
    runs = {item.nodeid[start:end] for start in starts for end in ends}
    return {id, id.partition("[")[0], *runs} - {""}
