"""How the shares of a run's checks are packed and scored."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from grader.course.grading.scoring import CheckScoring, pack_shares
from grader.db.models import LabVersion, Part

shares = st.sampled_from([0, 1, 1]) | st.fractions(0, 1, max_denominator=7)
checks = st.tuples(st.fractions(1, 9, max_denominator=3), shares, st.booleans(), st.sets(st.integers(0, 7), max_size=2))


@given(st.lists(checks, min_size=1, max_size=8))
def test_packed_shares_score_as_the_checks_do_one_by_one(listed):
    specs, weights, counts, held_back, expected = [], [], [], set(), Fraction()
    for place, (points, share, void, requires) in enumerate(listed):
        required = [other for other in requires if other < place]
        specs.append(
            {"id": f"c{place}", "key": f"k{place}", "points": str(points), "requires": [f"k{n}" for n in required]}
        )
        weights += [{"id": "moved", "key": f"k{place}", "points": "0"}] * void
        if any(listed[other][1] != 1 or other in held_back for other in required):
            held_back.add(place)
        counts.append(share if all(listed[other][2] or counts[other] == 1 for other in required) else 0)
        expected += 0 if void else points * counts[-1]
    scoring = CheckScoring(None, Part(lab_version=LabVersion(id=1, checks=specs), weights=weights))
    packed = pack_shares([share for _, share, *_ in listed], held_back)
    assert list(scoring.shares(1, packed).values()) == counts
    assert scoring.units(1, packed) * scoring.max_score / scoring.total_units == expected
