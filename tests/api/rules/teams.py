import base64

from tests.support.course_access import INSTRUCTORS, MEMBERS, STAFF, Rule, by_token
from tests.support.pages import send_as
from tests.support.teams import invite, set_team

ASSIGNMENT = "/assignments/{assignment_id}"
INVITATION = ASSIGNMENT + "/team/invitations/{invitation_id}"
LATE_DAYS = "/courses/{course_id}/late-days"
API = "/api/v1"
SHEET = b"Team,Email\nOwls,owl@example.edu\n"
FILE = {"files": {"file": ("teams.csv", SHEET)}}
OWNER = frozenset({"owner"})


def prepare(scene):
    course, assignment = scene.course, f"assignments/{scene.values['assignment_id']}"
    course.member(email="owl@example.edu")
    course.instructor.patch(f"courses/{course.id}", late_day_budget=3)
    course.instructor.patch(assignment, team_size=3)
    set_team(course, scene.values["assignment_id"], course.member(), course.member())
    invite_the_owner(scene)


def invite_the_owner(scene):
    invitation = invite(scene.course.member(), scene.values["assignment_id"], scene.course.student)
    scene.values["invitation_id"] = invitation.rpartition("/")[2]


def send(scene, person, method, url, **request):
    if url.startswith(API):
        reply = by_token(scene, person, method, url, **request)
    else:
        reply = send_as(scene.site, person, method, url, **request)
    if "/invitations/" in url and person is scene.course.student and reply.status_code < 400:
        invite_the_owner(scene)  # That one is declined.
    return reply


RULES = {
    f"GET {API}{ASSIGNMENT}/team": Rule(MEMBERS),
    f"GET {ASSIGNMENT}/team": Rule(MEMBERS),
    f"POST {API}{ASSIGNMENT}/team/invitations": Rule(MEMBERS, {"json": {"address": "a@example.edu"}}, also=(409,)),
    f"POST {ASSIGNMENT}/team/invitations": Rule(MEMBERS, {"data": {"address": "b@example.edu"}}, also=(409,)),
    f"POST {API}{INVITATION}/consent": Rule(OWNER, {"json": {"revision": "old"}}, also=(409,)),
    f"POST {INVITATION}/consent": Rule(OWNER, {"data": {"revision": "old"}}, also=(409,)),
    f"POST {INVITATION}/decline": Rule(OWNER),
    f"DELETE {API}{INVITATION}": Rule(OWNER),
    f"DELETE {API}{ASSIGNMENT}/team": Rule(MEMBERS, also=(409,)),
    f"POST {ASSIGNMENT}/team/leave": Rule(MEMBERS, also=(409,)),
    f"GET {API}{ASSIGNMENT}/teams": Rule(STAFF),
    f"GET {ASSIGNMENT}/teams": Rule(STAFF),
    f"GET {API}{ASSIGNMENT}/teams.csv": Rule(STAFF),
    f"GET {ASSIGNMENT}/teams.csv": Rule(STAFF),
    f"POST {API}{ASSIGNMENT}/teams": Rule(INSTRUCTORS, FILE),
    f"POST {ASSIGNMENT}/teams/preview": Rule(INSTRUCTORS, FILE),
    f"POST {ASSIGNMENT}/teams": Rule(INSTRUCTORS, {"data": {"content": base64.b64encode(SHEET).decode()}}),
    f"DELETE {API}{ASSIGNMENT}/teams/members/{{user_id}}": Rule(INSTRUCTORS, also=(409,)),
    f"POST {ASSIGNMENT}/teams/members/{{user_id}}/remove": Rule(INSTRUCTORS, also=(409,)),
    f"GET {API}{ASSIGNMENT}/upload-preview": Rule(MEMBERS),
    f"GET {API}{LATE_DAYS}": Rule(MEMBERS),
    f"GET {API}{LATE_DAYS}/students": Rule(STAFF),
    f"GET {LATE_DAYS}": Rule(STAFF),
    f"GET {API}{LATE_DAYS}.csv": Rule(STAFF),
    f"GET {LATE_DAYS}.csv": Rule(STAFF),
    f"PUT {API}{LATE_DAYS}/students/{{user_id}}": Rule(STAFF, {"json": {"extra_days": 1}}),
    f"GET {LATE_DAYS}/students/{{user_id}}": Rule(STAFF),
    f"POST {LATE_DAYS}/students/{{user_id}}": Rule(STAFF, {"data": {"extra_days": "2"}}),
}
