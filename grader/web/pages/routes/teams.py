"""A student's team, and the class's teams for staff."""

import base64

from fastapi import Response
from pydantic import Base64Bytes

from grader.course import access
from grader.course.inputs import Input, plural
from grader.course.teams import forming, importing, overview, own_team
from grader.web.addresses import page_path
from grader.web.api import teams as api
from grader.web.api.routing import RowId
from grader.web.bodies import MAX_ROSTER_BODY
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Address, Page, page_router
from grader.web.pages.send_once import repeatable

router = page_router()

_TEAM = "/assignments/{assignment_id}/team"
_TEAMS = "/assignments/{assignment_id}/teams"


class _PreviewedTeams(Input):
    """The preview carries the file back, so nothing waits on the server."""

    content: Base64Bytes
    revision: str = ""


@router.get(_TEAM)
def team_page(page: Page, address: Address) -> Response:
    with page.read() as session:
        assignment = access.assignment_for(session, page.actor, address)
        team = own_team.get_own_team(session, page.actor, address)
        return page.render_in(session, assignment.course, "teams/own.html", assignment=assignment, team=team)


@router.post(f"{_TEAM}/invitations")
def invite_to_team(page: Page, address: Address) -> Response:
    page.sent_from(team_page, address)
    with page.write() as session:
        forming.invite(session, page.actor, address, page.input(forming.NewInvitation))
    return page.redirect(
        f"{page_path(address)}/team", "If that is a classmate's address, they now have your invitation."
    )


@router.post(f"{_TEAM}/invitations/{{invitation_id}}/consent")
def consent_to_team(page: Page, address: Address, invitation_id: RowId) -> Response:
    page.sent_from(team_page, address)
    with page.write() as session:
        formed = forming.consent(session, page.actor, address, invitation_id, page.input(forming.Consent))
    said = "The team is formed." if formed else "You have agreed. Nothing changes until the others have too."
    return page.redirect(f"{page_path(address)}/team", said)


@router.post(f"{_TEAM}/invitations/{{invitation_id}}/decline")
def decline_team(page: Page, address: Address, invitation_id: RowId) -> Response:
    page.sent_from(team_page, address)
    with page.write() as session:
        forming.decline(session, page.actor, address, invitation_id)
    return page.redirect(f"{page_path(address)}/team", "That invitation is closed.")


@router.post(f"{_TEAM}/leave")
def leave_team(page: Page, address: Address) -> Response:
    page.sent_from(team_page, address)
    with page.write() as session:
        forming.leave(session, page.actor, address)
    return page.redirect(
        f"{page_path(address)}/team", "You have left the team. Your grade and uploads are as they were."
    )


@router.get(_TEAMS)
def teams_page(page: Page, address: Address) -> Response:
    with page.read() as session:
        found = overview.list_teams(session, page.actor, address)
        assignment = access.assignment_for(session, page.actor, address)
        return page.render_in(session, assignment.course, "teams/class.html", assignment=assignment, found=found)


@router.get(f"{_TEAMS}.csv")
def download_teams(page: Page, address: Address) -> Response:
    return api.export_teams(page.service, page.actor, address)


@router.post(f"{_TEAMS}/preview", max_body_size=MAX_ROSTER_BODY)
@repeatable
def preview_teams(page: Page, address: Address) -> Response:
    page.sent_from(teams_page, address)
    typed = page.typed.get("addresses", "").strip()
    return _preview(page, address, typed.encode(errors="replace") if typed else page.file()[1])


@router.post(_TEAMS, max_body_size=MAX_ROSTER_BODY * 4 // 3)
def import_teams(page: Page, address: Address) -> Response:
    page.sent_from(teams_page, address)
    sent = page.input(_PreviewedTeams)
    page.if_refused(_preview, address, sent.content)
    done = importing.import_teams(
        page.service.database, page.actor, address, sent.content, sent.revision, dry_run=False
    )
    return page.redirect(f"{page_path(address)}/teams", f"Imported {plural(len(done.teams), 'team')}.")


@router.post(f"{_TEAMS}/members/{{user_id}}/remove")
def remove_from_team(page: Page, address: Address, user_id: RowId) -> Response:
    page.sent_from(teams_page, address)
    with page.write() as session:
        overview.remove_member(session, page.actor, address, user_id)
    return page.redirect(f"{page_path(address)}/teams", "They now work alone. No grade has changed.")


def _preview(page: PageRequest, address: str, content: bytes) -> Response:
    preview = importing.import_teams(page.service.database, page.actor, address, content, dry_run=True)
    with page.read() as session:
        assignment, carried = access.assignment_for(session, page.actor, address), base64.b64encode(content).decode()
        return page.render_in(
            session, assignment.course, "teams/preview.html", assignment=assignment, preview=preview, content=carried
        )
