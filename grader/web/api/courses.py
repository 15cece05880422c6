"""Courses, their members, rosters and invitations."""

from datetime import datetime

from fastapi import Response

from grader.course import access
from grader.course.courses import courses, invitations, roster
from grader.course.courses.invitations import Invitation
from grader.course.inputs import Id, Input
from grader.db.models import Role
from grader.web.api.accounts import Account, ResetLink
from grader.web.api.routing import CurrentActor, CurrentService, OnlyFile, Out, RowId, api_router, file_of
from grader.web.bodies import MAX_ROSTER_BODY
from grader.web.errors import RosterError
from grader.web.replies import download

router = api_router("courses")


class Course(Out):
    id: str
    title: str
    timezone: str
    created_at: datetime
    archived_at: datetime | None
    late_day_budget: int | None


class OwnCourse(Course):
    role: Role


class Member(Out):
    user: Account
    role: Role
    student_id: str
    section: str
    dropped: bool
    needs_invitation: bool


class Invitees(Input):
    user_ids: list[Id] | None = None


@router.get("/courses")
def list_courses(service: CurrentService, actor: CurrentActor, archived: bool = False) -> list[OwnCourse]:
    """Your current courses or, with `archived`, the others."""
    with service.database.read() as session:
        found = courses.list_courses(session, actor, archived=archived)
        return [OwnCourse(**dict(Course.model_validate(course)), role=role) for course, role in found]


@router.post("/courses", status_code=201)
def create_course(service: CurrentService, actor: CurrentActor, new: courses.NewCourse) -> Course:
    with service.database.write() as session:
        return Course.model_validate(courses.create_course(session, actor, new))


@router.get("/courses/{course_id}")
def get_course(service: CurrentService, actor: CurrentActor, course_id: str) -> Course:
    with service.database.read() as session:
        return Course.model_validate(access.course_for(session, actor, course_id))


@router.patch("/courses/{course_id}")
def change_course(service: CurrentService, actor: CurrentActor, course_id: str, change: courses.CourseChange) -> Course:
    with service.database.write() as session:
        return Course.model_validate(courses.change_course(session, actor, course_id, change))


@router.get("/courses/{course_id}/members")
def list_members(service: CurrentService, actor: CurrentActor, course_id: str) -> list[Member]:
    with service.database.read() as session:
        return [Member.model_validate(member) for member in courses.list_members(session, actor, course_id)]


@router.post("/courses/{course_id}/members", status_code=201)
def add_member(service: CurrentService, actor: CurrentActor, course_id: str, new: courses.NewMember) -> Member:
    with service.database.write() as session:
        return Member.model_validate(courses.add_member(session, actor, course_id, new))


@router.patch("/courses/{course_id}/members/{user_id}")
def change_member(
    service: CurrentService, actor: CurrentActor, course_id: str, user_id: RowId, change: courses.MemberChange
) -> Member:
    """Dropping a student keeps their work."""
    with service.database.write() as session:
        return Member.model_validate(courses.change_member(session, actor, course_id, user_id, change))


@router.post("/courses/{course_id}/members/{user_id}/reset-link", status_code=201)
def make_member_reset_link(service: CurrentService, actor: CurrentActor, course_id: str, user_id: RowId) -> ResetLink:
    with service.database.write() as session:
        return ResetLink(url=invitations.reset_link(session, service.settings, actor, user_id, course_id))


@router.post(
    "/courses/{course_id}/roster",
    max_body_size=MAX_ROSTER_BODY,
    responses={422: {"model": RosterError, "description": "The file has problems, and nothing was changed"}},
)
def import_roster(
    service: CurrentService, actor: CurrentActor, course_id: str, file: OnlyFile, dry_run: bool = False
) -> roster.RosterImport:
    """Add the students in a file from Canvas, Moodle, Blackboard, Brightspace, Gradescope or a spreadsheet."""
    return roster.import_roster(service.database, actor, course_id, file.file.read(), dry_run=dry_run)


@router.post("/courses/{course_id}/invitations")
def invite(
    service: CurrentService, actor: CurrentActor, course_id: str, invitees: Invitees | None = None
) -> list[Invitation]:
    """Invite members who cannot get in yet: by mail where SMTP is set up, and otherwise by a link to pass on."""
    with service.database.write() as session:
        return invitations.invite(session, service.settings, actor, course_id, invitees.user_ids if invitees else None)


@router.post("/courses/{course_id}/invitations.csv", **file_of("text/csv"))
def invite_by_list(
    service: CurrentService, actor: CurrentActor, course_id: str, invitees: Invitees | None = None
) -> Response:
    """The same, with the links as a file for a mail merge."""
    content = invitations.as_csv(invite(service, actor, course_id, invitees))
    return download(content, f"{course_id}-invitations.csv", "text/csv")
