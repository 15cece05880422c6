"""Moves an assignment's times to another term. They move by days of the calendar, so 23:59 stays 23:59."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from grader.course.errors import Invalid

FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2199, 12, 31)


@dataclass(frozen=True)
class Times:
    opens_at: datetime | None
    due_at: datetime | None
    closes_at: datetime | None

    def known(self) -> list[datetime]:
        return [moment for moment in astuple(self) if moment]


def first_day(times: Iterable[Times], zone: str) -> date | None:
    return min((moment.astimezone(ZoneInfo(zone)).date() for each in times for moment in each.known()), default=None)


def days_between(old_start: date, new_start: date, *, keep_weekdays: bool) -> int:
    """Whole weeks are rounded up, so that nothing moves to before the new start."""
    days = (new_start - old_start).days
    return days + -days % 7 if keep_weekdays else days


@dataclass(frozen=True)
class Shift:
    days: int
    new_start: date
    old_zone: str
    new_zone: str

    def apply(self, old: Times) -> Times:
        """One that was always open gets an opening time, or else its copy would be open at once."""
        moved: list[datetime | None] = []
        for moment in astuple(old):
            # Around a change of the clocks, two times could otherwise swap places.
            moved.append(max([self._move(moment), *filter(None, moved)]) if moment else None)
        opens_at, due_at, closes_at = moved
        start = self._instant(datetime.combine(self.new_start, time()))
        return Times(opens_at or min([start, *filter(None, moved)]), due_at, closes_at)

    def move_window(self, opens_at: datetime | None, closes_at: datetime | None) -> list[datetime | None]:
        moved = [moment and self._move(moment) for moment in (opens_at, closes_at)]
        return [moved[0], moved[1] and max(filter(None, moved))]

    def _move(self, moment: datetime) -> datetime:
        clock = moment.astimezone(ZoneInfo(self.old_zone)).replace(tzinfo=None) + timedelta(days=self.days)
        if not FIRST_DAY <= clock.date() <= LAST_DAY:
            message = f"A date would move to {clock.year}, outside the years {FIRST_DAY.year} to {LAST_DAY.year}."
            raise Invalid(message, "invalid_time", field="new_start")
        return self._instant(clock)

    def _instant(self, clock: datetime) -> datetime:
        """Of a time that the clocks skip or repeat, the later reading."""
        return max(clock.replace(tzinfo=ZoneInfo(self.new_zone), fold=fold).astimezone(UTC) for fold in (0, 1))
