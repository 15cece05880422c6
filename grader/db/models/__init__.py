"""The tables, by topic. Importing this package registers all of them."""

from grader.db.models.accounts import ExternalIdentity, Link, LinkPurpose, Strike, Token, TokenKind, User
from grader.db.models.assignments import (
    Adjustment,
    Assignment,
    AssignmentKind,
    Counts,
    Feedback,
    Regrade,
    RegradeStatus,
)
from grader.db.models.base import MAX_ID, Base, Instance
from grader.db.models.courses import AuditEntry, Course, Enrollment, Role
from grader.db.models.forms import SentForm
from grader.db.models.labs import CheckSpec, LabVersion
from grader.db.models.questions import Answer, Draft, Sheet
from grader.db.models.runs import Priority, Run, RunStatus
from grader.db.models.submissions import Comment, File, Mark, SeenCommit, Submission

__all__ = [
    "MAX_ID",
    "Adjustment",
    "Answer",
    "Assignment",
    "AssignmentKind",
    "AuditEntry",
    "Base",
    "CheckSpec",
    "Comment",
    "Counts",
    "Course",
    "Draft",
    "Enrollment",
    "ExternalIdentity",
    "Feedback",
    "File",
    "Instance",
    "LabVersion",
    "Link",
    "LinkPurpose",
    "Mark",
    "Priority",
    "Regrade",
    "RegradeStatus",
    "Role",
    "Run",
    "RunStatus",
    "SeenCommit",
    "SentForm",
    "Sheet",
    "Strike",
    "Submission",
    "Token",
    "TokenKind",
    "User",
]
