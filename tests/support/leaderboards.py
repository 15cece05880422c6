"""A lab with a leaderboard, whose files say which public and private values they get."""

import itertools

from grader.course import labs
from tests.support.judging import make_lab

CHECKS = """
    from gradescope_utils.autograder_utils.decorators import leaderboard, visibility
    from grader.lab import credit, metric, points, ranked, requires

    @points(2)
    def test_gate(student):
        assert student.gate()

    @points(6)
    @requires(test_gate)
    def test_third(student):
        credit(student.third())

    @points(10)
    @visibility({visibility!r})
    @ranked("accuracy")
    def test_accuracy(student):
        public, private = student.values()
        metric("accuracy", public + {shift}), metric("accuracy", private, private=True)
        credit(public)

    @leaderboard("error", "asc")
    def test_error(student, set_leaderboard_value=None):
        set_leaderboard_value(student.values()[0])
"""
_serial = itertools.count()


def file_with(public, private=0.5, *, third=1, gate=True):
    private = f"float.fromhex({float(private).hex()!r})"  # Its digits are then not in the listing of the file.
    text = f"def values(): return {public}, {private}\ndef third(): return {third}\ndef gate(): return {gate}\n"
    return f"{text}# {next(_serial)}\n".encode()


def ranked_version(site, visibility="visible", shift=0):
    checks = CHECKS.format(visibility=visibility, shift=shift)
    lab = make_lab(
        site.settings.data_folder() / f"ranked-{visibility}-{shift}", checks, file_with(1).decode().partition("#")[0]
    )
    with site.database.write() as session:
        stored = labs.lab_of(site.settings, labs.add_lab_version(session, lab)[0])
        return labs.add_lab_version(session, stored, site.slot.warm(stored))[0].id


def ranked_assignment(course, visibility="visible", **policy):
    return course.assignment(lab_version_id=ranked_version(course.site, visibility), **policy)
