"""What staff and students see when grading goes wrong, or staff type something doubtful."""

from grader.course.labs import add_lab_version
from grader.db.models import RunStatus
from tests.support.browser import fill, follow, inspect, press, sees
from tests.support.classroom import Classroom, small_lab

BROKEN = """import pytest

@pytest.fixture(params=range(5))
def data():
    raise OSError("data.csv is missing")

def test_it(student, data): pass
"""


def open_as(open_page, server, email, path):
    cookie = {"name": "grader_session", "value": server.token(email, "session"), "url": server.url}
    page = open_page(f"{server.url}/sign-in")
    page.context.add_cookies([cookie])
    page.goto(server.url + path)
    return page


def test_a_broken_lab_is_mended_from_the_queue(tmp_path, open_page):
    broken = small_lab(tmp_path / "broken", checks=BROKEN)
    with Classroom(tmp_path / "data", broken, workers=1) as classroom, classroom.server() as server:
        classroom.wait_until(classroom.upload(classroom.students[0]), RunStatus.FAILED)
        with classroom.database.write() as session:
            add_lab_version(session, small_lab(tmp_path / "mended"))
        staff = open_as(open_page, server, "instructor0@example.edu", "/courses/course/queue")
        staff.locator("summary", has_text="data.csv is missing").click()
        inspect(staff, "queue-broken-lab")
        press(staff, "Preview a regrade with")
        sees(staff, "1 of 1 file graded")
        inspect(staff, "regrade-of-a-failed-file")
        press(staff, "Apply only the gains")
        follow(staff, "Gradebook")
        sees(staff, "10 / 10")
        inspect(staff, "gradebook-total")

        staff.locator(".gradebook tbody a").first.click()
        staff.get_by_text("Override the grade").click()
        fill(staff, {"Final grade, out of 10": "95", "Reason for the override": "A bonus"})
        press(staff, "Save the override")
        sees(staff, "95 is above the maximum of 10")
        inspect(staff, "override-questioned")
        staff.get_by_label("Save this override all the same").check()
        press(staff, "Save the override")
        sees(staff, "The override is saved")


def test_an_outage_is_shown_to_staff_and_to_a_waiting_student(tmp_path, open_page):
    with Classroom(tmp_path / "data", small_lab(tmp_path / "lab"), workers=1) as classroom:
        server, submission = classroom.server(sandbox="docker"), classroom.upload(classroom.students[0])
        server.environment["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
        with server:
            student = open_as(open_page, server, "student1@example.edu", f"/submissions/{submission}")
            sees(student, "Grading is paused")
            inspect(student, "waiting-paused")
            staff = open_as(open_page, server, "instructor0@example.edu", "/courses/course/queue")
            sees(staff, "No Docker engine answers")
            inspect(staff, "queue-outage")
