"""One's own password and tokens, and the administrator's page."""

from fastapi import Response

from grader.course.accounts import accounts, administration, tokens
from grader.course.courses import courses, invitations
from grader.course.times import zone_names
from grader.web.api.accounts import Someone
from grader.web.api.routing import RowId
from grader.web.pages.routing import Visiting, page_router
from grader.web.pages.visit import Visit
from grader.web.service import client_address

router = page_router()


@router.get("/account")
def account_page(visit: Visiting) -> Response:
    return _account(visit)


def _account(visit: Visit, secret: str | None = None) -> Response:
    with visit.read() as session:
        user, own = accounts.own_account(session, visit.actor), tokens.list_tokens(session, visit.actor)
        return visit.render("account/account.html", user=user, tokens=own, secret=secret)


@router.post("/account/password")
def change_password(visit: Visiting) -> Response:
    visit.if_refused(account_page)
    change = visit.input(accounts.PasswordChange)
    accounts.change_password(visit.service.database, visit.actor, change, client_address(visit.request))
    return visit.redirect("/account", "Your password is changed, and your other browsers are signed out.")


@router.post("/account/tokens")
def create_token(visit: Visiting) -> Response:
    visit.if_refused(account_page)
    with visit.write() as session:
        _, secret = tokens.create_token(session, visit.actor, visit.input(tokens.NewToken))
    return _account(visit, secret)


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(visit: Visiting, token_id: RowId) -> Response:
    with visit.write() as session:
        tokens.revoke_token(session, visit.actor, token_id)
    return visit.redirect("/account", "The token is revoked.")


@router.get("/admin")
def admin_page(visit: Visiting) -> Response:
    with visit.read() as session:
        administrators = administration.list_administrators(session, visit.actor)
        return visit.render("account/admin.html", administrators=administrators, zones=zone_names().values())


@router.post("/admin/courses")
def create_course(visit: Visiting) -> Response:
    visit.if_refused(admin_page)
    with visit.write() as session:
        course = courses.create_course(session, visit.actor, visit.input(courses.NewCourse))
    return visit.redirect(f"/courses/{course.id}/people", "The course is made. Add its instructor and its students.")


@router.post("/admin/administrators")
def set_administrator(visit: Visiting) -> Response:
    visit.if_refused(admin_page)
    with visit.write() as session:
        user = accounts.set_administrator(session, visit.actor, visit.input(accounts.Administrator))
    said = f"{user.label} is {'now' if user.is_admin else 'no longer'} an administrator."
    if user.is_admin and not user.password_hash:
        said += " To give them a password, make a reset link."
    return visit.redirect("/admin", said)


@router.post("/admin/reset-link")
def make_reset_link(visit: Visiting) -> Response:
    visit.if_refused(admin_page)
    with visit.write() as session:
        user = administration.account_named(session, visit.actor, visit.input(Someone).email)
        url = invitations.reset_link(session, visit.settings, visit.actor, user.id)
    return visit.render("account/reset_link.html", user=user, url=url, back="/admin")
