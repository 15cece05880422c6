import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import event

from grader.judge.intake import MAX_CODE_BYTES, MAX_FILE_BYTES
from grader.web.bodies import MAX_BODY
from tests.support.course_lab import file_scoring, notebook_of_size


def padded(size):
    return file_scoring(100).ljust(size, b"#")


def offer_endless_body(site, path, headers):
    """The reply's status, and how many bytes the application took before giving it."""
    taken, statuses = 0, []
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.py"\r\n\r\n'

    async def receive():
        nonlocal taken
        chunk = b"#" * 2**16 if taken else start
        taken += len(chunk)
        return {"type": "http.request", "body": chunk, "more_body": taken < 2 * MAX_FILE_BYTES}

    async def send(message):
        statuses.append(message.get("status"))

    headers = {"content-type": "multipart/form-data; boundary=b", "host": "testserver", **headers}
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b"", "scheme": "http"}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    site.client.portal.call(site.client.app, scope, receive, send)
    return statuses[0], taken


def test_a_large_body_is_not_read_without_a_token_nor_on_other_routes_nor_past_the_limit(course):
    uploads, own = f"/api/v1/assignments/{course.assignment()}/submissions", f"Bearer {course.student.token}"
    for path, headers, refusal, limit in [
        (uploads, {"authorization": "Bearer wrong"}, 401, MAX_BODY),
        (uploads.removeprefix("/api/v1"), {}, 303, MAX_BODY),
        ("/api/v1/sessions", {}, 413, MAX_BODY),
        ("/api/v1/tokens", {"authorization": own}, 413, MAX_BODY),
        (uploads, {"authorization": own, "content-type": "application/x-www-form-urlencoded"}, 413, MAX_BODY),
        (uploads, {"authorization": own}, 413, MAX_FILE_BYTES),
    ]:
        status, taken = offer_endless_body(course.site, path, headers)
        assert (status, taken < 1.1 * limit) == (refusal, True), path


@pytest.mark.slow
def test_a_notebook_may_have_exactly_fifty_mebibytes(course):
    lab, code = course.assignment(), file_scoring(100)
    for size in (MAX_FILE_BYTES + 1, MAX_FILE_BYTES + 2**20):
        reply = course.student.upload(lab, notebook_of_size(code, size))
        assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
        assert "50 MiB" in reply.json()["detail"]
    notebook = notebook_of_size(code, MAX_FILE_BYTES)
    id = course.student.upload(lab, notebook).json()["id"]
    claim = course.site.claim()
    assert len(claim.files["sums.py"]) < MAX_CODE_BYTES, "a worker never loads the outputs"
    course.site.finish(claim)
    assert course.grade_of(lab)["score"] == 100
    assert course.student.get(f"submissions/{id}/file") == notebook


def test_code_may_have_exactly_one_mebibyte(course):
    lab = course.assignment()
    assert course.student.upload(lab, padded(MAX_CODE_BYTES)).status_code == 202
    for size in (MAX_CODE_BYTES + 1, 5 * MAX_CODE_BYTES):
        reply = course.student.upload(lab, padded(size))
        assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
        assert "limit of 1 MiB" in reply.json()["detail"]


def test_two_files_in_one_request_are_refused(course):
    lab = course.assignment()
    for path in (
        f"assignments/{lab}/submissions",
        f"assignments/{lab}/students/{course.student.id}/submissions",
        f"courses/{course.id}/roster",
    ):
        for other in ("file", "file2"):
            files = [(other, ("a.py", file_scoring(70))), ("file", ("b.py", file_scoring(100)))]
            assert course.instructor.send("POST", path, files=files).json()["code"] == "several_files"
    assert course.grade_of(lab)["attempts"] == []


def test_a_roster_may_be_larger_than_other_bodies(course):
    rows = "".join(f"s{n}@example.edu{',unused' * 500}\n" for n in range(400))
    roster = f"Email{',Quiz' * 500}\n{rows}".encode()
    assert len(roster) > 1.2 * MAX_BODY
    assert (
        course.instructor.call("POST", f"courses/{course.id}/roster?dry_run=true", files={"file": roster})["added"]
        == 400
    )


@contextmanager
def full_disk(database):
    """The nearest that a test can come: the database itself raises its error for a full disk."""

    def run(statement):
        with database.write() as session:
            session.connection().exec_driver_sql(statement)

    def cap(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    if database.is_sqlite:
        event.listen(database.engine, "checkout", cap)
        yield
        event.remove(database.engine, "checkout", cap)
        database.engine.dispose()
    else:
        run("CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql")
        run("CREATE TRIGGER no_room BEFORE INSERT ON runs EXECUTE FUNCTION no_room()")
        yield
        run("DROP FUNCTION no_room CASCADE")


def test_a_full_disk_refuses_and_acknowledges_nothing(course):
    lab, content = course.assignment(), padded(MAX_CODE_BYTES)
    with full_disk(course.site.database):
        reply = course.student.upload(lab, content)
    assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")
    assert course.grade_of(lab)["attempts"] == []
    assert course.student.upload(lab, content).status_code == 202


def test_waiting_requests_hold_no_thread_or_connection(course):
    site, waiters = course.site, 60  # More than the server has of either.
    id = course.hand_in(course.assignment(), file_scoring(90), graded=False)
    assert course.student.get(f"submissions/{id}", wait=0.05)["status"] == "queued"
    watches = site.client.app.state.service.dispatcher._watches._watches
    with ThreadPoolExecutor(waiters) as threads:
        waiting = [threads.submit(course.student.get, f"submissions/{id}", wait=60) for _ in range(waiters)]
        while len(watches.get(id, ())) < waiters and not any(each.done() for each in waiting):
            time.sleep(0.02)
        assert course.student.get("me")["id"] == course.student.id
        site.grade()
        assert {each.result()["report"]["score"] for each in waiting} == {90}


@pytest.mark.parametrize(
    ("method", "path", "request_", "status"),
    [
        ("GET", "nowhere", {}, 404),
        ("PUT", "courses", {}, 405),
        ("GET", f"submissions/{2**70}", {}, 422),
        ("GET", "submissions/1?wait=nan", {}, 422),
        ("GET", "courses/%00", {}, 404),
        ("POST", "tokens", {"content": "{", "headers": {"content-type": "application/json"}}, 422),
        ("POST", "tokens", {"content": '{"\\ud800": 1}', "headers": {"content-type": "application/json"}}, 422),
        ("POST", "tokens", {"content": "[" * 100_000, "headers": {"content-type": "application/json"}}, 400),
        ("POST", "assignments/a/submissions", {"data": {"file": "text"}}, 422),
        ("POST", "assignments/a/submissions", {"files": {"file": b"x"}, "data": {"repository": "javascript:1"}}, 422),
    ],
)
def test_every_refusal_has_one_shape(site, method, path, request_, status):
    reply = site.admin.send(method, path, **request_)
    assert (reply.status_code, set(reply.json())) == (status, {"detail", "code"})


def test_the_docs_page_loads_only_from_us(site):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', site.client.get("/docs").text)
    assert len(addresses) >= 2
    assert all(address.startswith("/docs/") and site.client.get(address).is_success for address in addresses)
    assert "HTTPValidationError" not in site.client.get("/openapi.json").text
