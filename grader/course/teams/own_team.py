"""A student's team and invitations, as they may see them."""

from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.teams import forming
from grader.course.teams.membership import Teams, list_teammates
from grader.db.models import TeamInvitation


@dataclass(frozen=True)
class InvitationView:
    """Until the one invited consents, the team that invites sees only the address that it typed."""

    id: int
    to_you: bool
    sender: str
    address: str
    members: list[str] = field(default_factory=list)  # Of the team that it would make.
    waiting_for: list[str] = field(default_factory=list)
    your_turn: bool = False
    refusal: str | None = None  # Why you cannot consent.
    effects: list[str] = field(default_factory=list)  # On your grades, attempts and late days.
    revision: str = ""


@dataclass(frozen=True)
class OwnTeam:
    name: str | None
    team_size: int
    teammates: list[str]
    invitations: list[InvitationView]
    cannot_invite: str | None
    cannot_leave: str | None


def get_own_team(session: Session, actor: Actor, address: str) -> OwnTeam:
    assignment, user_id = access.assignment_for(session, actor, address), actor.user_id
    teams = Teams(session, assignment)
    return OwnTeam(
        teams.name_of(user_id),
        assignment.team_size,
        list_teammates(session, assignment, user_id),
        [_view(session, teams, each, user_id) for each in forming.list_invitations(session, teams, user_id)],
        forming.why_cannot_invite(session, teams, user_id),
        forming.why_cannot_leave(session, teams, user_id),
    )


def _view(session: Session, teams: Teams, invitation: TeamInvitation, user_id: int) -> InvitationView:
    known = invitation.id, invitation.invitee_id == user_id, teams.students[invitation.sender_id].name
    proposal = forming.proposal_for(session, teams, invitation, user_id)
    if proposal is None:
        return InvitationView(*known, invitation.address)
    refusal = forming.why_cannot_consent(session, teams, invitation, user_id)
    return InvitationView(
        *known,
        invitation.address,
        members=teams.student_names(proposal.group.user_ids),
        waiting_for=teams.student_names(proposal.waiting_for),
        # Where nobody is left to wait for, as after a member was dropped, any of them can complete it.
        your_turn=user_id in (proposal.waiting_for or proposal.effects),
        refusal=refusal,
        effects=[] if refusal else proposal.effects.get(user_id, []),
        revision="" if refusal else proposal.revisions.get(user_id, ""),
    )
