from tests.support.course_access import MEMBERS, Rule


def prepare(scene):
    scene.course.ta.post(f"submissions/{scene.values['submission_id']}/comments", text="See line 4")


RULES = {
    "GET /api/v1/courses/{course_id}/notices": Rule(MEMBERS),
    "POST /api/v1/courses/{course_id}/notices/read": Rule(MEMBERS, {"json": {"up_to": 10**6}}),
}
