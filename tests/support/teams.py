"""Forms teams through the API, on a course from tests/support/course.py."""


def team_of(student, lab):
    return student.get(f"assignments/{lab}/team")


def invite(sender, lab, invitee):
    """The invitation's path."""
    sent = sender.post(f"assignments/{lab}/team/invitations", address=invitee.email)["invitations"]
    return f"assignments/{lab}/team/invitations/{next(i['id'] for i in sent if i['address'] == invitee.email)}"


def seen_by(student, invitation):
    team, _, id = invitation.partition("/invitations/")
    return next(each for each in student.get(team)["invitations"] if each["id"] == int(id))


def agree(student, invitation):
    return student.send("POST", f"{invitation}/consent", json={"revision": seen_by(student, invitation)["revision"]})


def import_teams(course, lab, sheet, **query):
    content = sheet.encode() if isinstance(sheet, str) else sheet
    return course.instructor.send("POST", f"assignments/{lab}/teams", files={"file": ("t.csv", content)}, params=query)


def set_team(course, lab, *students):
    sheet = "Team,Email\n" + "".join(f"Of {students[0].id},{student.email}\n" for student in students)
    revision = import_teams(course, lab, sheet, dry_run=True).json()["revision"]
    assert import_teams(course, lab, sheet, revision=revision).is_success
