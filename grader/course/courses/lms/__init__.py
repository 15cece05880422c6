"""Rosters in and grades out, in the files of each learning management system. Nothing here touches the database."""

from grader.course.courses.lms.export import (
    Cell,
    Grade,
    GradeColumn,
    GradeRow,
    NoScore,
    inert_cell,
    write_grades,
    write_table,
)
from grader.course.courses.lms.layouts import Layout
from grader.course.courses.lms.roster import Roster, RosterRow, read_roster
from grader.course.courses.lms.sheet import MAX_ROSTER_BYTES, Problem, RosterRefused

__all__ = [
    "MAX_ROSTER_BYTES",
    "Cell",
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
    "write_table",
]
