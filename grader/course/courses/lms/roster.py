"""Reads the people in a roster file. A file with any problem gives no rows at all."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from grader.course.courses.lms.layouts import (
    GRADE_SUFFIX,
    IDENTITY,
    Layout,
    detect_layout,
    find_fields,
    fold,
    identity_key,
)
from grader.course.courses.lms.sheet import Problem, RosterRefused, Sheet, read_sheet
from grader.course.inputs import EMAIL

MAX_CELL_CHARACTERS = 200

_STAFF_ROLES = {"instructor", "teacher", "noneditingteacher", "ta", "teachingassistant", "reader", "observer"}
_NO_VALUE = {"-", "n/a", "#n/a"}
_WHOLE_DECIMAL = re.compile(r"\d+\.0")
_INVISIBLE = re.compile("[\x01-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff]")
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class RosterRow:
    """Has an email, a login or, from an LMS that shows neither, just that system's id in `identity`."""

    row: int
    name: str  # Given name first.
    email: str | None  # In lower case.
    login: str | None = None
    student_id: str | None = None
    section: str | None = None
    # The LMS's own cells, for `GradeRow.identity`. Keys name their LMS, so two imports merge with `|`.
    identity: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Roster:
    layout: Layout
    rows: list[RosterRow]
    notes: list[str]  # For the preview: what was left out or guessed.
    grade_headings: list[str]  # Keep these for `write_grades`: they hold the LMS's ids for its assignments.


def read_roster(content: bytes) -> Roster:
    """Raises `RosterRefused`, which lists every problem with its row."""
    sheet = read_sheet(content)
    layout, columns = _columns(sheet)
    people: list[RosterRow] = []
    problems: list[Problem] = []
    notes = []
    if sheet.guessed_encoding:
        notes.append(
            'The file is not UTF-8 and was read as Western European. If names look wrong, save as "CSV UTF-8".'
        )
    seen: dict[tuple[str, str], RosterRow] = {}
    for number, cells in sheet.rows:
        values = _values(cells, columns)
        if cells == sheet.header or (layout is Layout.CANVAS and _is_canvas_furniture(values)):
            continue
        if fold(values.get("role", "")) in _STAFF_ROLES:
            notes.append(f"Row {number} was left out: its role is {values['role']}.")
            continue
        person = _person(number, values, layout)
        faults = list(_faults(person, values))
        if any(cells[len(sheet.header) :]):
            faults = ["there are more cells than headings. Put a name that has a comma in quotation marks."]
        keys = _keys(person)
        if not faults and (clash := next((key for key in keys if key in seen), None)):
            if replace(seen[clash], row=number) == person:
                notes.append(f"Row {number} was left out: it repeats row {seen[clash].row}.")
                continue
            faults = [f"the {clash[0]} {clash[1]} is also in row {seen[clash].row}."]
        problems += [Problem(number, fault) for fault in faults]
        seen |= {key: person for key in keys if key not in seen}
        people.append(person)
    if problems:
        raise RosterRefused(*problems)
    if not people:
        raise RosterRefused(Problem(None, "The file has a header and no students."))
    suffix = GRADE_SUFFIX.get(layout)
    return Roster(layout, people, notes, [h for h in sheet.header if suffix and len(h) < 500 and suffix.search(h)])


def _columns(sheet: Sheet) -> tuple[Layout, dict[str, int]]:
    columns = find_fields(sheet.header)
    if "first" in columns and "last" not in columns and "name" in columns:
        columns["last"] = columns.pop("name")  # "Vorname, Name".
    if "email" not in columns and sheet.rows:
        # Whatever its heading or language, a column of addresses is the email column.
        addresses = [
            i for i, cell in enumerate(sheet.rows[0][1]) if EMAIL.fullmatch(cell) and i not in columns.values()
        ]
        if len(addresses) == 1:
            columns["email"] = addresses[0]
    layout = detect_layout(sheet.header, columns)
    if layout is Layout.CANVAS:
        columns["canvas_id"] = [fold(heading) for heading in sheet.header].index("id")
        if columns["student_id"] == columns["canvas_id"]:
            del columns["student_id"]
    elif layout is Layout.PLAIN and not columns.keys() & {"email", "login"}:
        raise RosterRefused(Problem(None, "The file needs one column headed Email, with each student's address."))
    return layout, columns


def _values(cells: list[str], columns: dict[str, int]) -> dict[str, str]:
    values = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
    # pandas writes a column of ids with a gap in it as decimals.
    return values | {n: v[:-2] for n, v in values.items() if n.endswith("_id") and _WHOLE_DECIMAL.fullmatch(v)}


def _is_canvas_furniture(values: dict[str, str]) -> bool:
    """The rows of posting policies and points, and the account behind Canvas's student view."""
    name = fold(values["name"])
    if name in {"studenttest", "teststudent"}:
        return not values.get("student_id")
    return not any(values.get(key) for key in ("canvas_id", "student_id", "login")) and name in {"", "pointspossible"}


def _person(number: int, values: dict[str, str], layout: Layout) -> RosterRow:
    cells = {name: tidy(value) for name, value in values.items()}
    if layout is Layout.BRIGHTSPACE:
        cells |= {name: cells.get(name, "").removeprefix("#") for name in ("student_id", "login")}
    login = cells.get("login", "")
    email = cells.get("email", "").lower().removeprefix("mailto:") or (login.lower() if EMAIL.fullmatch(login) else "")
    if cells.get("name") and not (cells.get("first") and cells.get("last")):
        name = _given_name_first(cells["name"])
    else:
        name = f"{cells.get('first', '')} {cells.get('last', '')}".strip()
    own = {heading: holds or "canvas_id" for heading, holds in IDENTITY[layout].items() if layout is not Layout.PLAIN}
    return RosterRow(
        row=number,
        name=name or email or login or cells.get("student_id", ""),
        email=email or None,
        login=login or None,
        student_id=cells.get("student_id") or None,
        section=cells.get("section") or None,
        identity={identity_key(layout, heading): values[holds] for heading, holds in own.items() if values.get(holds)},
    )


def tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())
    return "" if text.lower() in _NO_VALUE else text


def _given_name_first(name: str) -> str:
    last, comma, first = name.partition(",")
    if not comma or fold(first) in {"jr", "sr", "ii", "iii", "iv"}:
        return name
    return f"{first.strip()} {last.strip()}".strip()


def _faults(person: RosterRow, values: dict[str, str]) -> Iterator[str]:
    if any(len(value) > MAX_CELL_CHARACTERS for value in values.values()):
        yield f"a cell is longer than {MAX_CELL_CHARACTERS} characters."
    elif person.email and not (EMAIL.fullmatch(person.email) and person.email.isprintable()):
        yield f'"{person.email}" is not an email address.'
    elif not (person.email or person.login or values.get("canvas_id") or (person.student_id and "email" not in values)):
        yield "there is no email address or login. If the row is not a student, delete it."
    elif person.student_id and _ROUNDED_NUMBER.fullmatch(person.student_id):
        yield f"a spreadsheet has rounded the student id to {person.student_id}. Upload the file as it was exported."


def _keys(person: RosterRow) -> list[tuple[str, str]]:
    """What no two people may share."""
    keys = {
        "email address": person.email,
        "login": person.login and person.login.lower(),
        "student id": person.student_id,
        "Canvas ID": person.identity.get(identity_key(Layout.CANVAS, "ID")),
    }
    return [(kind, value) for kind, value in keys.items() if value]
