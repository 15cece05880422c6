"""What each system calls its columns, and how to tell whose file a header belongs to."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum


class Layout(StrEnum):
    PLAIN = "plain"
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    GRADESCOPE = "gradescope"


def fold(heading: str) -> str:
    """`E-Mail Address` and `email_address` are one heading."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))


# The better heading comes first: in Canvas, `SIS User ID` is the student's number and `ID` is not.
_HEADINGS = {
    "email": "Email, Email address, Student email, Student email address, Mail, E-Mail-Adresse, Adresse de courriel,"
    " Adresse e-mail, Courriel, Dirección de correo, Correo electrónico, Correo, Endereço de email, Indirizzo email,"
    " E-mailadres",
    "name": "Name, Full name, Student name, Student, Sortable name, Display name",
    "first": "First name, Given name, Given names, Forename, First, Vorname, Prénom, Nombre, Nome, Voornaam",
    "last": "Last name, Surname, Family name, Last, Nachname, Nom de famille, Nom, Apellido(s), Apellido, Sobrenome,"
    " Cognome, Achternaam",
    "login": "SIS Login ID, Username, Login, Login ID, NetID, Anmeldename, Nom d'utilisateur, Nombre de usuario",
    "student_id": "SIS User ID, OrgDefinedId, Student ID, SID, Student number, Student no, ID number, Matrikelnummer,"
    " ID-Nummer, Numéro d'identification, Número de ID, ID",
    "section": "Section, Sections, Section name, Groups, Group, Gruppen, Groupes, Grupos, Child Course ID",
    "role": "Role, Roles",
}
FIELDS = {field: [fold(heading) for heading in headings.split(",")] for field, headings in _HEADINGS.items()}

# The columns by which each system knows a student, in the order it wants them, and the field that each holds.
IDENTITY: dict[Layout, dict[str, str | None]] = {
    Layout.PLAIN: {"Name": "name", "Email": "email", "Student ID": "student_id", "Section": "section"},
    # `ID` is Canvas's own number and is matched first, so nothing of ours may stand in for it.
    Layout.CANVAS: {
        "Student": "name",
        "ID": None,
        "SIS User ID": "student_id",
        "SIS Login ID": "login",
        "Section": "section",
    },
    Layout.MOODLE: {"First name": "first", "Last name": "last", "ID number": "student_id", "Email address": "email"},
    Layout.BLACKBOARD: {"Last Name": "last", "First Name": "first", "Username": "login", "Student ID": "student_id"},
    Layout.BRIGHTSPACE: {"OrgDefinedId": "student_id", "Username": "login"},
    Layout.GRADESCOPE: {"Name": "name", "SID": "student_id", "Email": "email", "Sections": "section"},
}

# What follows an assignment's title in a heading that carries the system's own id for it.
GRADE_SUFFIX = {
    Layout.CANVAS: re.compile(r" \(\d+\)\Z"),
    Layout.BLACKBOARD: re.compile(r"(?: ?\[[^\[\]]*\])? ?\|\d+\Z"),
}


def find_fields(header: Sequence[str]) -> dict[str, int]:
    """The position of each field that the header names."""
    folded = [fold(heading) for heading in header]
    found = {}
    for field, headings in FIELDS.items():
        if best := next((heading for heading in headings if heading in folded), None):
            found[field] = folded.index(best)
    return found


def detect_layout(header: Sequence[str], found: Iterable[str]) -> Layout:
    folded = {fold(heading) for heading in header}
    fields = set(found)
    if {"student", "id"} <= folded and (folded & {"sisloginid", "sisuserid"} or not fields & {"email", "login"}):
        return Layout.CANVAS
    if folded & {"orgdefinedid", "endoflineindicator"}:
        return Layout.BRIGHTSPACE
    if "username" in folded and (folded & {"lastaccess", "availability"} or "email" not in fields):
        return Layout.BLACKBOARD
    if {"sid", "email"} <= folded:
        return Layout.GRADESCOPE
    if {"first", "last", "email"} <= fields and "email" not in folded:
        return Layout.MOODLE
    return Layout.PLAIN


def identity_key(layout: Layout, heading: str) -> str:
    """Keys name their system, so that one's `Username` is never written into another's file."""
    return f"{layout}:{heading}"
