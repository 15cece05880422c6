"""The names that a lab's checks and `mistakes.py` import."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

import pytest

from grader.judge.checks.assertions import (
    assert_agree,
    assert_close,
    assert_gradient,
    assert_matches,
    assert_pure,
    assert_refuses,
    assert_repeats,
    draw,
    fail,
    fresh,
    numbers,
    run_both,
    start_both,
)
from grader.judge.checks.credit import credit, metric, score_held_out
from grader.judge.checks.probes import probe
from grader.judge.comparison.compare import Tolerance
from grader.judge.mistakes import Mistake
from grader.judge.tally import metric_name

__all__ = [
    "Mistake",
    "Tolerance",
    "assert_agree",
    "assert_close",
    "assert_gradient",
    "assert_matches",
    "assert_pure",
    "assert_refuses",
    "assert_repeats",
    "credit",
    "draw",
    "fail",
    "fresh",
    "hint",
    "metric",
    "numbers",
    "points",
    "probe",
    "public",
    "ranked",
    "requires",
    "run_both",
    "score_held_out",
    "start_both",
]


def points(worth: float | Fraction) -> pytest.MarkDecorator:
    """What the check is worth. The cases of a parametrised check share it."""
    return pytest.mark.points(worth)


def public(check: Any) -> Any:
    """Give full feedback although the check's inputs are the same for every file."""
    return pytest.mark.public(check)


def hint(text: str) -> pytest.MarkDecorator:
    """Advice for a failure that has no diagnosis. It is all that a secret check shows."""
    return pytest.mark.hint(text)


def ranked(name: str, order: Literal["asc", "desc"] = "desc", *, private: bool = True) -> pytest.MarkDecorator:
    """Put the check's metric of this name on the leaderboard. Its `private` value decides the final ranking."""
    if order not in ("asc", "desc"):
        raise ValueError('The order is "desc", for the highest value first, or "asc"')
    return pytest.mark.ranked(metric_name(name), order, bool(private))


def requires(check: Callable[..., None]) -> pytest.MarkDecorator:
    """Run only if an earlier check of the same file has passed, so that one cause gives one message."""
    return pytest.mark.requires(check.__name__)
