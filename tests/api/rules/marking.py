from tests.support.course_access import INSTRUCTORS, OWNER_AND_STAFF, STAFF, Rule
from tests.support.marking import add_rubric
from tests.support.pages import send_as

API = "/api/v1"
ASSIGNMENT = "/assignments/{assignment_id}"
RUBRIC = ASSIGNMENT + "/rubrics/{rubric_id}"
CRITERION = RUBRIC + "/criteria/{criterion_id}"
SUBMISSION = "/submissions/{submission_id}"


def prepare(scene):
    rubric = add_rubric(scene.course, scene.values["assignment_id"])
    scene.course.ta.put(f"submissions/{scene.values['submission_id']}/marks/{rubric.id}", met=[rubric.clear])
    scene.values |= {"rubric_id": rubric.id, "criterion_id": rubric.clear}


def send(scene, person, method, url, **request):
    if not url.startswith(API):
        return send_as(scene.site, person, method, url, **request)
    return person.send(method, url, **request) if person else scene.site.client.request(method, url, **request)


# Whatever is in use is not deleted without `confirm`, so it is still there for the next rule.
RULES = {
    f"GET {API}{ASSIGNMENT}/rubrics": Rule(STAFF),
    f"POST {API}{ASSIGNMENT}/rubrics": Rule(INSTRUCTORS, {"json": {"title": "More", "points": 5}}, also=(409,)),
    f"PATCH {API}{RUBRIC}": Rule(INSTRUCTORS, {"json": {"released": True}}),
    f"DELETE {API}{RUBRIC}": Rule(INSTRUCTORS, also=(409,)),
    f"POST {API}{RUBRIC}/criteria": Rule(STAFF, {"json": {"text": "Short", "points": 1}}, also=(409,)),
    f"PATCH {API}{CRITERION}": Rule(INSTRUCTORS, {"json": {"points": 2}}),
    f"DELETE {API}{CRITERION}": Rule(INSTRUCTORS, also=(409,)),
    f"GET {API}{SUBMISSION}/marks": Rule(OWNER_AND_STAFF),
    f"PUT {API}{SUBMISSION}/marks/{{rubric_id}}": Rule(STAFF, {"json": {"points": 1}}, also=(409,)),
}
