from dataclasses import astuple
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.assignments.shifting import Shift, Times, days_between, first_day
from grader.course.errors import Invalid

NEW_YORK = "America/New_York"
ZONES = st.sampled_from(["UTC", NEW_YORK, "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"])
DAYS = st.dates(date(2024, 1, 1), date(2034, 1, 1))
MOMENTS = st.datetimes(
    datetime.fromisoformat("2024-01-01"), datetime.fromisoformat("2034-01-01"), timezones=st.just(UTC)
)


def moved(days, *times, to=NEW_YORK):
    old = Times(*(text and datetime.fromisoformat(text) for text in times))
    new = Shift(days, date(2031, 1, 6), NEW_YORK, to).apply(old)
    return [moment and moment.astimezone(ZoneInfo(to)).isoformat(" ") for moment in astuple(new)]


@pytest.mark.parametrize(
    ("old", "days", "zone", "new"),
    [
        ("2030-09-13 23:59:59-04:00", 126, NEW_YORK, "2031-01-17 23:59:59-05:00"),
        ("2030-12-06 17:00:00-05:00", 126, NEW_YORK, "2031-04-11 17:00:00-04:00"),
        ("2030-09-13 23:59:59-04:00", 126, "Asia/Tokyo", "2031-01-17 23:59:59+09:00"),
        ("2031-03-02 02:30:00-05:00", 7, NEW_YORK, "2031-03-09 03:30:00-04:00"),  # The clocks skip 02:30.
        ("2031-10-26 01:30:00-04:00", 7, NEW_YORK, "2031-11-02 01:30:00-05:00"),  # They repeat 01:30.
    ],
)
def test_a_deadline_keeps_its_time_on_the_clock(old, days, zone, new):
    assert moved(days, None, old, None, to=zone)[1:] == [new, None]


def test_a_skipped_hour_does_not_put_the_opening_after_the_deadline():
    opens, due, _ = moved(7, "2031-03-02 02:30:00-05:00", "2031-03-02 03:00:00-05:00", None)
    assert opens == due == "2031-03-09 03:30:00-04:00"


def test_what_was_always_open_opens_at_the_start_or_by_its_deadline():
    assert moved(7, None, None, None) == ["2031-01-06 00:00:00-05:00", None, None]
    assert moved(0, None, "2031-01-02 12:00:00-05:00", None)[0] == "2031-01-02 12:00:00-05:00"


def test_the_first_day_is_the_courses_own():
    late_evening = Times(None, datetime.fromisoformat("2030-09-14 03:59Z"), None)
    assert first_day([Times(None, None, None), late_evening], NEW_YORK) == date(2030, 9, 13)


def test_a_date_cannot_leave_the_years_that_a_form_takes():
    with pytest.raises(Invalid, match="2200"):
        moved(400, None, "2199-01-01 12:00Z", None)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(MOMENTS, min_size=3, max_size=3).map(sorted), DAYS, ZONES, ZONES)
def test_weekdays_clocks_and_order_are_kept_and_nothing_comes_before_the_start(moments, start, old_zone, new_zone):
    old = Times(*moments)
    days = days_between(first_day([old], old_zone), start, keep_weekdays=True)
    new = Shift(days, start, old_zone, new_zone).apply(old)
    assert days % 7 == 0
    assert start <= first_day([new], new_zone) <= start + timedelta(7)
    assert new.known() == sorted(new.known())
    for before, after in zip(moments, new.known(), strict=True):
        wanted = before.astimezone(ZoneInfo(old_zone)).replace(tzinfo=None) + timedelta(days)
        exists = wanted.replace(tzinfo=ZoneInfo(new_zone)).astimezone(UTC).astimezone(ZoneInfo(new_zone))
        assert after.astimezone(ZoneInfo(new_zone)).replace(tzinfo=None) == exists.replace(tzinfo=None)
