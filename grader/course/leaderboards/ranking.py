"""Chooses each team's upload, and puts the teams in order. Nothing here does any I/O."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from grader.judge.report import Column


class Measured(NamedTuple):
    """One upload's values in one column."""

    received_at: datetime
    submission_id: int
    value: float
    private_value: float | None


def best_upload(column: Column, uploads: Iterable[Measured]) -> Measured | None:
    """The first with the best public value. Choosing by the private one would reward trying many files."""
    return min(uploads, key=lambda one: (_cost(column, one.value), one.received_at, one.submission_id), default=None)


def rank(column: Column, uploads: Sequence[Measured], *, final: bool) -> list[tuple[int | None, int]]:
    """Each rank with its index in `uploads`, best first. Equal values share a rank, and the earlier upload leads.

    An upload that lacks the deciding value comes last, with no rank.
    """
    by_private = final and column.private
    costs = [_cost(column, one.private_value if by_private else one.value) for one in uploads]
    order = sorted(range(len(uploads)), key=lambda n: (costs[n], uploads[n].received_at, uploads[n].submission_id))
    first_place: dict[float, int] = {}
    ranks = [first_place.setdefault(costs[n], place) for place, n in enumerate(order, 1)]
    return [(None if costs[n] == _NO_VALUE else place, n) for place, n in zip(ranks, order, strict=True)]


_NO_VALUE = float("inf")


def _cost(column: Column, value: float | None) -> float:
    return _NO_VALUE if value is None else value if column.order == "asc" else -value
