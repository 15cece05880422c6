"""Signing in by password or one-time link, and signing out."""

from fastapi import Response
from starlette.background import BackgroundTask

from grader.course.accounts import accounts, links, tokens
from grader.web.api.accounts import Credentials, Someone
from grader.web.pages.routing import Visiting, page_router
from grader.web.pages.visit import Visit, local_path
from grader.web.service import client_address

router = page_router()
public_router = page_router(public=True)


def enter(visit: Visit, secret: str, target: str = "/") -> Response:
    """Hand the browser its new session."""
    response = visit.redirect(local_path(target))
    visit.set_cookie(response, "session", secret, visit.settings.session_days * 86400)
    return response


@public_router.get("/sign-in")
def sign_in_page(visit: Visiting, next: str = "/") -> Response:
    return visit.render("account/sign_in.html", next=local_path(next))


@public_router.post("/sign-in")
def sign_in(visit: Visiting) -> Response:
    target = visit.typed.get("next", "/")
    visit.if_refused(sign_in_page, target)
    given, address = visit.input(Credentials), client_address(visit.request)
    secret = accounts.sign_in(visit.service.database, visit.settings, given.email, given.password, address)
    return enter(visit, secret, target)


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    with visit.write() as session:
        tokens.sign_out(session, visit.actor)
    response = visit.redirect("/sign-in", "You are signed out.")
    visit.set_cookie(response, "session", None)
    return response


@public_router.get("/link/{secret}")
def link_page(visit: Visiting, secret: str) -> Response:
    with visit.read() as session:
        link = links.find_link(session, secret)
        return visit.render("account/link.html", link=link, only_joins=links.only_joins(link))


@public_router.post("/link/{secret}")
def redeem_link(visit: Visiting, secret: str) -> Response:
    visit.if_refused(link_page, secret)
    return enter(
        visit, links.redeem_link(visit.service.database, visit.settings, secret, visit.input(links.Redemption))
    )


@public_router.get("/forgot-password")
def forgot_password_page(visit: Visiting) -> Response:
    return visit.render("account/forgot_password.html")


@public_router.post("/forgot-password")
def ask_for_reset(visit: Visiting) -> Response:
    visit.if_refused(forgot_password_page)
    someone = visit.input(Someone)
    response = visit.redirect("/sign-in", "If that account exists, a link to reset its password is on its way.")
    response.background = BackgroundTask(links.mail_reset_link, visit.service.database, visit.settings, someone.email)
    return response
