from tests.support.course_access import MEMBERS, STAFF, Rule, by_token
from tests.support.leaderboards import file_with, ranked_assignment
from tests.support.pages import send_as

BOARD = "/assignments/{assignment_id}/leaderboard"
API = "/api/v1"
STUDENTS = MEMBERS - STAFF


def prepare(scene):
    scene.values["assignment_id"] = assignment = ranked_assignment(scene.course)
    scene.course.hand_in(assignment, file_with(0.5))


def send(scene, person, method, url, **request):
    if url.startswith(API):
        return by_token(scene, person, method, url, **request)
    return send_as(scene.site, person, method, url, **request)


RULES = {
    f"GET {API}{BOARD}": Rule(MEMBERS),
    f"GET {API}{BOARD}.csv": Rule(STAFF),
    f"PUT {API}{BOARD}/name": Rule(STUDENTS, {"json": {"name": "Ours"}}, also=(409,)),
    f"PATCH {API}{BOARD}/students/{{user_id}}": Rule(STAFF, {"json": {"reset_name": True}}),
    f"GET {BOARD}": Rule(MEMBERS),
    f"GET {BOARD}.csv": Rule(STAFF),
    f"POST {BOARD}/name": Rule(STUDENTS, {"data": {"name": "Mine"}}, also=(409,)),
    f"POST {BOARD}/students/{{user_id}}": Rule(STAFF, {"data": {"hidden": "true"}}),
}
