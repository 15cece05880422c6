from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.grading.scoring import _scale, floors_of, pack_shares, with_floors

SHARES = st.sampled_from([0, Fraction(1, 3), Fraction(1, 2), 1])
REQUIRES = ((), (0,), (), (1, 2))
PLACES = st.integers(0, len(REQUIRES) - 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(SHARES, min_size=4, max_size=4), st.dictionaries(PLACES, SHARES.filter(bool)))
def test_floors_only_raise_shares_and_come_off_without_a_trace(merits, floors):
    def expected(floors):
        shares = []
        for place, required in enumerate(REQUIRES):
            shares.append(max(merits[place] * all(shares[each] == 1 for each in required), floors.get(place, 0)))
        return shares

    packed = pack_shares(merits, {place for place, share in enumerate(expected({})) if share != merits[place]})
    raised = with_floors(packed, floors)
    assert _scale(("1",) * 4, REQUIRES).counted(raised) == expected(floors)
    assert (floors_of(raised), with_floors(raised, {})) == (floors, packed)
