"""Campus sign-in by OpenID Connect: the code flow, with PKCE. Authlib checks the state, the nonce and the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import Response
from starlette.concurrency import run_in_threadpool

from grader.course.accounts import accounts
from grader.course.errors import NotFound, NotSignedIn
from grader.web.limits import Work
from grader.web.pages.request import PageRequest, local_path
from grader.web.pages.routes.signin import redirect_signed_in, sign_in_page
from grader.web.pages.routing import Page, page_router

public_router = page_router(public=True)

_CALLBACK = "/sign-in/campus/callback"
_log = logging.getLogger(__name__)


@public_router.get("/sign-in/campus")
async def go_to_campus(page: Page, next: str = "/") -> Response:
    provider = _provider(page)
    page.if_refused(sign_in_page, next)
    # Authlib keeps its state in the request's session, which here is a signed cookie that only this browser holds.
    page.request.scope["session"] = state = {"next": local_path(next)}
    with _dealing_with_provider():
        await _check_issuer(page, provider)
        response: Response = await provider.authorize_redirect(page.request, page.settings.public_url + _CALLBACK)
    page.cookies.set_signed(response, "campus", state)
    return response


@public_router.get(_CALLBACK)
async def return_from_campus(page: Page) -> Response:
    provider = _provider(page)
    page.request.scope["session"] = state = page.cookies.get_signed("campus") or {}
    target = state.get("next", "/")
    page.if_refused(sign_in_page, target)
    with _dealing_with_provider():
        await _check_issuer(page, provider)
        token = await provider.authorize_access_token(page.request)
        identity = token["userinfo"]
        profile = identity if "email" in identity else await provider.userinfo(token=token)
    verified = profile.get("email_verified", page.settings.oidc_trust_email) in (True, "true")

    def start_session() -> str:
        with page.write() as session:
            return accounts.sign_in_externally(
                session,
                page.settings,
                issuer=identity["iss"],
                subject=identity["sub"],
                verified_email=profile.get("email") if verified else None,
                name=profile.get("name") or "",
            )

    async with page.service.limits.semaphores[Work.PASSWORD]:
        response = redirect_signed_in(page, await run_in_threadpool(start_session), target)
    page.cookies.delete(response, "campus")
    return response


def _provider(page: PageRequest) -> Any:
    """Made once, so that it keeps the provider's metadata and keys."""
    settings, state = page.settings, page.request.app.state
    if not settings.oidc_issuer:
        raise NotFound("This server has no campus sign-in.")
    if not hasattr(state, "campus"):
        from authlib.integrations.starlette_client import OAuth  # Slow to import, and many servers never need it.

        state.campus = OAuth().register(
            "campus",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{settings.oidc_issuer.removesuffix('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "timeout": 10},
        )
    return state.campus


async def _check_issuer(page: PageRequest, provider: Any) -> None:
    """Authlib holds the ID token to the issuer that the metadata names, which must be ours (Discovery 1.0, 4.3)."""
    named = (await provider.load_server_metadata())["issuer"]
    if named.removesuffix("/") != (page.settings.oidc_issuer or "").removesuffix("/"):
        raise ValueError(f"The provider calls itself {named}, which is not GRADER_OIDC_ISSUER.")


@contextmanager
def _dealing_with_provider() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The network, OAuth and JOSE each have errors of their own, and all mean the same here.
        _log.warning("Campus sign-in failed", extra={"error": repr(error)[:500]})
        raise NotSignedIn("Campus sign-in did not go through. Try again, or tell your instructor.", "campus") from None
