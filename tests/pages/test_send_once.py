"""A form that is sent twice is carried out once, and the reply says so."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import select, update

from grader.course.access import Actor
from grader.course.accounts import tokens
from grader.course.courses import invitations
from grader.db.models import SentForm
from grader.db.types import utcnow
from grader.web.pages import send_once
from tests.support.course import open_site, site
from tests.support.course_lab import file_scoring
from tests.support.pages import Browser, words

__all__ = ["site"]  # On both databases, whose locks differ.

ONCE = "sent more than once, and carried out once"
TOKENS = "/account/tokens"


def secret_in(reply):
    return re.search(r"grader_api_[\w-]+", reply.text)[0]


def test_a_double_click_on_hand_in_does_not_say_that_no_attempt_was_used(course):
    lab, tab = course.assignment(max_attempts=2), Browser(course.site, course.student)
    action = f"{course.page_of(lab)}/submissions"
    form = tab.form(course.page_of(lab), action)
    file = file_scoring(90)
    first, second = (tab.post(action, form, file) for _ in range(2))
    assert first.headers["location"] == second.headers["location"]
    page = words(tab.follow(second))
    assert (ONCE in page, "No attempt was used" in page) == (True, False)
    tab.post(action, form, file_scoring(100))
    assert len(course.grade_of(lab)["attempts"]) == 2, "the same page with another file is another upload"


def test_posts_at_one_moment_to_two_web_processes_make_one_token(course, slot, tmp_path_factory):
    url = course.site.database.engine.url.render_as_string(hide_password=False)
    with open_site(url, slot, tmp_path_factory) as other_site:
        tabs = [Browser(each, course.student) for each in (course.site, other_site) * 3]
        for tab in tabs:
            tab.cookies = dict(tabs[0].cookies)
        form = tabs[0].form("/account", TOKENS) | {"name": "Laptop"}
        with ThreadPoolExecutor(len(tabs)) as threads:
            replies = list(threads.map(lambda tab: tab.post(TOKENS, form), tabs))
    (secret,) = {secret_in(reply) for reply in replies}
    assert sum(ONCE in words(reply) for reply in replies) == len(tabs) - 1
    assert [token["name"] for token in course.student.get("tokens")].count("Laptop") == 1
    with course.site.database.read() as session:
        assert not any(secret.encode() in reply for reply in session.scalars(select(SentForm.reply)))


def test_a_secret_is_shown_again_only_to_its_session_and_only_briefly(course):
    tab, later = Browser(course.site, course.student), Browser(course.site, course.student)
    form = tab.form("/account", TOKENS)
    secret, count = secret_in(tab.post(TOKENS, form)), len(course.student.get("tokens"))
    replies = [later.post(TOKENS, form | {"csrf": later.form("/account", TOKENS)["csrf"]})]
    with course.site.database.write() as session:
        session.execute(update(SentForm).values(sent_at=utcnow() - send_once.REPLY_LIFETIME - timedelta(seconds=1)))
    replies.append(tab.post(TOKENS, form))
    for reply in replies:
        assert ("carried out earlier" in words(reply), secret in reply.text) == (True, False)
    assert len(course.student.get("tokens")) == count


def test_a_refused_form_can_be_sent_again(course):
    lab, tab = course.assignment(closes_at="2021-01-01"), Browser(course.site, course.student)
    action, form = f"{course.page_of(lab)}/submissions", tab.form("/account", TOKENS)
    assert tab.post(action, form, file_scoring(90)).status_code == 409
    course.instructor.patch(f"assignments/{lab}", closes_at=None)
    assert tab.post(action, form, file_scoring(90)).status_code == 303


def test_a_form_that_broke_off_is_not_said_to_be_done(course, monkeypatch):
    def no_disk(*_):
        raise OSError

    tab = Browser(course.site, course.student)
    form = tab.form("/account", TOKENS)
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "create_token", no_disk)
        assert tab.post(TOKENS, form).status_code == 503
    assert "Check whether it took effect" in words(tab.post(TOKENS, form))


def test_a_double_click_on_a_one_time_link_still_signs_in(site, course):
    with site.database.write() as session:
        url = invitations.reset_link(session, site.settings, Actor(site.admin.id, is_admin=True), course.student.id)
    tab, path = Browser(site, None), url.removeprefix(site.settings.public_url)
    form = tab.form(path) | {"password": "a long password"}
    before = dict(tab.cookies)
    tab.post(path, form)
    assert tab.post(path, form).status_code == 303
    tab.cookies = before  # The browser abandoned both replies.
    tab.post(path, form)
    assert tab.send("GET", "/account").status_code == 200
