"""Rosters in and grades out, in the files of each learning management system. Nothing here touches the database."""

from grader.course.lms.export import Grade, GradeColumn, GradeRow, NoScore, inert_cell, write_grades
from grader.course.lms.layouts import Layout
from grader.course.lms.roster import Roster, RosterRow, read_roster
from grader.course.lms.sheet import MAX_ROSTER_BYTES, Problem, RosterRefused

__all__ = [
    "MAX_ROSTER_BYTES",
    "Grade",
    "GradeColumn",
    "GradeRow",
    "Layout",
    "NoScore",
    "Problem",
    "Roster",
    "RosterRefused",
    "RosterRow",
    "inert_cell",
    "read_roster",
    "write_grades",
]
