import pytest

from grader.db.models import LabVersion
from grader.workers.labs import Labs
from tests.support.course_lab import file_scoring

pytestmark = pytest.mark.slow


CHAIN = """
from grader.lab import requires

@points(10)
@requires(test_twenty)
def test_second(student, rng):
    assert student.five(1) == 2

@points(30)
@requires(test_second)
def test_third(student, rng):
    assert student.three(1) == 2
"""
CASES = """
@points({points})
@pytest.mark.parametrize("name", {names})
def test_each(student, rng, name):
    assert getattr(student, name)(1) == 2
"""


def void(course, lab, *ids, points=0):
    course.instructor.patch(f"assignments/{lab}/checks", points={f"sums.{id}": points for id in ids})


def scores(course, lab, submission):
    """As the grade, the gradebook and the student's report each give it."""
    cell = course.ta.get(f"courses/{course.id}/gradebook")["students"][0]["grades"][lab]
    found = {
        course.grade_of(lab)["score"],
        cell["score"],
        course.student.get(f"submissions/{submission}")["report"]["score"],
    }
    assert len(found) == 1
    return found.pop()


@pytest.mark.parametrize(
    ("score", "voided", "after"),
    [(80, ["twenty"], 120), (75, ["twenty"], 75), (75, ["twenty", "second"], 105), (95, ["second"], 125)],
)
def test_checks_that_require_a_void_one_count_on_their_merits(course, score, voided, after):
    lab = course.assignment(lab_version_id=course.site.add_lab(extra=CHAIN))
    id = course.hand_in(lab, file_scoring(score))
    assert scores(course, lab, id) == score
    void(course, lab, *voided)
    assert scores(course, lab, id) == after
    rates = {check["id"]: check["passed"] for check in course.ta.get(f"assignments/{lab}/statistics")["checks"]}
    assert rates["sums.third"] == (after > score)
    void(course, lab, *voided, points=None)
    assert scores(course, lab, id) == score


@pytest.mark.parametrize("stored_without_keys", [False, True])
@pytest.mark.parametrize("action", ["apply", "apply_gains"])
def test_a_void_stays_with_its_case_when_another_is_inserted_before_it(course, action, stored_without_keys):
    def version(*names):
        return course.site.add_lab(extra=CASES.format(points=10 * len(names), names=list(names)) + f"# {course.id}")

    old = version("five", "twenty")
    lab = course.assignment(lab_version_id=old)
    id = course.hand_in(lab, file_scoring(80))
    if stored_without_keys:
        with course.site.database.write() as session:
            stored = session.get_one(LabVersion, old)
            stored.checks = [
                {k: v for k, v in check.items() if k not in ("key", "requires")} for check in stored.checks
            ]
    void(course, lab, "each[2]")
    if stored_without_keys:  # As a pool of workers does when it starts.
        labs = Labs(course.site.settings, course.site.database)
        assert old in labs.lacking_keys()
        labs.learn(old, course.site.slot.warm(labs.get(old)))
    assert scores(course, lab, id) == 90

    regrade = course.instructor.post(f"assignments/{lab}/regrades", lab_version_id=version("two", "five", "twenty"))
    course.site.grade()
    course.instructor.post(f"regrades/{regrade['id']}/decision", action=action)
    assert [c["id"] for c in course.ta.get(f"assignments/{lab}/checks") if not c["points"]] == ["sums.each[3]"]
    assert scores(course, lab, id) == 100


def test_a_version_with_only_void_checks_is_not_applied(course):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(100))
    void(course, lab, "twenty")
    version = course.site.add_lab(worths={"twenty": 20})
    regrade = course.instructor.post(f"assignments/{lab}/regrades", lab_version_id=version)["id"]
    course.site.grade()
    reply = course.instructor.send("POST", f"regrades/{regrade}/decision", json={"action": "apply"})
    assert (reply.status_code, reply.json()["code"], scores(course, lab, id)) == (409, "all_void", 80)
