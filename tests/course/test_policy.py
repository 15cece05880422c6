from datetime import UTC, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from grader.course.grading.policy import Attempt, GradeStatus, Policy, Standing, derive_grades
from grader.db.models import Adjustment, Counts

START = datetime(2026, 1, 1, tzinfo=UTC)
ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]

spans = st.integers(0, 366 * 24 * 60).map(lambda minutes: timedelta(minutes=minutes))
policies = st.builds(
    Policy,
    max_score=st.just(Fraction(10)),
    unit=st.just(Fraction(1, 3)),
    zone=st.sampled_from(ZONES).map(ZoneInfo),
    due_at=spans.map(START.__add__),
    grace=st.sampled_from([0, 15]).map(lambda minutes: timedelta(minutes=minutes)),
    late_percent_per_day=st.fractions(0, 100, max_denominator=10),
    max_attempts=st.none() | st.integers(1, 3),
    counts=st.sampled_from(Counts),
)
standings = st.sampled_from([Standing.SCORED, Standing.SCORED, Standing.UNREADABLE, Standing.FAILED])
histories = st.lists(st.tuples(st.integers(-100, 200), standings, st.integers(0, 30)), max_size=6).map(sorted)


def derive_grade(policy, attempts, adjustment=None):
    return derive_grades([(policy, attempts, adjustment)])[0]


def attempts(policy, history):
    return [Attempt(id, policy.due_at + timedelta(hours=h), *rest) for id, (h, *rest) in enumerate(history, 1)]


@given(policies, spans, spans)
def test_lateness_starts_after_the_grace_and_never_falls(policy, first, second):
    edge = policy.due_at + policy.grace
    assert (policy.late_days(edge), policy.late_days(edge + timedelta(microseconds=1))) == (0, 1)
    assert policy.late_days(edge + first) <= policy.late_days(edge + first + second)


@given(policies, st.integers(1, 400))
def test_a_late_day_ends_at_the_deadlines_time_on_the_clock(policy, days):
    end = (policy.due_at.astimezone(policy.zone) + timedelta(days)).astimezone(UTC) + policy.grace
    assert (policy.late_days(end), policy.late_days(end + timedelta(seconds=1))) == (days, days + 1)


@given(policies, histories)
def test_the_grade_is_the_best_or_latest_of_the_first_attempts(policy, history):
    tried = attempts(policy, history)
    usable = [attempt for attempt in tried if attempt.standing is Standing.SCORED][: policy.max_attempts]
    penalties = [min(1, policy.late_days(a.received_at) * policy.late_percent_per_day / 100) for a in usable]
    scores = [Fraction(a.units, 3) * (1 - penalty) for a, penalty in zip(usable, penalties, strict=True)]
    grade = derive_grade(policy, tried)
    assert grade.score == (None if not scores else max(scores) if policy.counts is Counts.BEST else scores[-1])
    assert grade.attempts_used == len(usable)


@given(policies, histories, spans)
def test_neither_a_later_deadline_nor_any_extension_lowers_a_grade(policy, history, span):
    before = derive_grade(policy, attempts(policy, history)).score or 0
    later = replace(policy, due_at=policy.due_at + span)
    extension = Adjustment(extended_to=START + span, extra_attempts=0)
    assert (derive_grade(later, attempts(policy, history)).score or 0) >= before
    assert (derive_grade(policy, attempts(policy, history), extension).score or 0) >= before


@given(policies, st.lists(st.sampled_from([Standing.FAILED, Standing.PENDING]), min_size=1))
def test_our_fault_is_never_a_zero(policy, states):
    grade = derive_grade(policy, attempts(policy, [(0, state, 0) for state in states]))
    assert (grade.status, grade.score, grade.attempts_used) == (GradeStatus.PENDING, None, 0)


capped = st.builds(lambda policy, cap: replace(policy, late_day_cap=cap), policies, st.none() | st.integers(0, 3))
courses = st.lists(st.tuples(capped, histories), min_size=1, max_size=3)
budgets = st.integers(0, 9)


def derive_course(course, budget, first=None):
    work = [(policy, attempts(policy, history), None) for policy, history in course]
    return derive_grades([(*work[0][:2], first), *work[1:]], budget)


@given(courses, budgets)
def test_each_assignment_spends_the_fewest_late_days_that_give_its_best_grade(course, budget):
    left = budget
    for (policy, history), grade in zip(course, derive_course(course, budget), strict=True):
        most = left if policy.late_day_cap is None else min(left, policy.late_day_cap)
        scores = [derive_course([(policy, history)], days)[0].score for days in range(most + 1)]
        assert (grade.score, grade.late_days_spent) == (max(scores, key=lambda s: s or 0), scores.index(grade.score))
        left -= grade.late_days_spent
    assert left >= 0


@given(courses, budgets)
def test_a_budget_lowers_no_grade(course, budget):
    for without, with_days in zip(derive_course(course, 0), derive_course(course, budget), strict=True):
        assert (with_days.score or 0) >= (without.score or 0)


@given(courses, budgets, st.booleans())
def test_an_excusal_or_an_override_leaves_its_late_days_to_the_rest(course, budget, excused):
    override = {} if excused else {"override": Fraction(1), "override_out_of": Fraction(10)}
    first, *rest = derive_course(course, budget, Adjustment(excused=excused, extra_attempts=0, **override))
    alone = derive_course(course[1:], budget) if rest else []
    assert (first.late_days_spent, [grade.score for grade in rest]) == (0, [grade.score for grade in alone])
