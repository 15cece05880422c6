"""Shares and metrics: how a check gives them, and what it has earned once it has ended."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pytest

from grader.isolation.remote.proxies import plain
from grader.judge.comparison.compare import Misshapen, as_array, as_numbers
from grader.judge.comparison.evidence import CheckFailed
from grader.judge.context import GradingContext
from grader.judge.report import Column
from grader.judge.tally import Tally, as_number


def credit(share: float | Fraction, reason: str = "") -> None:
    """Give the running check this share of its points, from 0 to 1, unless it then fails. The last call holds."""
    tally = _tally()
    tally.set_share(share)
    tally.reason = str(reason)


def metric(name: str, value: float, *, private: bool = False) -> None:
    """Report a number beside the score. A private one is for staff, and for a leaderboard's final ranking."""
    _tally().set_metric(name, value, private=private)


def score_held_out(name: str, predictions: Any, labels: Any, score: Callable[[Any, Any], float]) -> float:
    """Report `score(labels, predictions)` for a public and a private half of the rows, and give only the public one.

    The predictions become a plain array first, so that no object of the student's is ever handed a label.
    """
    labels = np.asarray(as_array(labels))
    if labels.ndim == 0 or len(labels) < 2:
        raise ValueError("score_held_out needs the labels of at least two rows")
    predictions = _predicted(predictions, labels)
    # Unlike a Generator, RandomState gives the same order in every version of numpy.
    public, private = np.array_split(np.random.RandomState(0).permutation(len(labels)), 2)
    shown = score(labels[public], predictions[public])
    metric(name, shown)
    metric(name, score(labels[private], predictions[private]), private=True)
    return float(shown)


def _predicted(predictions: Any, labels: np.ndarray) -> np.ndarray:
    """Of the labels' own shape, since a column compared with a row would be broadcast."""
    if labels.dtype.kind in "biuf":
        try:
            return as_numbers(predictions, labels.shape, "predictions")
        except Misshapen as problem:
            raise CheckFailed([str(problem)]) from None
    texts = as_array(plain(predictions))
    texts = texts.tolist() if type(texts) is np.ndarray else texts
    if type(texts) in (list, tuple) and len(texts) == len(labels) and all(type(t) in (str, np.str_) for t in texts):
        return np.array(texts, dtype=object)
    raise CheckFailed([f"predictions: expected {len(labels)} strings"])


def _tally() -> Tally:
    context = GradingContext.current()
    if not context.check:
        raise RuntimeError("A share or a metric can only be given while a check runs")
    return context.tally


def column_of(item: pytest.Function) -> Column | None:
    """The leaderboard's column that the check fills, by `@ranked` or by gradescope-utils' `@leaderboard`."""
    if mark := item.get_closest_marker("ranked"):
        return Column(*mark.args)
    if name := getattr(item.obj, "__leaderboard_column__", None):
        return Column(str(name), "asc" if item.obj.__leaderboard_sort_order__ == "asc" else "desc", private=False)
    return None


def wrapped_by(function: object) -> str:
    """The class of the decorator that made this function, such as gradescope-utils' `partial_credit`."""
    name: str = getattr(getattr(function, "__code__", None), "co_qualname", "")
    return name.partition(".__call__.")[0]


def finish_tally(context: GradingContext, item: pytest.Function) -> None:
    """Once a check's body has ended, however it did. Raises if the check gave a value that cannot be used."""
    tally, left = context.tally, getattr(item.function, "__dict__", {})
    # gradescope-utils leaves these on the function, where the next case or the next file would find them.
    score, value = left.pop("__score__", None), left.pop("__leaderboard_value__", None)
    if score is not None:
        tally.set_share(score, float(left["__weight__"]))
        tally.survives_failure = True
    # Gradescope takes text too. Here that leaves the column empty, which `grader lab verify` refuses.
    if (number := as_number(value)) is not None:
        tally.set_metric(str(left["__leaderboard_column__"]), number)
    if tally.error:
        raise tally.error


def earned_share(tally: Tally, endings: Sequence[tuple[str, BaseException]], *, stopped: bool) -> Fraction | None:
    """None if the check simply passes or fails. `endings` are its errors, each with its stage."""
    if not (endings or stopped):
        return tally.share
    # gradescope-utils' runner has no result for a test that is skipped, or that fails only in subtests.
    skipped = any(isinstance(error, pytest.skip.Exception) for _, error in endings)
    in_subtests = bool(endings) and all(stage == "subtest" for stage, _ in endings)
    return tally.share if tally.survives_failure and not (skipped or in_subtests) else None


def shortfall(context: GradingContext, share: Fraction) -> CheckFailed:
    """The failure of a check that ran to its end and gave less than all. Its wrong results are diagnosed as usual."""
    wrong = [seen.call.function for seen in context.observations if seen.check == context.check and seen.failed]
    function = wrong[0] if wrong else context.session.last.function if context.session.last else ""
    # Rounded down, so that it never says 100%.
    said = f"This earns {int(share * 1000) / 10:g}% of the check's points."
    return CheckFailed([said, context.tally.reason] if context.tally.reason else [said], function)
