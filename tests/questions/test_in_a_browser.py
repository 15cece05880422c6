"""ml_lab's questions on a live server, from a student's first keystroke to the marked result."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, fill, follow, inspect, open_page, press, sees
from tests.support.questions import parts
from tests.support.server import Server

pytestmark = pytest.mark.slow

__all__ = ["chromium", "open_page"]

ESSAY = "Both v and h are 0.\n<script>alert(1)</script> So only $c$ moves."


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, workers=0) as server, server.client("instructor@example.edu") as instructor:
        new = {"id": "written", "title": "On paper", "lab": "ml_lab", "kind": "questions", "max_attempts": 2}
        instructor.post("/api/v1/courses/demo/assignments", json=new).raise_for_status()
        yield server


def test_from_draft_to_mark(server, open_page):
    page = open_page(server.links["student1@example.edu"])
    press(page, "Sign in")
    follow(page, "On paper")
    probability, loss = page.get_by_label("The probability of class 1"), page.get_by_label("The loss")
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    names = [node["name"]["value"] for node in tree if node.get("role", {}).get("value") == "textbox"]
    assert len(set(names)) == len(names) == 20, "a screen reader must tell every field apart"
    probability.fill("50 %")
    sees(page, "Read as 0.5. Draft saved.")
    page.get_by_label("Why does starting").fill(ESSAY)
    expect(page.locator("[id='network.why-note']")).to_contain_text("Draft saved.")
    page.reload()
    expect(page.get_by_label("Why does starting")).to_have_value(ESSAY)

    page.context.set_offline(True)
    loss.fill("ln 2")
    sees(page, "Not saved.")
    page.context.set_offline(False)
    loss.press("Enter")
    sees(page, "Your draft is saved. It is not handed in.")
    press(page, "Hand in")
    sees(page, "Correct what is marked below.")
    sees(page, "0 used, 2 left")
    inspect(page, "questions-refused")
    loss.fill("0,693")
    press(page, "Hand in")
    sees(page, "answers are blank")
    page.get_by_label("Allow blanks").check()
    press(page, "Hand in")
    sees(page, "To be marked")

    staff = open_page(server.links["instructor@example.edu"])
    press(staff, "Sign in")
    follow(staff, "On paper")
    follow(staff, "Mark explanations")
    inspect(staff, "questions-queue")
    press(staff, "Mark 1")
    sees(staff, "<script>alert(1)</script>")
    staff.get_by_label("have the factor v").check()
    staff.get_by_label("has the factor h").check()
    fill(staff, {"Other points": "99", "Comment": "What would a random start change?"})
    press(staff, "Save, then the next")
    sees(staff, "This part is worth 10 points.")
    inspect(staff, "questions-mark")
    fill(staff, {"Other points": ""})
    press(staff, "Save, then the next")
    sees(staff, "0 explanations to mark")
    staff.get_by_label("One student's draft").select_option(label="Student 1")
    press(staff, "Open")
    sees(staff, "0,693")
    inspect(staff, "questions-draft")

    page.reload()
    sees(page, "16 / 100")
    sees(page, "What would a random start change?")
    inspect(page, "questions-sheet")


def test_the_demo_has_explanations_to_mark(server):
    with server.client("instructor@example.edu") as instructor:
        waiting = instructor.get("/api/v1/assignments/ml_lab-questions/marking").json()
        assert len(waiting) == 3 * 4
        sheet = instructor.get(f"/api/v1/answers/{waiting[0]['sheet_id']}").json()
    assert all(part["score"] == part["max_score"] for part in parts(sheet).values() if part["kind"] == "number")
