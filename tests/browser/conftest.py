import pytest

from tests.support.browser import chromium, open_page

__all__ = ["chromium", "open_page"]


@pytest.fixture
def visit(server, open_page):
    """Opens a page of the module's demo server, signed in."""

    def visit(who, path, **options):
        cookie = {"name": "grader_session", "value": server.token(f"{who}@example.edu", "session"), "url": server.url}
        page = open_page("about:blank", **options)
        page.context.add_cookies([cookie])
        page.goto(server.url + path)
        return page

    return visit
