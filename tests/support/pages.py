"""Uses the pages as a browser without scripts would, on a site from tests/support/course.py."""

import html
import re

from grader.course.accounts.tokens import hashed


def send_as(site, person, method, url, *, data=None, headers=None, **request):
    """With a new session of theirs as the cookie, and its CSRF token. A CI token goes in as it is, to be refused."""
    if person is None:
        name, cookie = "browser", "a-stranger"
    else:
        is_ci = person.token.startswith("grader_ci_")
        name, cookie = "session", person.token if is_ci else site.person(person.email, "session").token
    if method == "POST":
        request["data"] = {"csrf": hashed(f"csrf {cookie}"), **(data or {})}
    # A CI token signs nobody in, so its forms are a stranger's.
    cookies = f"grader_{name}={cookie}" + (f"; grader_browser={cookie}" if person else "")
    reply = site.client.request(method, url, headers={"Cookie": cookies, **(headers or {})}, **request)
    site.client.cookies.clear()
    return reply


class Reader:
    def __init__(self, site, person):
        self.site, self.person = site, person

    def get(self, url, **request):
        return send_as(self.site, self.person, "GET", url, follow_redirects=False, **request)

    def post(self, url, file=None, **data):
        files = {"file": ("sums.py", file)} if file is not None else None
        return send_as(self.site, self.person, "POST", url, data=data, files=files, follow_redirects=False)

    def read(self, url):
        reply = self.get(url)
        assert reply.status_code == 200, words(reply)
        return words(reply)


def words(reply):
    """The page's text."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def fields(reply):
    """What the page's text boxes and hidden fields hold, by name."""
    found = re.findall(r'<input[^>]* name="([^"]*)"[^>]* value="([^"]*)"', reply.text)
    return {html.unescape(name): html.unescape(value) for name, value in found}
