from tests.support.course_access import OWNER_AND_STAFF, STAFF, Rule, by_token
from tests.support.disputes import WINDOW, ask
from tests.support.pages import send_as
from tests.support.questions import questions_assignment, right_answers

OWNER = frozenset({"owner"})
ASKING = {"target": "check:none", "text": "Look again"}


def prepare(scene):
    course, values = scene.course, scene.values
    course.instructor.patch(f"assignments/{values['assignment_id']}", **WINDOW)
    values["dispute_id"] = ask(course.student, values["submission_id"], "Check twenty")
    written = questions_assignment(course, **WINDOW)
    answers = right_answers(course.student, written, {"half.value": "0"})
    values["sheet_id"] = course.student.post(f"assignments/{written}/answers", answers=answers)["id"]


def send(scene, person, method, url, **request):
    if url.startswith("/api/"):
        return by_token(scene, person, method, url, **request)
    return send_as(scene.site, person, method, url, **request)


def rules(prefix, body):
    resolution = {"text": "Agreed", "points": "20", "revision": "1"}
    return {
        f"GET {prefix}/courses/{{course_id}}/disputes": Rule(STAFF),
        f"GET {prefix}/courses/{{course_id}}/disputes.csv": Rule(STAFF),
        f"GET {prefix}/submissions/{{submission_id}}/disputes": Rule(OWNER_AND_STAFF),
        f"POST {prefix}/submissions/{{submission_id}}/disputes": Rule(OWNER, {body: ASKING}, also=(409,)),
        f"GET {prefix}/answers/{{sheet_id}}/disputes": Rule(OWNER_AND_STAFF),
        f"POST {prefix}/answers/{{sheet_id}}/disputes": Rule(
            OWNER, {body: ASKING | {"target": "answer:half.value"}}, also=(409,)
        ),
        f"GET {prefix}/disputes/{{dispute_id}}": Rule(OWNER_AND_STAFF),
        f"POST {prefix}/disputes/{{dispute_id}}/resolution": Rule(STAFF, {body: resolution}, also=(409,)),
        f"POST {prefix}/disputes/{{dispute_id}}/messages": Rule(OWNER_AND_STAFF, {body: {"text": "One more thing"}}),
    }


RULES = rules("", "data") | rules("/api/v1", "json")
