import io
import random
import subprocess
import sys
import zipfile
import zlib

import pytest
from PIL import Image

from grader.course.demo.sample_pdf import write_pdf
from grader.course.errors import Invalid
from grader.course.submissions import pdfs
from tests.support.course_lab import file_scoring
from tests.support.marking import REPORT, hand_in_with_pdf
from tests.support.pages import Reader
from tests.support.teams import set_team

pytestmark = pytest.mark.slow

LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>] /Root"


def with_content(stream):
    """One page, drawn by this deflated stream. PDFium finds the objects although the table of them is then wrong."""
    head, _, rest = write_pdf([[]]).partition(b"<< /Length")
    new = b"<< /Filter /FlateDecode /Length %d >>\nstream\n%b\nendstream" % (len(stream), stream)
    return head + new + rest.partition(b"endstream")[2]


def swelling(mebibytes):
    """Spaces, whose first deflated block is repeated."""
    packer = zlib.compressobj()
    first, block = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * mebibytes


def test_a_bad_pdf_is_refused_with_its_cause_and_uses_no_attempt(course):
    lab, code = course.assignment(pdf="required", max_attempts=1), file_scoring(70)
    for cause, pdf in [
        ("is empty", b""),
        ("is not a PDF", b"PK\x03\x04 a Word document"),
        ("cut short", REPORT[:-60]),
        ("damaged", b"%PDF-1.7\nnothing\n%%EOF\n"),
        ("encrypted", REPORT.replace(b"/Root", LOCK.encode())),
        ("has 101 pages", write_pdf([[]] * 101)),
        ("limit of 20 MiB", REPORT + b" " * pdfs.MAX_PDF_BYTES),
        ("too much time or memory", with_content(swelling(3000))),
    ]:
        reply = hand_in_with_pdf(course.student, lab, code, pdf)
        assert reply.is_client_error, cause
        assert cause in reply.json()["detail"]
    assert course.student.upload(lab, code).json()["code"] == "pdf_required"
    assert course.grade_of(lab)["attempts"] == []
    assert hand_in_with_pdf(course.student, course.assignment(), code).json()["code"] == "pdf_not_taken"
    assert hand_in_with_pdf(course.student, lab, code).status_code == 202


def test_a_mangled_pdf_is_refused_or_can_be_shown():
    rng, shown = random.Random(1), 0
    for _ in range(10):
        mangled = bytearray(REPORT)
        for _ in range(rng.choice([1, 5, 30])):
            mangled[rng.randrange(len(mangled))] = rng.randrange(256)
        try:
            checked = pdfs.check_pdf(bytes(mangled))
        except Invalid:
            continue
        shown += pdfs.picture_of(checked.content, checked.pages).startswith(b"\x89PNG")
    assert 0 < shown < 10


def test_the_last_pdf_goes_with_new_code_and_a_new_pdf_is_a_new_upload(course):
    lab, student, code = course.assignment(pdf="required"), course.student, file_scoring(70)
    first = hand_in_with_pdf(student, lab, code, commit="a" * 40).json()
    assert hand_in_with_pdf(student, lab, code).json()["id"] == student.upload(lab, code).json()["id"] == first["id"]
    better = write_pdf([["A better report"]])
    second = hand_in_with_pdf(student, lab, code, better).json()
    course.site.grade()
    assert course.grade_of(lab)["counted_id"] == second["id"] != first["id"]
    third = student.upload(lab, file_scoring(100)).json()
    assert third["pdf_hash"] == second["pdf_hash"] != first["pdf_hash"]
    assert student.upload(lab, code, commit="a" * 40).json()["id"] == first["id"], "an old job that runs again"
    course.site.grade()
    with zipfile.ZipFile(io.BytesIO(course.ta.get(f"assignments/{lab}/files.zip"))) as files:
        assert [files.read(name) for name in files.namelist() if name.endswith(".pdf")] == [better]


def test_a_pdf_reaches_a_browser_only_as_pictures_text_or_a_download(course):
    scripted = REPORT.replace(b"/Catalog", b"/Catalog /OpenAction << /S /JavaScript /JS (app.alert(1)) >>")
    id = hand_in_with_pdf(course.student, course.assignment(pdf="optional"), file_scoring(70), scripted).json()["id"]
    reader = Reader(course.site, course.ta)
    picture = Image.open(io.BytesIO(reader.get(f"/submissions/{id}/pdf/pages/2").content))
    assert (picture.format, picture.width, picture.convert("L").getextrema()) == ("PNG", 1400, (0, 255))
    assert reader.get(f"/submissions/{id}/pdf/pages/3").status_code == 404
    text, download = reader.get(f"/submissions/{id}/pdf/text"), reader.get(f"/submissions/{id}/pdf")
    assert (text.headers["content-type"].split(";")[0], "Its second page" in text.text) == ("text/plain", True)
    assert download.content == scripted
    assert download.headers["content-disposition"] == f'attachment; filename="report-{id}.pdf"'
    assert (download.headers["content-type"], download.headers["x-content-type-options"]) == (
        "application/octet-stream",
        "nosniff",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
@pytest.mark.parametrize("locked", [True, False])
def test_the_reader_can_open_no_file_once_it_is_locked_in(tmp_path, locked):
    (file := tmp_path / "notes.txt").write_text("")
    lock = "pdf_process._lock_in()" if locked else ""
    code = f"import os\nfrom grader.course.submissions import pdf_process\n{lock}\nos.open({str(file)!r}, os.O_RDONLY)"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert ("PermissionError" in ended.stderr) == locked


def test_the_pdf_of_an_ended_team_goes_with_no_upload_of_a_new_teammate(course):
    lab = course.assignment(pdf="required", team_size=3)
    ada, bo, cy, di = course.student, course.member(), course.member(), course.member()
    set_team(course, lab, ada, bo, cy)
    report = hand_in_with_pdf(ada, lab, file_scoring(70)).json()["pdf_hash"]
    set_team(course, lab, cy, di)
    assert cy.upload(lab, file_scoring(80)).json()["code"] == "pdf_required"
    assert bo.upload(lab, file_scoring(80)).json()["pdf_hash"] == report
    course.site.grade()
