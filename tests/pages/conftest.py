import pytest

from tests.support.course import course, open_site
from tests.support.course_mail import MailServer
from tests.support.pages import Reader

__all__ = ["course"]


@pytest.fixture(scope="module")
def site(slot, tmp_path_factory):
    """On SQLite alone: the walk over every route in tests/api covers the pages on both databases."""
    with open_site(None, slot, tmp_path_factory) as site:
        yield site


@pytest.fixture
def student(course):
    return Reader(course.site, course.student)


@pytest.fixture
def instructor(course):
    return Reader(course.site, course.instructor)


@pytest.fixture
def mail(site, monkeypatch):
    with MailServer() as server:
        for name, value in {"smtp_host": "127.0.0.1", "smtp_port": server.port, "smtp_security": "none"}.items():
            monkeypatch.setattr(site.settings, name, value)
        yield server
