"""What the docs say that grades are, in the plainest way. It imports nothing of `grader.course`.

Everything happens to one assignment, the lab. A second, the quiz, is there to share the budget of late days.

A new feature adds its facts to `Policy`, `Student` or `Upload`, its actions to `Model`, and its rule to `Model.grade`.
"""

import copy
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from tests.stateful.labs import FILES, QUIZ_FILES, VERSIONS

FIRST = 0  # In place of a regrade's id, for the run that an upload gets when it is handed in.
MAY_COUNT = ("scored", "pending", "undecided")
QUIZ_DUE, QUIZ_PENALTY = datetime(2024, 3, 1, 18, tzinfo=UTC), 25


class Refused(Exception):
    """The service must refuse the action, with this code, and change nothing."""


@dataclass
class Policy:
    due_at: datetime | None = None
    closes_at: datetime | None = None
    grace_minutes: int = 0
    late_percent_per_day: float = 0
    max_attempts: int | None = None
    counts: str = "best"
    points: int | None = None
    late_day_cap: int | None = None
    team_size: int = 1


@dataclass
class Run:
    version: int
    status: str = "waiting"  # Then graded, failed or cancelled.
    asked_by: str | None = None  # The member of staff who uploaded or requeued the file.


@dataclass
class Upload:
    id: int
    file: str
    at: datetime
    by_staff: bool
    original: int  # The first of the uploads that, on handing in, were known to hold this file.
    sender: str
    runs: dict[int, Run] = field(default_factory=dict)  # The newest one, by regrade.
    granted: dict[str, Fraction] = field(default_factory=dict)  # What staff gave each check, after a dispute.
    once_failed: bool = False
    replaced_by: int | None = None
    team_has_ended: bool = False  # It then stays with those who have it, and reaches nobody else.


@dataclass
class Student:
    team: set[str]  # With the student.
    uploads: list[Upload] = field(default_factory=list)  # In order of receipt.
    quiz_uploads: list[tuple[datetime, str]] = field(default_factory=list)
    extra_late_days: int = 0
    extended_to: datetime | None = None
    extra_attempts: int = 0
    override_share: Fraction | None = None
    excused: bool = False


@dataclass
class Regrade:
    id: int
    version: int
    decision: str | None = None


@dataclass
class Attempt:
    upload: Upload
    standing: str
    late_days: int
    score: Fraction | None
    is_gain: bool  # Its only score is from "Apply only the gains".


@dataclass
class Grade:
    status: str
    score: Fraction | None
    automatic: Fraction | None
    counted: Attempt | None
    attempts: list[Attempt]
    used: int
    left: int | None
    provisional: bool
    days_spent: int = 0


class Model:
    def __init__(self, students):
        self.students = {name: Student({name}) for name in students}
        self.policy, self.version, self.weights, self.regrades = Policy(), 0, {}, []
        self.budget, self.had_teams = None, False

    # What a file earns.

    def worth(self, check):
        return self.weights.get(check.function, check.points)

    def total(self, version):
        return sum(map(self.worth, VERSIONS[version].values()))

    @property
    def maximum(self):
        return Fraction(self.policy.points or self.total(self.version))

    def share(self, upload, version):
        checks = VERSIONS[version]

        def earned(check):
            required = checks.get(check.requires)
            held_back = required and self.worth(required) and earned(required) < 1
            by_run = int(FILES[upload.file][check.function] == check.wants and not held_back)
            return max(by_run, upload.granted.get(check.function, 0))

        return Fraction(sum(self.worth(check) * earned(check) for check in checks.values()), self.total(version) or 1)

    def result(self, upload):
        """Its standing before any limit, its share of the maximum, and whether it is only a gain."""
        decisions = {FIRST: "apply"} | {regrade.id: regrade.decision for regrade in self.applied}
        runs = [(upload.runs[id], decision) for id, decision in decisions.items() if id in upload.runs]
        graded = [(run, decision) for run, decision in runs if run.status == "graded"]
        if not graded:
            return "pending" if any(run.status == "waiting" for run, _ in runs) else "failed", None, False
        if FILES[upload.file] is None:
            return "unreadable", None, False
        shares = []
        for run, decision in graded:
            shares = [*(shares if decision == "apply_gains" else []), self.share(upload, run.version)]
        return "scored", max(shares), all(decision == "apply_gains" for _, decision in graded)

    # From uploads to a grade.

    def deadline(self, student, of_the_class):
        """With the student's extension, and the grace."""
        if of_the_class is None:
            return None
        return max(of_the_class, student.extended_to or of_the_class) + timedelta(minutes=self.policy.grace_minutes)

    def attempt(self, student, upload, free_days):
        standing, share, is_gain = self.result(upload)
        due = self.deadline(student, self.policy.due_at)
        days = _days_late(upload.at, due) if due else 0
        kept = _kept(days - free_days, self.policy.late_percent_per_day)
        return Attempt(upload, standing, days, None if share is None else share * self.maximum * kept, is_gain)

    def lab_grade(self, name, free_days):
        student = self.students[name]
        attempts = [self.attempt(student, upload, free_days) for upload in student.uploads]
        theirs = [each for each in attempts if not self.is_shut_out(name, each.upload)]
        for attempt in attempts:
            if attempt.standing == "scored" and attempt not in theirs:
                attempt.standing = "over_limit"
        limit = self.policy.max_attempts and self.policy.max_attempts + student.extra_attempts
        used = _use_attempts(theirs, limit or math.inf)
        counted = _choose(attempts, self.policy.counts)
        score = automatic = counted.score if counted else None
        if student.override_share is not None:
            score = student.override_share * self.maximum
        provisional = _may_change(theirs)
        status = "graded" if score is not None else "pending" if provisional else "missing"
        if student.excused:
            status, score = "excused", None
        return Grade(status, score, automatic, counted, attempts, used, limit and max(0, limit - used), provisional)

    def is_shut_out(self, name, upload):
        """A teammate's upload after the student's own closing time."""
        closes = self.deadline(self.students[name], self.policy.closes_at)
        return bool(closes and upload.at > closes and upload.sender != name and not upload.by_staff)

    def quiz_grade(self, name, free_days):
        attempts = []
        for at, file in self.students[name].quiz_uploads:
            days = _days_late(at, QUIZ_DUE)
            attempts.append(
                Attempt(None, "scored", days, QUIZ_FILES[file] * _kept(days - free_days, QUIZ_PENALTY), False)
            )
        best = _first_best(attempts)
        score = best and best.score
        return Grade("graded" if best else "missing", score, score, best, attempts, len(attempts), None, False)

    def course_grades(self, name):
        """By assignment, in the order in which they are due. Each spends the fewest days that give its best grade."""
        student, policy = self.students[name], self.policy
        left = budget = self.budget_of(name)
        caps = {"lab": math.inf if policy.late_day_cap is None else policy.late_day_cap, "quiz": math.inf}
        if not policy.late_percent_per_day:
            caps["lab"] = 0
        is_final = {"lab": student.excused or student.override_share is not None, "quiz": False}
        grades, may_change = {}, False
        for each in ("lab", "quiz") if policy.due_at and policy.due_at < QUIZ_DUE else ("quiz", "lab"):
            grade_with = self.lab_grade if each == "lab" else self.quiz_grade
            options = [grade_with(name, days) for days in range(min(left, caps[each]) + 1)]
            grades[each] = grade = options[-1]
            grade.days_spent = [option.score for option in options].index(grade.score)
            left -= grade.days_spent
            if budget and caps[each] and not is_final[each] and any(a.late_days for a in grade.attempts):
                grade.provisional |= may_change and bool(grade.counted)
                may_change |= grade.provisional
        return grades

    def budget_of(self, name):
        return 0 if self.budget is None else self.budget + self.students[name].extra_late_days

    def grade(self, name):
        return self.course_grades(name)["lab"]

    def grades(self, assignment="lab"):
        return {name: self.course_grades(name)[assignment] for name in self.students}

    def every_grade(self):
        return {(name, each): grade for name in self.students for each, grade in self.course_grades(name).items()}

    # The queue.

    @property
    def applied(self):
        return [regrade for regrade in self.regrades if regrade.decision in ("apply", "apply_gains")]

    @property
    def preview(self):
        return next((regrade for regrade in self.regrades if regrade.decision is None), None)

    @property
    def uploads(self):
        return {upload.id: upload for student in self.students.values() for upload in student.uploads}

    def runs(self, *statuses):
        """Each as its upload's id and its regrade's."""
        every = ((id, regrade, run) for id, upload in self.uploads.items() for regrade, run in upload.runs.items())
        return sorted((id, regrade) for id, regrade, run in every if run.status in statuses)

    def requeueable(self, statuses=("failed", "cancelled")):
        """Not those whose place a later regrade has taken."""

        def replaced(id, regrade):
            return any(later.id > regrade and later.id in self.uploads[id].runs for later in self.applied)

        return [run for run in self.runs(*statuses) if not replaced(*run)]

    def answers_for(self, id, regrade):
        """The member of staff under whose name the audit log has what this run does to a grade."""
        return self.uploads[id].runs[regrade].asked_by or ("instructor" if regrade != FIRST else None)

    def end_run(self, id, regrade, status):
        upload = self.uploads[id]
        upload.runs[regrade].status = status
        upload.once_failed |= regrade == FIRST and status != "graded"

    def requeue(self, id, regrade, by):
        runs = self.uploads[id].runs
        runs[regrade] = Run(runs[regrade].version, asked_by=by)

    # What people do.

    def hand_in(self, name, file, at, new_id, staff=None):
        """Gives the id of the upload that holds the file: `new_id`, unless it is the same as their last."""
        student, grade = self.students[name], self.grade(name)
        earlier = [each.upload for each in grade.attempts if each.standing in MAY_COUNT and each.upload.at <= at]
        is_new_to_someone = earlier and any(earlier[-1] not in self.students[mate].uploads for mate in student.team)
        if earlier and earlier[-1].file == file and not is_new_to_someone:
            upload = earlier[-1]
        else:
            closes = self.deadline(student, self.policy.closes_at)
            if not staff and closes and at > closes:
                raise Refused("closed")
            if not staff and grade.left == 0:
                raise Refused("no_attempts_left")
            original = next((each.original for each in reversed(earlier) if each.file == file), new_id)
            upload = Upload(new_id, file, at, bool(staff), original, name, {FIRST: Run(self.version, asked_by=staff)})
            if same_code := [each for each in student.uploads if each.file == file]:
                upload.granted = dict(same_code[-1].granted)
            if self.preview:
                upload.runs[self.preview.id] = Run(self.preview.version)
            for mate in student.team:
                self.give(mate, [upload])
        for later in student.uploads:
            if staff and later.file == file and later.at > at:
                later.replaced_by = upload.id
        return upload.id

    def give(self, name, uploads):
        student = self.students[name]
        new = [upload for upload in uploads if upload not in student.uploads]
        student.uploads = sorted([*student.uploads, *new], key=lambda each: (each.at, each.id))

    def invite(self, sender, invitee, now):
        self.require_room(sender, self.students[sender].team, now)
        if invitee in self.students[sender].team:
            raise Refused("invalid")

    def must_agree(self, sender, invitee):
        """The one invited, then each member who would gain an upload."""
        brings = any(not upload.team_has_ended for upload in self.students[invitee].uploads)
        return [invitee, *(sorted(self.students[sender].team) if brings else [])]

    def agree(self, name, sender, invitee, now):
        if len(self.students[invitee].team) > 1:
            raise Refused("team_fixed")
        self.require_room(name, self.students[sender].team, now)
        if name == self.must_agree(sender, invitee)[-1]:
            self.make_team(self.students[sender].team | {invitee})

    def require_room(self, name, team, now):
        deadline = self.deadline(self.students[name], self.policy.due_at or self.policy.closes_at)
        if len(team) >= self.policy.team_size or (deadline and now > deadline):
            raise Refused("team_fixed")

    def import_team(self, names):
        if self.policy.team_size == 1 and not self.had_teams:
            raise Refused("no_teams")
        if len(names) > self.policy.team_size and self.students[min(names)].team != names:
            raise Refused("invalid_roster")
        self.make_team(names)

    def leave(self, name, now):
        closes = self.deadline(self.students[name], self.policy.closes_at)
        if len(self.students[name].team) == 1 or (closes and now > closes):
            raise Refused("team_fixed")
        self.make_team({name})

    def make_team(self, names):
        """A team that loses a member ends. Those that go in whole pool their uploads."""
        self.had_teams = True
        for student in self.students.values():
            if student.team & names and student.team - names:
                for upload in student.uploads:
                    upload.team_has_ended = True
        pooled = {each.id: each for name in names for each in self.students[name].uploads if not each.team_has_ended}
        for name, student in self.students.items():
            student.team = set(names) if name in names else student.team - names
            self.give(name, pooled.values() if name in names else [])

    def set_budget(self, days):
        self.budget = days

    def grant(self, name, days):
        if self.budget is None:
            raise Refused("no_budget")
        self.students[name].extra_late_days = days

    def change_policy(self, **changes):
        wanted = Policy(**vars(self.policy) | changes)
        if wanted.due_at and wanted.closes_at and wanted.closes_at < wanted.due_at:
            raise Refused("invalid_time")
        self.policy = wanted

    def reweight(self, function, points):
        checks = VERSIONS[self.version]
        if points == 0 and not any(self.worth(check) for check in checks.values() if check.function != function):
            raise Refused("invalid")
        if points is None or points == checks[function].points:
            if self.worth(checks[function]) != checks[function].points:
                del self.weights[function]
        else:
            self.weights[function] = points

    def override(self, name, score, confirm):
        student = self.students[name]
        if score is not None and not confirm and (score > self.maximum or student.excused):
            raise Refused("confirmation_required")
        student.override_share = None if score is None else score / self.maximum

    def extend(self, name, until, extra_attempts, confirm):
        student, deadline = self.students[name], self.policy.due_at or self.policy.closes_at
        if until and until != student.extended_to and not confirm and (not deadline or until <= deadline):
            raise Refused("confirmation_required")
        student.extended_to, student.extra_attempts = until, extra_attempts

    def excuse(self, name, excused):
        self.students[name].excused = excused

    def start_preview(self, id, version):
        if self.preview:
            raise Refused("regrade_open")
        self.regrades.append(Regrade(id, version))
        for upload in self.uploads.values():
            upload.runs[id] = Run(version)

    def decide(self, decision):
        regrade, old = self.preview, self.maximum
        if decision == "discard":
            for upload in self.uploads.values():
                del upload.runs[regrade.id]
        elif not self.total(regrade.version):
            raise Refused("all_void")
        else:
            self.version = regrade.version
        regrade.decision = decision
        for student in self.students.values():
            if student.override_share is not None:
                number = student.override_share * old
                if number <= self.maximum or self.maximum >= old:
                    student.override_share = number / self.maximum

    def after(self, decision):
        future = copy.deepcopy(self)
        future.decide(decision)
        return future


def _days_late(at, due):
    return max(0, math.ceil((at - due) / timedelta(days=1)))


def _kept(days, percent_per_day):
    return max(0, 1 - max(0, days) * Fraction(percent_per_day) / 100)


def _first_best(attempts):
    return max(attempts, key=lambda attempt: attempt.score, default=None)


def _use_attempts(attempts, limit):
    """Mark the duplicates and those past the limit. Gives how many attempts were used."""
    used, perhaps_used, last = 0, 0, None
    for attempt in attempts:
        upload = attempt.upload
        costs_one = not (upload.by_staff or upload.once_failed or attempt.is_gain)
        if attempt.standing == "pending":
            perhaps_used += costs_one
        elif attempt.standing != "scored":
            continue
        elif last and last.original == upload.original:
            attempt.standing = "duplicate"
        elif used + perhaps_used >= limit and not upload.by_staff:
            attempt.standing = "over_limit" if used >= limit else "undecided"
        elif not attempt.is_gain:
            used, last = used + costs_one, upload
    return used


def _choose(attempts, counts):
    scored = {attempt.upload.id: attempt for attempt in attempts if attempt.standing == "scored"}
    counted = None
    for own in scored.values():
        by_staff = scored.get(own.upload.replaced_by, own)
        attempt = by_staff if by_staff.score >= own.score else own
        if not counted or attempt.score > counted.score or (counts == "latest" and not attempt.is_gain):
            counted = attempt
    return counted


def _may_change(attempts):
    """An upload is waiting, or we failed to grade one and have scored none since."""
    standings = [attempt.standing for attempt in attempts]
    return "pending" in standings or [each for each in standings if each in ("scored", "failed")][-1:] == ["failed"]
