"""A regrade request and its notices, as the student and as staff."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import fill, follow, inspect, press, sees
from tests.support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), workers=1) as server:
        server.wait_until_idle()
        yield server


def test_a_student_asks_staff_resolve_and_the_student_hears(visit):
    student = visit("student14", "/courses/demo")
    sees(student, "Reply to your regrade request")
    inspect(student, "notices")
    follow(student, "Comment from staff")
    sees(student, "Resolved, changed")
    feedback = student.url
    follow(student, "Ask for a regrade")
    student.get_by_label("What is wrongly graded?").select_option(index=1)
    fill(student, {"Why?": "This one is <b>right</b> too."})
    inspect(student, "dispute-new")
    press(student, "Send the request")
    sees(student, "Waiting for staff")
    follow(student, "Machine Learning")
    press(student, "Mark as read")
    expect(student.locator("main")).not_to_contain_text("New for you")

    staff = visit("instructor", "/courses/demo")
    follow(staff, "Requests")
    inspect(staff, "dispute-queue")
    staff.get_by_role("listitem").filter(has_text="Student 14").get_by_role("link").click()
    sees(staff, "This one is <b>right</b> too.")
    fill(staff, {"Reply": "Which line do you mean?"})
    press(staff, "Send the reply")
    sees(staff, "Staff replied")
    staff.get_by_label("New points").fill("999")
    fill(staff, {"Reason": "Found it."})
    press(staff, "Resolve the request")
    sees(staff, "This is worth")
    inspect(staff, "dispute-staff")
    staff.get_by_label("New points").fill("0,25")
    press(staff, "Resolve the request")
    sees(staff, "Changed from 0 to 0.25")

    student.reload()
    follow(student, "Reply to your regrade request")
    sees(student, "Found it.")
    inspect(student, "dispute-student")
    student.goto(feedback)
    sees(student, "Staff gave this check points")
    inspect(student, "dispute-feedback")

    staff.goto(staff.url.split("/disputes")[0] + "/courses/demo/assignments/ml_lab/statistics")
    with staff.expect_download() as download:
        follow(staff, "Zip for Dolos or MOSS")
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 12  # Ten students, the starter and info.csv.
