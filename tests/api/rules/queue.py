from tests.support.course_access import ANYONE, STAFF, Rule


def prepare(scene):
    queue = scene.course.ta.get(f"courses/{scene.course.id}/queue")
    scene.values["run_id"] = queue["queued"]["runs"][0]["id"]


RULES = {
    "GET /metrics": Rule(ANYONE),
    "GET /api/v1/courses/{course_id}/queue": Rule(STAFF),
    "POST /api/v1/courses/{course_id}/queue/requeue": Rule(STAFF),
    "POST /api/v1/runs/{run_id}/cancel": Rule(STAFF, also=(409,)),
    "POST /api/v1/runs/{run_id}/requeue": Rule(STAFF, also=(409,)),
}
