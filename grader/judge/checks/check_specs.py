"""What a lab's checks are, and what each is worth. It always comes from collecting them against the reference."""

import inspect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, get_args

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from grader.errors import Refused
from grader.judge.checks.keys import keys_by_id
from grader.judge.labs import Lab
from grader.judge.report import CheckResult, Outcome, Report, Section, Visibility

MARKS = ("points", "public", "hint", "requires")


@dataclass(frozen=True)
class CheckSpec:
    id: str
    key: str
    section: str
    title: str
    points: Fraction
    secret: bool
    hint: str
    requires: tuple["CheckSpec", ...]
    visibility: Visibility

    def result(self, outcome: Outcome, feedback: str = "", **more: Any) -> CheckResult:
        worth = float(self.points)
        scores = (str(self.points), worth * (outcome is Outcome.PASSED), worth)
        more |= {"visibility": self.visibility, "key": self.key, "requires": tuple(c.key for c in self.requires)}
        return CheckResult(self.id, self.title, outcome, *scores, feedback, **more)


def by_id(items: Sequence[pytest.Item]) -> dict[str, pytest.Function]:
    """The cases of a parametrised check are numbered, since their own names would give their inputs away."""
    functions = [item for item in items if isinstance(item, pytest.Function)]
    stems = {item.path: _section(item.path) for item in functions}
    cases: Counter[str] = Counter()
    found = {}
    for item in functions:
        section = stems[item.path]
        if list(stems.values()).count(section) > 1:
            section = item.nodeid.partition("::")[0].removesuffix(".py")
        classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
        name = ".".join([section, *classes, item.originalname.removeprefix("test_")])
        cases[name] += 1
        found[f"{name}[{cases[name]}]" if hasattr(item, "callspec") or cases[name] > 1 else name] = item
    return found


def check_specs(lab: Lab, items: Sequence[pytest.Item]) -> list[CheckSpec]:
    wanted = {id: item for id, item in by_id(items).items() if not _switched_off(item)}
    if not wanted:
        raise Refused("No check was collected. Checks go in checks/, or in files named test_*.py.")
    cases = Counter(id.partition("[")[0] for id in wanted)
    keys = keys_by_id(wanted, lab.path)
    checks: list[CheckSpec] = []
    for id, item in wanted.items():
        checks.append(_check(lab, id, keys[id], item, cases[id.partition("[")[0]], checks))
    total = sum(check.points for check in checks)
    if not total:
        raise Refused("The checks are worth no points.")
    scale = Fraction(str(lab.manifest.points)) / total if lab.manifest.points else 1
    order = list(dict.fromkeys([*lab.manifest.sections, *(check.section for check in checks)]))
    checks.sort(key=lambda check: order.index(check.section))
    return [replace(check, points=check.points * scale) for check in checks]


def assemble(lab: Lab, checks: Sequence[CheckSpec], results: dict[str, CheckResult], **fields: Any) -> Report:
    """A check with no result was not run, and still counts towards the maximum."""
    sections: dict[str, list[CheckResult]] = {}
    for check in checks:
        sections.setdefault(check.section, []).append(results.get(check.id) or check.result(Outcome.NOT_RUN))
    titles = lab.manifest.sections
    listed = [Section(id, titles.get(id) or _sentence(id), members) for id, members in sections.items()]
    return Report(lab.id, sections=listed, **fields).scored()


def _check(lab: Lab, id: str, key: str, item: pytest.Function, cases: int, earlier: list[CheckSpec]) -> CheckSpec:
    function = item.obj
    if "set_score" in inspect.signature(function).parameters:
        raise Refused(f"{id} uses @partial_credit. A check passes or fails whole, so split it into weighted checks.")
    visibility = getattr(function, "__visibility__", None)
    if visibility not in (None, *get_args(Visibility)):
        raise Refused(f"{id} has the unknown visibility {visibility!r}.")
    worth = Fraction(str(_marked(item, "points", getattr(function, "__weight__", 1))))
    if worth < 0:
        raise Refused(f"{id} is worth a negative number of points.")
    drawn = not {"rng", "shared_rng"}.isdisjoint(item.fixturenames) and "lab_folder" not in item.fixturenames
    public = drawn or lab.manifest.public or visibility == "visible" or item.get_closest_marker("public") is not None
    secret = not public or visibility not in (None, "visible")
    title = (inspect.getdoc(function) or "").partition("\n")[0] or _sentence(item.originalname.removeprefix("test"))
    if cases > 1:
        title += f" (case {id.partition('[')[2].rstrip(']')})"
    requires = []
    for mark in item.iter_markers("requires"):
        stem = f"{id.partition('[')[0].rpartition('.')[0]}.{mark.args[0].removeprefix('test_')}"
        needed = [c for c in earlier if c.id.partition("[")[0] == stem and (secret or not c.secret)]
        if not needed:
            raise Refused(f"{id} requires {mark.args[0]}, which must come before it and be no more secret than it.")
        requires += needed
    hint = _marked(item, "hint", "")
    return CheckSpec(
        id, key, _section(item.path), title, worth / cases, secret, hint, tuple(requires), visibility or "visible"
    )


def _marked(item: pytest.Item, name: str, default: Any) -> Any:
    mark = item.get_closest_marker(name)
    return mark.args[0] if mark else default


def _switched_off(item: pytest.Function) -> bool:
    """Nobody can pass a check that the lab itself skips, or expects to fail."""
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    by_unittest = any(getattr(owner, flag, False) for owner in (item.obj, item.cls) for flag in flags)
    return by_unittest or bool(evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def _section(path: Path) -> str:
    return path.stem.removeprefix("test_").removesuffix("_test")


def _sentence(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]
