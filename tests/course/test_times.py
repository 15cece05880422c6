from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.errors import Invalid
from grader.course.times import read_time, zone_named

ZONE = "America/New_York"


@pytest.mark.parametrize(
    "text",
    [
        "2031-03-14T17:00",
        " 2031-03-14  17:00:00 ",
        "2031/3/14 5pm",
        "14.03.2031 17:00",
        "3/14/2031 5:00 PM",
        "March 14th, 2031 at 5 p.m.",
        "14 Mar 2031, 17:00",
        "Fri 14 Mar 2031, 17:00 EDT",
        "2031-03-14T21:00:00.000Z",
        "2031-03-14 21:00 UTC",
        "2031-03-14T22:00+01:00",
    ],
)
def test_one_instant_as_people_write_it(text):
    assert read_time(text, ZONE, deadline=True).isoformat() == "2031-03-14T21:00:00+00:00"


@pytest.mark.parametrize(
    "text",
    ["15 Sept 2027 12:00", "Sept. 15, 2027 at noon", "Wed the 15th of September 2027, 12.00 p.m", "15-Sept-2027 12h00"],
)
def test_other_spellings(text):
    assert read_time(text, "UTC", deadline=True).isoformat() == "2027-09-15T12:00:00+00:00"


@pytest.mark.parametrize(
    ("text", "deadline", "utc"),
    [
        ("2031-01-10", True, "11 04:59:59"),
        ("2031-01-10 11:59pm", True, "11 04:59:59"),
        ("2031-01-10 23:59:00", True, "11 04:59:00"),
        ("2031-01-10", False, "10 05:00:00"),
    ],
)
def test_a_deadline_on_a_day_lasts_to_its_end(text, deadline, utc):
    assert f"{read_time(text, ZONE, deadline=deadline):%d %X}" == utc


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2026-03-08 02:30", "does not exist"),
        ("2026-11-01 01:30", "2026-11-01T01:30:00-05:00 for the second"),
        ("01/02/2031", "2031-01-02 or 2031-02-01"),
        ("0001-01-01T00:00+14:00", "between the years"),
        ("2031-02-30", "Write it like"),
        ("2031-03-14 17:00+99:00", "Write it like"),
        ("2031-03-14 17:00 PST", "not the course's"),
        ("Mon 14 Mar 2031", "is a Friday"),
        ("next week", "Write it like"),
    ],
)
def test_what_is_ambiguous_or_impossible_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_time(text, ZONE, deadline=True)


@given(st.text("0123456789:-+/. TZapm", max_size=30) | st.text() | st.datetimes().map(str))
def test_any_text_is_read_or_refused(text):
    with suppress(Invalid):
        assert read_time(text, ZONE, deadline=True).tzinfo


def test_zones_are_named_in_any_case():
    assert zone_named(" america/new york") == ZONE
    with pytest.raises(Invalid):
        zone_named("../../etc/passwd")
