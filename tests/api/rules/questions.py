from tests.support.course_access import INSTRUCTORS, MEMBERS, OWNER_AND_STAFF, STAFF, Rule
from tests.support.pages import send_as
from tests.support.questions import questions_assignment, right_answers

ASSIGNMENT = "/assignments/{assignment_id}"
SHEET = "/answers/{sheet_id}"
PART = SHEET + "/parts/{part_id}"
API = "/api/v1"
ANSWERS = {"half.value": "1", "half.third": "2", "why.text": "Three."}


def prepare(scene):
    student, assignment = scene.course.student, questions_assignment(scene.course)
    sheet = student.post(f"assignments/{assignment}/answers", answers=right_answers(student, assignment))
    scene.values |= {"assignment_id": assignment, "sheet_id": sheet["id"], "part_id": "why.text"}


def send(scene, person, method, url, **request):
    if not url.startswith(API):
        return send_as(scene.site, person, method, url, **request)
    return person.send(method, url, **request) if person else scene.site.client.request(method, url, **request)


RULES = {
    f"GET {API}{ASSIGNMENT}/questions": Rule(MEMBERS),
    f"GET {API}{ASSIGNMENT}/questions?user_id={{user_id}}": Rule(OWNER_AND_STAFF),
    f"PATCH {API}{ASSIGNMENT}/questions": Rule(MEMBERS, {"json": {"answers": ANSWERS}}),
    f"POST {API}{ASSIGNMENT}/answers": Rule(MEMBERS, {"json": {"answers": ANSWERS}}),
    f"GET {API}{SHEET}": Rule(OWNER_AND_STAFF),
    f"GET {API}{ASSIGNMENT}/marking": Rule(STAFF),
    f"PUT {API}{PART}": Rule(STAFF, {"json": {"met": [0]}}, also=(409,)),
    f"POST {API}{ASSIGNMENT}/rescore": Rule(INSTRUCTORS, {"json": {"reason": "A wrong key"}}, also=(409,)),
    f"GET {ASSIGNMENT}/questions": Rule(MEMBERS),
    f"GET {ASSIGNMENT}/questions?user_id={{user_id}}": Rule(OWNER_AND_STAFF),
    f"POST {ASSIGNMENT}/questions": Rule(MEMBERS, {"data": {**ANSWERS, "hand_in": "true"}}),
    f"POST {ASSIGNMENT}/draft": Rule(MEMBERS, {"data": {"half.value": "4"}}),
    f"GET {SHEET}": Rule(OWNER_AND_STAFF),
    f"GET {ASSIGNMENT}/marking": Rule(STAFF),
    f"GET {PART}": Rule(STAFF),
    f"POST {PART}": Rule(STAFF, {"data": {"revision": "1"}}, also=(409,)),
    f"POST {ASSIGNMENT}/rescore": Rule(INSTRUCTORS, {"data": {"reason": "A wrong key"}}, also=(409,)),
}
