"""Uses the pages as a browser without scripts would, on a site from tests/support/course.py."""

import html.parser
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


class Browser:
    """One session, for tests that send a page's forms back as they were drawn."""

    def __init__(self, site, person):
        self.site = site
        self.cookies = {"grader_session": site.person(person.email, "session").token} if person else {}

    def send(self, method, url, **request):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        reply = self.site.client.request(method, url, headers={"Cookie": cookies}, follow_redirects=False, **request)
        self.site.client.cookies.clear()
        for header in reply.headers.get_list("set-cookie"):
            name, value = header.partition(";")[0].split("=", 1)
            self.cookies[name] = value
        return reply

    def form(self, url, action=None):
        """The fields of the form that the page at `url` posts to `action`, by default to its own address."""
        return forms(self.send("GET", url))[action or url]

    def post(self, action, data, file=None):
        return self.send("POST", action, data=data, files=None if file is None else {"file": ("sums.py", file)})

    def follow(self, reply):
        return self.send("GET", reply.headers["location"])


def forms(reply):
    """What each of the page's forms would post if nobody touched it, by action."""
    parser = _FormParser()
    parser.feed(reply.text)
    return parser.forms


class _FormParser(html.parser.HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._fields, self._control = {}, {}, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._fields = {}
            if given.get("method") == "post":
                self.forms[given["action"]] = self._fields
        elif tag == "input" and given.get("type") != "file" and (given.get("type") != "checkbox" or "checked" in given):
            self._fields[given["name"]] = given.get("value", "")
        elif tag in ("select", "textarea"):
            self._control = given["name"]
        elif tag == "option" and self._control and ("selected" in given or self._control not in self._fields):
            self._fields[self._control] = given["value"]

    def handle_data(self, text):
        if self._control and self.lasttag == "textarea":
            self._fields[self._control] = text.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._control = None
