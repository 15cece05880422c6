"""Renumber the lines in notebooks' reports, now that a notebook's source is all of its code cells in order.

0.1.0 left out the cells under most cell magics, and moved imports from `__future__` to the top.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_NOTEBOOK = re.compile(r'\s*\{\s*"')
_LEFT_OUT = re.compile(r"%%(?!(?:time|capture|prun)\b)")
_FUTURE_IMPORT = re.compile(r"from +__future__ +import [\w, ]++(?:#.*)?$")


def upgrade() -> None:
    connection = op.get_bind()
    runs = """SELECT r.id, s.file_hash FROM runs r JOIN evaluations e ON e.id = r.id
        JOIN submissions s ON s.id = e.submission_id WHERE r.report IS NOT NULL"""
    for run in connection.execute(sa.text(runs)).all():
        content = connection.scalar(sa.text("SELECT content FROM files WHERE hash = :file_hash"), run._asdict())
        if not (numbers := _new_numbers(bytes(content).decode("utf-8-sig", "replace"))):
            continue
        report = json.loads(connection.scalar(sa.text("SELECT report FROM runs WHERE id = :id"), run._asdict()))
        for item in [*report["diagnoses"], *(check for section in report["sections"] for check in section["checks"])]:
            item["line"] = numbers.get(item["line"], item["line"])
        update = sa.text("UPDATE runs SET report = :report WHERE id = :id")
        connection.execute(update, {"report": json.dumps(report), "id": run.id})


def _new_numbers(text: str) -> dict[int, int]:
    """By old number, for the lines that moved."""
    if not (_NOTEBOOK.match(text) and re.search(r'"cells"\s*:', text)):
        return {}
    hoisted: list[int] = []
    kept: list[int] = []
    start = 1
    for cell in json.loads(text)["cells"]:
        if cell["cell_type"] != "code":
            continue
        lines = [line.strip() for line in re.split(r"\r\n|\r|\n", "".join(cell.get("source", "")).rstrip("\r\n"))]
        if not _LEFT_OUT.match(next((line for line in lines if line[:1] not in ("", "#")), "")):
            for number, line in enumerate(lines, start):
                (hoisted if _FUTURE_IMPORT.match(line) else kept).append(number)
        start += len(lines)
    return {old: new for old, new in enumerate([*hoisted, *kept], 1) if old != new}
