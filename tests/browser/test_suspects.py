"""The suspect reaches a page that is open, in a file, in a notebook's cell and among several files."""

import pytest
from playwright.sync_api import expect

from grader.course.submissions.receiving import rules_of
from grader.judge.labs import builtin_labs
from grader.workers.leases import Leases
from grader.workers.search_queue import SearchQueue
from grader.workers.worker import grade_claim
from tests.support import ROOT
from tests.support.browser import inspect
from tests.support.classroom import Classroom
from tests.support.notebooks import notebook
from tests.support.several_files import WORK, package_lab, zipped

RIGHT = (ROOT / "tests/solutions/ml_lab_numpy.py").read_text()
FAULTY = RIGHT.replace("w -= rate *", "w += rate *")
_LINES = FAULTY.splitlines(True)
LINE = next(number for number, line in enumerate(_LINES, 1) if "w += rate *" in line)
_DEF = max(number for number, line in enumerate(_LINES[:LINE]) if line.startswith("def "))
CASES = {
    "file": ("lab.py", FAULTY.encode(), f"line {LINE}", "w += rate"),
    "notebook": (
        "lab.ipynb",
        notebook("".join(_LINES[:_DEF]), "".join(_LINES[_DEF:])),
        f"cell 2, line {LINE - _DEF}",
        "w += rate",
    ),
    "files": (
        "net.zip",
        zipped(WORK | {"net/maths.py": WORK["net/maths.py"].replace(b"a > b", b"a < b")}),
        "net/maths.py, line 2",
        "a < b",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_line_appears_without_a_reload(case, open_page, slot, tmp_path):
    """The test is the worker, so that the page is sure to be open before the search ends."""
    name, content, place, code = CASES[case]
    lab = package_lab(tmp_path / "lab") if case == "files" else builtin_labs()["ml_lab"]
    with Classroom(tmp_path / "data", lab, 1, workers=0) as classroom, classroom.server() as server:
        with server.client("student1@example.edu") as client:
            id = client.post("/api/v1/assignments/lab/submissions", files={"file": (name, content)}).json()["id"]
        page = open_page("about:blank")
        session = server.token("student1@example.edu", "session")
        page.context.add_cookies([{"name": "grader_session", "value": session, "url": server.url}])
        page.goto(f"{server.url}/submissions/{id}")

        leases, searches = Leases(classroom.database), SearchQueue(classroom.database)
        run = leases.claim(slow=True, any_run=True)
        leases.finish(run, grade_claim(slot, lab, run))
        page.get_by_text("All checks:").click()
        expect(page.locator(".suspect")).to_have_count(0)

        search = searches.claim()
        searches.finish(search, slot.follow_up(lab, rules_of(lab).read_stored(search.files), search.report))
        link = page.locator(".cause .suspect").get_by_role("link", name=f"Go to {place}", exact=True)
        expect(link).to_be_visible()
        expect(page.locator(".line.first")).to_contain_text(code)
        expect(page.locator("#searching")).to_have_count(0)
        expect(page.locator("#news")).to_contain_text("is marked")
        expect(page.locator("details.card[open]")).to_contain_text("All checks:")
        page.get_by_text("All checks:").click()
        inspect(page, f"suspects-{case}")
        link.click()
        expect(page.locator(".line.suspected:target")).to_contain_text(code)
        expect(page.locator(".line.suspected:target")).to_be_in_viewport()
