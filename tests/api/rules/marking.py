from tests.support.course_access import INSTRUCTORS, OWNER_AND_STAFF, STAFF, Rule
from tests.support.course_lab import file_scoring
from tests.support.marking import add_rubric, hand_in_with_pdf
from tests.support.pages import send_as

API = "/api/v1"
ASSIGNMENT = "/assignments/{assignment_id}"
RUBRIC = ASSIGNMENT + "/rubrics/{rubric_id}"
CRITERION = RUBRIC + "/criteria/{criterion_id}"
SUBMISSION = "/submissions/{submission_id}"
# `prepare` fills in their ids.
NEXT, NEXT_PAGE, HOLD = Rule(STAFF, {"json": {}}), Rule(STAFF, {"data": {}}), Rule(STAFF, {"data": {}})
MISTAKE, MARK = {"comment": "Add one."}, {"revision": "1"}


def prepare(scene):
    lab = scene.values["assignment_id"]
    scene.course.instructor.patch(f"assignments/{lab}", pdf="optional")
    scene.values["submission_id"] = hand_in_with_pdf(scene.course.student, lab, file_scoring(80)).json()["id"]
    scene.site.grade()
    rubric = add_rubric(scene.course, lab)
    for rule in (NEXT, NEXT_PAGE, HOLD):
        (fields,) = rule.request.values()
        fields |= {"part": rubric.id} | ({"submission_id": scene.values["submission_id"]} if rule is HOLD else {})
    [group] = scene.course.ta.get(f"assignments/{lab}/mistakes")
    MISTAKE["mistake"], MARK[f"met_{rubric.clear}"] = group["id"], "true"
    scene.course.ta.put(f"submissions/{scene.values['submission_id']}/marks/{rubric.id}", met=[rubric.clear])
    scene.values |= {"rubric_id": rubric.id, "criterion_id": rubric.clear, "number": 1}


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
    f"GET {API}{ASSIGNMENT}/marks": Rule(STAFF),
    f"GET {API}{ASSIGNMENT}/marks.csv": Rule(STAFF),
    f"POST {API}{ASSIGNMENT}/marking/next": NEXT,
    f"GET {API}{ASSIGNMENT}/marking/comments?part={{rubric_id}}": Rule(STAFF),
    f"GET {API}{ASSIGNMENT}/mistakes": Rule(STAFF),
    f"POST {API}{ASSIGNMENT}/mistakes": Rule(STAFF, {"json": MISTAKE}),
    f"GET {API}{SUBMISSION}/pdf": Rule(OWNER_AND_STAFF),
    f"GET {API}{SUBMISSION}/pdf/text": Rule(OWNER_AND_STAFF),
    f"GET {ASSIGNMENT}/marking": Rule(STAFF),
    f"GET {ASSIGNMENT}/marks.csv": Rule(STAFF),
    f"POST {ASSIGNMENT}/marking/next": NEXT_PAGE,
    f"POST {ASSIGNMENT}/marking/hold": HOLD,
    f"GET {ASSIGNMENT}/mistakes": Rule(STAFF),
    f"POST {ASSIGNMENT}/mistakes": Rule(STAFF, {"data": MISTAKE}),
    f"POST {ASSIGNMENT}/rubrics": Rule(INSTRUCTORS, {"data": {"title": "Yet more", "points": "5"}}, also=(409,)),
    f"GET {RUBRIC}": Rule(STAFF),
    f"POST {RUBRIC}/settings": Rule(INSTRUCTORS, {"data": {"points": "12"}}),
    f"POST {RUBRIC}/release": Rule(INSTRUCTORS, {"data": {"released": "false"}}),
    f"POST {RUBRIC}/delete": Rule(INSTRUCTORS, also=(409,)),
    f"POST {RUBRIC}/criteria": Rule(STAFF, {"data": {"text": "Long", "points": "-1"}}, also=(409,)),
    f"POST {CRITERION}": Rule(INSTRUCTORS, {"data": {"points": "3"}}),
    f"POST {CRITERION}/delete": Rule(INSTRUCTORS, also=(409,)),
    f"GET {SUBMISSION}/marks": Rule(OWNER_AND_STAFF),
    f"GET {SUBMISSION}/marks/{{rubric_id}}": Rule(STAFF),
    f"POST {SUBMISSION}/marks/{{rubric_id}}": Rule(STAFF, {"data": MARK}, also=(409,)),
    f"GET {SUBMISSION}/pdf": Rule(OWNER_AND_STAFF),
    f"GET {SUBMISSION}/pdf/text": Rule(OWNER_AND_STAFF),
    f"GET {SUBMISSION}/pdf/pages/{{number}}": Rule(OWNER_AND_STAFF),
}
