"""Campus sign-in, against a real OpenID provider on a loopback port."""

import httpx
import pytest

from tests.support import free_port
from tests.support.campus import provider
from tests.support.course import open_site
from tests.support.pages import words

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def campus():
    with provider() as issuer, httpx.Client(base_url=issuer, trust_env=False) as client:
        yield client


def site_for(issuer, slot, tmp_path_factory, **settings):
    client = {"oidc_client_id": "grader", "oidc_client_secret": "secret", "public_url": "http://testserver"}
    return open_site(None, slot, tmp_path_factory, oidc_issuer=str(issuer), **client, **settings)


@pytest.fixture
def site(campus, slot, tmp_path_factory):
    with site_for(campus.base_url, slot, tmp_path_factory) as site:
        yield site


def way_back(site, campus, subject, change=lambda url: url, **claims):
    """Sign in at the provider, and give the address to which it sends the browser."""
    campus.put(f"/users/{subject}", json=claims).raise_for_status()
    there = httpx.URL(site.client.get("/sign-in/campus?next=/account", follow_redirects=False).headers["location"])
    assert there.params["code_challenge_method"] == "S256"
    return campus.post(change(there), data={"sub": subject}).headers["location"]


def signed_in(site):
    return site.client.get("/account").url.path == "/account"


def test_a_verified_address_finds_its_account_once_and_the_subject_does_ever_after(site, campus):
    person = site.person()
    assert "campus account" in words(site.client.get("/sign-in"))
    for address in (person.email.upper(), "renamed@example.edu"):
        reply = site.client.get(way_back(site, campus, "first", email=address, email_verified=True))
        assert (reply.url.path, person.email in reply.text) == ("/account", True)
        site.client.cookies.clear()
    reply = site.client.get(way_back(site, campus, "second", email=person.email, email_verified=True))
    assert "tied to another campus account" in words(reply)


@pytest.mark.parametrize(
    ("trusting", "claims", "let_in"),
    [(False, {}, False), (True, {}, True), (True, {"email_verified": False}, False)],
)
def test_an_address_must_be_verified_or_trusted(campus, slot, tmp_path_factory, trusting, claims, let_in):
    with site_for(campus.base_url, slot, tmp_path_factory, oidc_trust_email=trusting) as site:
        reply = site.client.get(way_back(site, campus, "someone", email=site.person().email, **claims))
        assert ("verified email address" in words(reply)) != let_in
        assert signed_in(site) == let_in


def test_someone_on_no_roster_is_told_so(site, campus):
    reply = site.client.get(way_back(site, campus, "visitor", email="visitor@example.edu", email_verified=True))
    assert (reply.status_code, "on no course's roster" in words(reply)) == (403, True)


def test_a_reply_for_another_browser_or_another_nonce_signs_nobody_in(site, campus):
    claims = {"email": site.person().email, "email_verified": True}
    back = way_back(site, campus, "someone", **claims)
    site.client.cookies.clear()
    assert "did not go through" in words(site.client.get(back))
    back = way_back(site, campus, "someone", lambda url: url.copy_set_param("nonce", "another"), **claims)
    assert "did not go through" in words(site.client.get(back))
    assert not signed_in(site)
    site.client.get(way_back(site, campus, "someone", **claims))
    assert signed_in(site)


def test_a_provider_that_is_down_leaves_the_password_form(slot, tmp_path_factory):
    with site_for(f"http://127.0.0.1:{free_port()}", slot, tmp_path_factory) as site:
        page = words(site.client.get("/sign-in/campus"))
    assert "did not go through" in page
    assert "Password" in page


def test_a_provider_that_names_another_issuer_is_refused(site):
    site.client.get("/sign-in/campus", follow_redirects=False)
    site.client.app.state.campus.server_metadata["issuer"] = "https://another.example.edu"
    assert "did not go through" in words(site.client.get("/sign-in/campus", follow_redirects=False))
