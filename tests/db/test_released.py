"""Each release's database, from released/, still opens whole."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import make_url

from grader.db import Database
from grader.db.backup import restore
from grader.settings import Settings
from grader.web.app import create_app
from tests.support.course import Person
from tests.support.course_lab import file_scoring

RELEASED = Path(__file__).with_name("released")


def as_far_as(now, then):
    """A later release may add fields to a reply."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_far_as(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now.decode() if isinstance(now, bytes) else now


@pytest.mark.parametrize("release", sorted(file.stem for file in RELEASED.glob("*.json")))
def test_a_released_database_opens_whole_and_grades_on(release, database_url, tmp_path):
    backup, record = RELEASED / f"{release}.db.gz", json.loads((RELEASED / f"{release}.json").read_text())
    settings = Settings(data_dir=tmp_path, database_url=database_url, workers=1, sandbox="local")
    if database_url.startswith("sqlite"):  # As an upgrade finds it: in place, and not yet migrated.
        Path(make_url(database_url).database).write_bytes(gzip.decompress(backup.read_bytes()))
    else:
        with backup.open("rb") as file:
            restore(settings, file, replace=False)

    with closing(Database.open(settings)) as database, TestClient(create_app(settings, database)) as client:
        instructor = Person(client, 0, "", record["token"])
        for path, then in record["replies"].items():
            assert as_far_as(instructor.call("GET", path), then) == then, path
        assert client.post("/api/v1/sessions", json=record["student"]).is_success

        # The stored version that the regrade applied takes 5 points from a file that the first one gave 100.
        lab = next(reply["id"] for path, reply in record["replies"].items() if path.startswith("assignments/"))
        graded = instructor.call("POST", f"assignments/{lab}/submissions?wait=60", files={"file": file_scoring(100)})
        assert graded["report"]["score"] == 95
