"""A student hands in a folder, reads feedback that names paths, and compares two attempts."""

import re

from playwright.sync_api import expect

from tests.support.browser import follow, inspect, press, sees
from tests.support.classroom import Classroom
from tests.support.several_files import RAISES, WORK, package_lab, under, without, write_files, zipped

ENVIRONMENT = under("env", {"pyvenv.cfg": b"", "lib/site-packages/net/layers.py": b"1", "bin/run.py": b"1"})
CLUTTER = ENVIRONMENT | {"data.csv": b"1", ".git/run.py": b"1"} | {f"data/{n}.png": b"" for n in range(120)}


def drop(page, path):
    """As from a file manager: the browser itself makes the entries."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})


def test_a_folder_is_dropped_chosen_or_zipped(tmp_path, open_page):
    lab = package_lab(tmp_path / "lab")
    with Classroom(tmp_path / "data", lab, workers=1) as classroom, classroom.server() as server:
        page = open_page(f"{server.url}/sign-in")
        session = server.token("student1@example.edu", "session")
        page.context.add_cookies([{"name": "grader_session", "value": session, "url": server.url}])
        page.goto(f"{server.url}/courses/course/assignments/lab")
        sees(page, "And any other files that match net/**/*.py")

        packed = {"name": "hw.zip", "mimeType": "application/zip", "buffer": zipped(without(WORK, "run.py"))}
        page.locator("input[type=file]").set_input_files(packed)
        press(page, "Hand in")
        sees(page, "run.py is missing")

        drop(page, write_files(tmp_path / "hw", WORK | RAISES | CLUTTER))
        expect(page.locator(".drop.chosen")).to_contain_text("hw/run.py")
        assert page.locator("input[type=file]").evaluate("input => input.files.length") == len(WORK)
        inspect(page, "several-files-hand-in")
        press(page, "Hand in")
        follow(page, "Go to net/maths.py, line 2")
        expect(page.locator(".line:target")).to_have_text("    return a / 0")
        expect(page.locator("dt:text('Taken') + dd code")).to_have_text(sorted(WORK))
        inspect(page, "several-files-feedback")

        follow(page, "Hand in again")
        with page.expect_file_chooser() as chooser:
            press(page, "Choose a folder")
        chooser.value.set_files(write_files(tmp_path / "hw", WORK | {"net/mine.py": b"x = 1\n"}))
        expect(page.locator(".drop.chosen")).to_contain_text("and 1 more")
        press(page, "Hand in")
        sees(page, "Every check passed")
        follow(page, "Compare the code")
        expect(page.locator(".source h3")).to_have_text([re.compile("maths.py Changed"), re.compile("mine.py Added")])
        inspect(page, "several-files-changes")
