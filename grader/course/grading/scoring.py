"""What an evaluation's items are worth under an assignment's weights, without reading its report."""

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from sqlalchemy.orm import Session

from grader.db.models import Assignment, CheckSpec, LabVersion, Part, PartKind, Weight

# For written questions, and for a lab that states no total until its checks are first collected.
DEFAULT_POINTS = Fraction(100)

Share = int | Fraction  # Of an item's points, from 0 to 1.


def pack_shares(shares: Sequence[Share], held_back: Container[int] = ()) -> str:
    """In the order of the checks: a hexadecimal bit for each that counted in full, then `place:share` for the rest.

    The rest are partial shares, and the shares that checks `held_back` by a failed requirement earned on their merit.
    """
    whole = {place for place, share in enumerate(shares) if share == 1 and place not in held_back}
    rest = [f"{place}:{share}" for place, share in enumerate(shares) if share and place not in whole]
    return " ".join([f"{sum(1 << place for place in whole):x}", *rest])


def with_floors(packed: str, floors: Mapping[int, Fraction]) -> str:
    """With `place=share` for each least share that staff granted, in place of any before. What the run gave stays."""
    by_run = [each for each in packed.split() if "=" not in each]
    return " ".join([*by_run, *(f"{place}={share}" for place, share in sorted(floors.items()))])


def floors_of(packed: str) -> dict[int, Fraction]:
    pairs = (each.split("=") for each in packed.split() if "=" in each)
    return {int(place): Fraction(share) for place, share in pairs}


def weight_of(check: CheckSpec, weights: Sequence[Weight]) -> Weight | None:
    key = check.get("key")
    return next((w for w in weights if (w["key"] == key if key and w["key"] else w["id"] == check["id"])), None)


@dataclass(frozen=True, eq=False)
class _Scale:
    """One lab version's checks under one set of weights. Sets of checks are bits, and worths are whole units."""

    total: Fraction
    total_units: int
    units: tuple[int, ...]  # By place.
    groups: tuple[tuple[int, int], ...]  # A worth, and the checks that have it.
    requires: tuple[tuple[int, ...], ...]  # By place, the earlier places that must count in full.

    def counted(self, packed: str) -> list[Share]:
        """Each check's share, which is only its floor if one that it requires has not counted in full."""
        whole, *rest = packed.split()
        bits = int(whole, 16)
        shares: list[Share] = [bits >> place & 1 for place in range(len(self.units))]
        for place, floor in floors_of(packed).items():
            shares[place] = max(shares[place], floor)
        for at, share in (each.split(":") for each in rest if ":" in each):
            if all(shares[required] == 1 for required in self.requires[int(at)]):
                shares[int(at)] = max(1 if share == "1" else Fraction(share), shares[int(at)])
        return shares


@lru_cache(maxsize=1024)
def _scale(points: tuple[str, ...], requires: tuple[tuple[int, ...], ...]) -> _Scale:
    worths = [Fraction(each) for each in points]
    denominator = math.lcm(*(worth.denominator for worth in worths))
    units = tuple(int(worth * denominator) for worth in worths)
    groups: dict[int, int] = defaultdict(int)
    for place, worth in enumerate(units):
        groups[worth] |= 1 << place
    return _Scale(sum(worths, Fraction()), sum(units), units, tuple(groups.items()), requires)


def _scale_of(version: LabVersion, weights: Sequence[Weight]) -> _Scale:
    points, requires = [], []
    places: dict[str | None, int] = {}
    for place, check in enumerate(version.checks or []):
        weight = weight_of(check, weights) if weights else None
        points.append((weight or check)["points"])
        required = check.get("requires")
        requires.append(tuple(places[key] for key in required if key in places) if required else ())
        if not (weight and weight["points"] == "0"):  # A void check holds no other back.
            places[check.get("key")] = place
    return _scale(tuple(points), tuple(requires))


@lru_cache(maxsize=16_384)  # A class makes the same few mistakes.
def _units_one_by_one(scale: _Scale, packed: str) -> int | Fraction:
    earned = list(zip(scale.units, scale.counted(packed), strict=True))
    # Whole checks first: after one fraction, every further addition would be a slow one.
    whole = sum(worth for worth, share in earned if type(share) is int and share)
    return sum((worth * share for worth, share in earned if type(share) is not int), whole)


class CheckScoring:
    """For a part of checks. Scores are in units, of which the part has `total_units`."""

    def __init__(self, session: Session, part: Part) -> None:
        self._session, self._part = session, part
        pinned = part.lab_version
        own = _scale_of(pinned, part.weights)
        self._versions, self._scales = {pinned.id: pinned}, {pinned.id: own}
        self.max_score = own.total or pinned.points or DEFAULT_POINTS
        self.total_units = own.total_units or 1

    def units(self, version_id: int, packed: str) -> int | Fraction:
        """An evaluation by another version earns the same share of today's maximum as it did of its own."""
        scale = self._scales.get(version_id) or self._load(version_id)
        earned: int | Fraction = 0
        if " " in packed:
            earned = _units_one_by_one(scale, packed)
        else:
            bits = int(packed, 16)
            for worth, group in scale.groups:
                earned += worth * (bits & group).bit_count()
        if scale.total_units == self.total_units or not earned:
            return earned
        return Fraction(earned * self.total_units, scale.total_units)

    def shares_by_check(self, version_id: int, packed: str) -> list[tuple[CheckSpec, Share]]:
        """Each check of that version, with the share of its points that counts."""
        scale = self._scales.get(version_id) or self._load(version_id)
        return list(zip(self._versions[version_id].checks or [], scale.counted(packed), strict=True))

    def shares(self, version_id: int, packed: str) -> dict[str, Share]:
        """By the id that each check has in the part's own version. A check that this one lacks is left out."""
        found, pinned = self.shares_by_check(version_id, packed), self._part.lab_version
        if version_id == pinned.id:
            return {check["id"]: share for check, share in found}
        ids = {key_of(check): check["id"] for check in pinned.checks or []}
        return {ids[key_of(check)]: share for check, share in found if key_of(check) in ids}

    def _load(self, version_id: int) -> _Scale:
        self._versions[version_id] = self._session.get_one(LabVersion, version_id)
        self._scales[version_id] = _scale_of(self._versions[version_id], self._part.weights)
        return self._scales[version_id]


def key_of(check: CheckSpec) -> str:
    return check.get("key") or check["id"]


class QuestionScoring:
    """For a part of written questions, whose evaluation holds its share of the whole."""

    max_score, total_units = DEFAULT_POINTS, 1

    def units(self, version_id: int, packed: str) -> Fraction:
        return Fraction(packed)


class Scoring:
    """For a whole assignment. An attempt's score is its units times `unit`, and the rubrics add their marks to that."""

    def __init__(self, session: Session, assignment: Assignment) -> None:
        part = assignment.main_part
        self.main = main = CheckScoring(session, part) if part.kind is PartKind.CHECKS else QuestionScoring()
        total = sum((rubric.points for rubric in assignment.rubrics), main.max_score)
        self.max_score = assignment.points or total
        scale = self.max_score / total
        self.unit = scale * main.max_score / main.total_units
        self.rubrics = {rubric.id: rubric.points * scale for rubric in assignment.rubrics}  # Each one's worth.
