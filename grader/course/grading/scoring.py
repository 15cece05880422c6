"""What a run's passed checks are worth under an assignment's weights, without reading its report."""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from sqlalchemy.orm import Session

from grader.db.models import Assignment, AssignmentKind, LabVersion

# For written questions, and for a lab that states no total until its checks are first collected.
DEFAULT_POINTS = Fraction(100)


@dataclass(frozen=True)
class _Weights:
    total: Fraction
    total_units: int
    groups: tuple[tuple[int, int], ...]  # A worth in units, and the bits of the checks that have it.


@lru_cache(maxsize=1024)
def _weigh(points: tuple[str, ...]) -> _Weights:
    worths = [Fraction(each) for each in points]
    denominator = math.lcm(*(worth.denominator for worth in worths))
    groups: dict[int, int] = defaultdict(int)
    for bit, worth in enumerate(worths):
        groups[int(worth * denominator)] |= 1 << bit
    total = sum(worths, Fraction())
    return _Weights(total, int(total * denominator), tuple(groups.items()))


class Scoring:
    def __init__(self, session: Session, assignment: Assignment, pinned: LabVersion) -> None:
        self._session = session
        self._points = assignment.weights
        self._weights = {pinned.id: self._weights_of(pinned)}
        own = self._weights[pinned.id]
        is_lab = assignment.kind is AssignmentKind.LAB
        self.max_score = assignment.points or (is_lab and (own.total or pinned.points)) or DEFAULT_POINTS
        self.total_units = own.total_units or 1
        self.unit = self.max_score / self.total_units

    def units(self, version_id: int, passed: str) -> int | Fraction:
        """A run of another version earns the same share of today's maximum as it did of its own."""
        if version_id not in self._weights:
            self._weights[version_id] = self._weights_of(self._session.get_one(LabVersion, version_id))
        weights, bits, earned = self._weights[version_id], int(passed, 16), 0
        for worth, group in weights.groups:
            earned += worth * (bits & group).bit_count()
        if weights.total_units == self.total_units or not earned:
            return earned
        return Fraction(earned * self.total_units, weights.total_units)

    def _weights_of(self, version: LabVersion) -> _Weights:
        return _weigh(tuple(self._points.get(check["id"], check["points"]) for check in version.checks or []))


def outcomes(version: LabVersion, passed: str) -> dict[str, bool]:
    """Whether each check passed, by its id."""
    bits = int(passed, 16)
    return {check["id"]: bool(bits >> bit & 1) for bit, check in enumerate(version.checks or [])}
