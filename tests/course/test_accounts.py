from datetime import timedelta

import pytest
from sqlalchemy import update

from grader.course.accounts import accounts, links, throttle, tokens
from grader.course.errors import Forbidden, NotSignedIn, TooOften
from grader.db.models import Link, Token
from grader.db.types import utcnow
from tests.support.course import Course
from tests.support.course_mail import MailServer
from tests.support.pages import Reader

PASSWORD = "correct horse battery"


def redeem(site, url, **form):
    return site.client.post(f"/api/v1/link/{url.rpartition('/')[2]}", json=form)


def invite(course, person):
    (invitation,) = course.instructor.post(f"courses/{course.id}/invitations", user_ids=[person.id])
    return invitation


def activate(course, person):
    return redeem(course.site, invite(course, person)["url"], password=PASSWORD).json()["token"]


def sign_in(site, person, password=PASSWORD, address="192.0.2.1"):
    return accounts.sign_in(site.database, site.settings, f" {person.email.upper()}", password, address)


def works(site, secret):
    return site.client.get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).is_success


@pytest.fixture
def mailbox(site, monkeypatch):
    with MailServer() as server:
        for name, value in {"smtp_host": "127.0.0.1", "smtp_port": server.port, "smtp_security": "none"}.items():
            monkeypatch.setattr(site.settings, name, value)
        yield server


def test_an_invitation_survives_being_looked_at_and_works_once(course):
    site, url = course.site, invite(course, course.student)["url"]
    with site.database.read() as session:
        assert links.find_link(session, url.rpartition("/")[2]).user_id == course.student.id
    assert [redeem(site, url, **form).status_code for form in ({}, {"password": "short"})] == [422, 422]
    assert works(site, redeem(site, url, password=PASSWORD).json()["token"])
    assert redeem(site, url, password=PASSWORD).json()["code"] == "link_expired"
    assert works(site, sign_in(site, course.student))
    assert course.instructor.post(f"courses/{course.id}/invitations", user_ids=[course.student.id]) == []


def test_links_and_sessions_expire(course):
    url, secret = invite(course, course.ta)["url"], activate(course, course.student)
    with course.site.database.write() as session:
        past = utcnow() - timedelta(seconds=1)
        session.execute(update(Link).values(expires_at=past))
        session.execute(update(Token).filter_by(hash=tokens.hashed(secret)).values(expires_at=past))
    assert redeem(course.site, url, password=PASSWORD).status_code == 404
    assert not works(course.site, secret)


def test_an_instructor_gets_no_link_to_an_account_with_other_rights(course):
    for outsider in (Course(course.site).instructor, course.site.admin):
        course.member(email=outsider.email)
        assert invite(course, outsider)["url"] is None
        member = f"courses/{course.id}/members/{outsider.id}"
        assert course.instructor.send("POST", f"{member}/reset-link").status_code == 403
        assert course.instructor.send("PATCH", member, json={"email": "mine@example.edu"}).status_code == 403


def test_a_link_in_somebodys_list_dies_when_its_account_gains_rights(course):
    url = invite(course, course.student)["url"]
    Course(course.site).member("instructor", course.student.email)
    assert redeem(course.site, url, password=PASSWORD).status_code == 404


def test_mailed_links_are_not_shown_and_a_reset_ends_old_sessions(course, mailbox):
    site = course.site
    invitation = invite(course, course.student)
    assert (invitation["sent"], invitation["url"]) == (True, None)
    site.finish_jobs()
    old = redeem(site, mailbox.last_link(course.student.email), password=PASSWORD).json()["token"]
    for email in ["nobody@example.edu", *[course.student.email] * 5]:
        assert site.client.post("/api/v1/password-resets", json={"email": email}).status_code == 202
        site.finish_jobs()
    assert len(mailbox.messages) == 1 + links.RESET_MAILS
    assert redeem(site, mailbox.last_link(course.student.email), password="another long password").is_success
    assert not works(site, old)
    assert not works(site, course.student.token)
    with pytest.raises(NotSignedIn):
        sign_in(site, course.student)


def test_links_are_listed_once_mailing_them_has_failed(course, mailbox):
    mailbox.close()
    assert all(each["sent"] for each in course.instructor.post(f"courses/{course.id}/invitations"))
    course.site.finish_jobs()
    jobs = course.ta.get(f"courses/{course.id}/queue")["jobs"]
    assert ["ConnectionRefusedError" in job["error"] for job in jobs] == [True] * 3
    listed = course.instructor.call("POST", f"courses/{course.id}/invitations.csv").decode()
    assert listed.count("/link/") == 3


def test_guessing_is_throttled_and_the_class_behind_that_address_is_not(course):
    site, classmate = course.site, course.member()
    for person in (course.student, classmate):
        activate(course, person)
    for _ in range(accounts.TRIES_FROM_ONE_ADDRESS):
        with pytest.raises(NotSignedIn):
            sign_in(site, course.student, "a guess", "192.0.2.7")
    with pytest.raises(TooOften):
        sign_in(site, course.student, address="192.0.2.7")
    assert sign_in(site, course.student, address="192.0.2.8")
    with site.database.write() as session:
        for _ in range(accounts.NOISY_ADDRESS):
            throttle.strike(session, "from 192.0.2.7")
    for _ in range(accounts.TRIES_FROM_A_NOISY_ADDRESS + 1):
        assert sign_in(site, classmate, address="192.0.2.7")


def test_changing_a_password_needs_the_current_one(course):
    other_session = activate(course, course.student)
    change = {"current": "wrong", "new": "another long password"}
    assert course.student.send("PUT", "me/password", json=change).json()["code"] == "wrong_password"
    course.student.put("me/password", **change | {"current": PASSWORD})
    assert sign_in(course.site, course.student, change["new"])
    assert not works(course.site, other_session)


def test_campus_sign_in_ties_one_subject_to_one_account(course):
    def external(subject, email):
        with course.site.database.write() as session:
            identity = {"issuer": f"https://{course.id}.edu", "subject": subject, "verified_email": email}
            secret = accounts.sign_in_externally(session, course.site.settings, **identity)
            return tokens.authenticate(session, secret).user_id

    assert external("1", course.student.email.upper()) == course.student.id
    url = course.instructor.post(f"courses/{course.id}/members/{course.student.id}/reset-link")["url"]
    held = redeem(course.site, url, password=PASSWORD).json()["token"]
    assert external("1", course.ta.email) == course.student.id
    assert not works(course.site, held)
    for email in (course.student.email, "stranger@example.edu", "a-login", None):
        with pytest.raises(Forbidden):
            external("2", email)


def test_a_token_is_stored_hashed_and_can_be_revoked(course):
    made = course.student.post("tokens", name="laptop")
    with course.site.database.read() as session:
        assert made["token"] not in str(vars(session.get_one(Token, made["id"])))
    assert works(course.site, made["token"])
    course.student.call("DELETE", f"tokens/{made['id']}")
    assert not works(course.site, made["token"])


def test_nobody_removes_their_own_rights(course):
    own, admin = f"courses/{course.id}/members/{course.instructor.id}", course.site.admin
    assert course.instructor.send("PATCH", own, json={"role": "ta"}).status_code == 409
    assert admin.send("PUT", "administrators", json={"email": admin.email, "is_admin": False}).status_code == 409


def opens(course, secret):
    return course.site.client.get(
        f"/api/v1/courses/{course.id}", headers={"Authorization": f"Bearer {secret}"}
    ).is_success


@pytest.mark.parametrize("enrol", ["as staff", "by roster"])
@pytest.mark.parametrize("link", ["invitation", "reset"])
def test_a_link_shown_to_an_instructor_opens_no_other_course(course, link, enrol):
    site, other, email = course.site, Course(course.site), course.student.email
    made = f"courses/{course.id}/members/{course.student.id}/reset-link"
    url = (invite(course, course.student) if link == "invitation" else course.instructor.post(made))["url"]
    held = redeem(site, url, password=PASSWORD).json()["token"]
    if enrol == "as staff":
        other.member("instructor", email)
    else:
        other.instructor.call("POST", f"courses/{other.id}/roster", files={"file": f"Email\n{email}".encode()})
    assert (opens(course, held), opens(other, held), opens(other, sign_in(site, course.student))) == (
        True,
        False,
        False,
    )
    assert "invitation" in Reader(site, course.student).read("/")

    # Nor does the second course's link take over the first: it needs the password.
    url = invite(other, course.student)["url"]
    assert "Your present password" in Reader(site, None).read(url)
    assert redeem(site, url, password="another long password").json()["code"] == "wrong_password"
    both = redeem(site, url, password=PASSWORD).json()["token"]
    assert (opens(course, both), opens(other, both)) == (True, True)


def test_a_link_kept_until_after_another_enrolment_opens_only_its_own_course(course):
    url, other = invite(course, course.student)["url"], Course(course.site)
    other.member(email=course.student.email)
    held = redeem(course.site, url, password=PASSWORD).json()["token"]
    assert (opens(course, held), opens(other, held)) == (True, False)


@pytest.mark.parametrize("proof", ["campus", "mail", "administrator's link", "promotion"])
def test_whoever_held_the_link_is_shut_out_when_the_owner_arrives(course, proof, request):
    site, other, email = course.site, Course(course.site), course.student.email
    course.student.token = held = activate(course, course.student)
    ci = course.student.post("tokens", kind="ci")["token"]
    spare = course.instructor.post(f"courses/{course.id}/members/{course.student.id}/reset-link")["url"]
    other.member(email=email)
    if proof == "promotion":
        site.admin.put("administrators", email=email)
    elif proof == "campus":
        with site.database.write() as session:
            own = accounts.sign_in_externally(session, site.settings, issuer="i", subject=email, verified_email=email)
        assert opens(other, own)
    else:
        if proof == "mail":
            mailbox = request.getfixturevalue("mailbox")
            invite(other, course.student)
            site.finish_jobs()
        url = (
            mailbox.last_link(email)
            if proof == "mail"
            else site.admin.post(f"users/{course.student.id}/reset-link")["url"]
        )
        assert opens(other, redeem(site, url, password="the owner's password").json()["token"])
    assert redeem(site, spare, password=PASSWORD).status_code == 404
    with pytest.raises(NotSignedIn):
        sign_in(site, course.student)
    for secret in (held, ci):
        with site.database.read() as session, pytest.raises(NotSignedIn):
            tokens.authenticate(session, secret)


def test_giving_a_proven_account_anothers_address_gains_nothing(course):
    site, other, address = course.site, Course(course.site), f"newcomer@{course.id}.edu"
    url = site.admin.post(f"users/{course.student.id}/reset-link")["url"]
    held = redeem(site, url, password=PASSWORD).json()["token"]
    course.instructor.patch(f"courses/{course.id}/members/{course.student.id}", email=address)
    other.member("instructor", address)
    assert (opens(course, held), opens(other, held)) == (True, False)
