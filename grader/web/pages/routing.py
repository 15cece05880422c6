"""What holds for every page: a session before the body is read, a CSRF token on every post, and refusals as pages."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from grader.course.errors import Forbidden, NotSignedIn
from grader.errors import Refused
from grader.web.errors import Error, Failure, as_json, failure_of
from grader.web.pages.forms import problems_of
from grader.web.pages.visit import Visit

_HEADINGS = {
    403: "You cannot do that here",
    404: "There is nothing here",
    413: "That is too large",
    422: "That does not look right",
    500: "Something went wrong",
    503: "Please try again",
}
_FOR_PROGRAMS = {"/healthz", "/metrics"}
_OUT_OF_DATE = "That form was out of date, so nothing was saved. Reload its page and try again."
_SIGNED_OUT = "You were signed out, so nothing was saved or handed in. Sign in and send it again."


class _PublicRoute(APIRoute):
    public = True

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def visited(request: Request) -> Response:
            request.state.visit = visit = Visit(request)
            await run_in_threadpool(visit.identify)
            if not (self.public or visit.signed_in):
                return await _turn_away(visit)
            try:
                if request.method == "POST":
                    await visit.receive_form()
                    if not visit.form_is_current:
                        if self.public or not _can_keep(visit):
                            raise Forbidden(_OUT_OF_DATE, "csrf")
                        return _offer_again(visit, Forbidden(_OUT_OF_DATE, "csrf"))
                return await handle(request)
            except (Refused, ValidationError) as error:
                if visit.form_page is None:
                    raise
                visit.failure = failure_of(error)
                if isinstance(error, ValidationError):
                    visit.problems = problems_of(error)
                    summary = Error("Nothing was saved. Correct what is marked below.", "invalid")
                    visit.failure = replace(visit.failure, error=summary)
                return await run_in_threadpool(visit.form_page)
            finally:
                await request.close()

        return visited


class _SignedInRoute(_PublicRoute):
    public = False


async def _turn_away(visit: Visit) -> Response:
    request, posted = visit.request, visit.request.method == "POST"
    if posted and visit.by_script:  # Leaving the page would lose what is typed on it.
        raise NotSignedIn(_SIGNED_OUT)
    if posted and _can_keep(visit):
        await visit.receive_form()
        return _offer_again(visit, NotSignedIn(_SIGNED_OUT))
    # A post or a fragment cannot be returned to, but the page that sent it can.
    here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    target = (visit.came_from or "/") if posted or visit.by_script else here
    query = f"?{urlencode({'next': target})}" if target != "/" else ""
    return visit.redirect(f"/sign-in{query}", _SIGNED_OUT if posted else "")


def _can_keep(visit: Visit) -> bool:
    """Text typed on a page of ours. Another site's form must never be offered for sending, nor a password shown."""
    is_text = visit.request.headers.get("content-type") == "application/x-www-form-urlencoded"
    return bool(is_text and visit.came_from and visit.request.url.path not in ("/account/password", "/sign-out"))


def _offer_again(visit: Visit, refusal: Refused) -> Response:
    visit.failure = failure_of(refusal)
    return visit.render("unsent.html")


def page_router(*, public: bool = False) -> APIRouter:
    return APIRouter(route_class=_PublicRoute if public else _SignedInRoute, include_in_schema=False)


def show_failure(request: Request, failure: Failure) -> Response:
    """Reads nothing from the database, which may be what has failed."""
    if request.url.path in _FOR_PROGRAMS:
        return as_json(request, failure)
    visit: Visit = getattr(request.state, "visit", None) or Visit(request)
    if failure.status == 413 and visit.came_from:  # The body was never read, so no route can show its form again.
        return visit.redirect(visit.came_from, f"Nothing was saved or handed in. {failure.error.detail}", "bad")
    visit.failure = failure
    return visit.render("error.html", heading=_HEADINGS.get(failure.status, HTTPStatus(failure.status).phrase))


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


Visiting = Annotated[Visit, Depends(_visit)]
