"""A report that 0.1.0 stored for a notebook still points at the same code."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from grader.db import Database
from grader.db.models import Run
from grader.judge.intake import read_source
from grader.judge.report import Report
from grader.settings import Settings
from tests.support.notebooks import notebook

CONTENT = notebook("a = 1", "# Set-up\n%%bash\nls", "%%time\nb = 2", "from __future__ import annotations\nc = 3")
AS_RELEASED = ["from __future__ import annotations", "a = 1", "%%time", "b = 2", "c = 3"]


def test_lines_follow_their_code(tmp_path):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress(Path(__file__).with_name("released").joinpath("0.1.0.db.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as old, old:
        query = (
            "SELECT r.id, file_hash, report FROM runs r JOIN submissions s ON s.id = submission_id WHERE passed != ''"
        )
        id, file_hash, text = old.execute(query).fetchone()
        report = json.loads(text)
        report["sections"][0]["checks"][0]["line"] = 5
        report["diagnoses"] = [{"id": "a", "kind": "mistake", "message": "", "line": n} for n in range(1, 6)]
        old.execute("UPDATE runs SET report = ? WHERE id = ?", [json.dumps(report), id])
        old.execute("UPDATE files SET content = ? WHERE hash = ?", [CONTENT, file_hash])

    settings = Settings(data_dir=tmp_path, database_url=f"sqlite:///{file}")
    with closing(Database.open(settings)) as database, database.read() as session:
        now = Report.from_dict(session.get(Run, id).report)
    source = read_source(CONTENT)
    assert [source.line(diagnosis.line) for diagnosis in now.diagnoses] == AS_RELEASED
    assert source.place(next(now.checks()).line) == "cell 4, line 2"
