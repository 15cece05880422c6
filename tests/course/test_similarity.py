import csv
import io
import zipfile

import pytest

from grader.course.labs import add_lab_version
from grader.db.models import Submission, TeamMember
from tests.support.course_lab import MARKER, SYNTAX_ERROR, file_scoring, notebook_of_size
from tests.support.several_files import WORK, package_lab, zipped

pytestmark = pytest.mark.slow


def test_each_team_has_one_file_of_code_beside_the_starter(site, course):
    lab, mate = course.assignment(), course.member(section="=A")
    writer, broken, dropped = (course.member() for _ in range(3))
    best, code = file_scoring(90), file_scoring(70)
    counted = course.hand_in(lab, best)
    course.hand_in(lab, file_scoring(20))
    notebook = course.hand_in(lab, notebook_of_size(code, 2000), by=writer)
    unreadable = course.hand_in(lab, SYNTAX_ERROR + b"\x01" * 500, by=broken)
    for left_out in (dropped, course.ta):
        course.hand_in(lab, file_scoring(100), by=left_out)
    course.instructor.patch(f"courses/{course.id}/members/{dropped.id}", dropped=True)
    with site.database.write() as session:
        work = session.get_one(Submission, counted)
        session.add(TeamMember(assignment_id=work.assignment_id, user_id=mate.id, team_id=work.team_id))

    archive = zipfile.ZipFile(io.BytesIO(course.ta.get(f"assignments/{lab}/similarity.zip")))
    files = {name: archive.read(name) for name in archive.namelist()}
    rows = {row["filename"]: row for row in csv.DictReader(io.StringIO(files.pop("info.csv").decode()))}
    paths = [f"submissions/{id}/code.py" for id in (counted, notebook, unreadable)]
    assert set(files) == set(rows) == {"starter.py", *paths}
    assert [name for name, row in rows.items() if row["ignored"] == "true"] == ["starter.py"]
    assert b"def seventy(x): ..." in files["starter.py"]
    assert best in files[paths[0]]
    assert code in files[paths[1]]
    assert not any(unwanted in b"".join(files.values()) for unwanted in (b"\x01", b"image/png", MARKER.encode()))
    assert set(rows[paths[0]]["emails"].split()) == {course.student.email, mate.email}
    assert rows[paths[0]]["label"] == "'=A"


def test_several_files_are_joined_and_none_is_passed_over(site, course, tmp_path):
    with site.database.write() as session:
        version = add_lab_version(session, package_lab(tmp_path / "lab"))[0].id
    lab = course.assignment(lab_version_id=version)
    work = WORK | {"net/maths.py": b'{"cells": []}\n' + WORK["net/maths.py"]}
    id = course.student.upload(lab, zipped(work), name="work.zip").json()["id"]
    archive = zipfile.ZipFile(io.BytesIO(course.ta.get(f"assignments/{lab}/similarity.zip")))
    code = archive.read(f"submissions/{id}/code.py")
    assert all(f"# ===== {path} =====\n".encode() + text in code for path, text in work.items() if text)
