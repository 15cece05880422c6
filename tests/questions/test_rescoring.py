import pytest

from tests.support.course_lab import MARKER
from tests.support.questions import add_version, parts, questions_assignment, right_answers

pytestmark = pytest.mark.slow


RUBRIC = f'{{"{MARKER}": 3, "Gives an example": 1}}'


@pytest.fixture
def marked(course):
    """An assignment, and a sheet of it that meets the first criterion only."""
    id = questions_assignment(course)
    sheet = course.student.post(f"assignments/{id}/answers", answers=right_answers(course.student, id))["id"]
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[0], comment="No example")
    return id, sheet


def rescore(course, id, rubric):
    wanted = {"lab_version_id": add_version(course.site, (RUBRIC, rubric)), "reason": "Tidied"}
    return course.instructor.send("POST", f"assignments/{id}/rescore", json=wanted)


@pytest.mark.parametrize(
    ("rubric", "ticks"),
    [
        (f'{{"Gives an example": 1, "{MARKER}": 3}}', [False, True]),
        ('{"Gives an example": 1, "Says why": 3}', [False, True]),
        ('{"Says why": 3, "Gives an example": 1}', [True, False]),
    ],
)
def test_a_tick_follows_its_criterion(course, marked, rubric, ticks):
    id, sheet = marked
    assert rescore(course, id, rubric).status_code == 204
    answer = parts(course.ta.get(f"answers/{sheet}"))["why.text"]
    assert ([criterion["met"] for criterion in answer["rubric"]], answer["comment"]) == (ticks, "No example")
    assert course.grade_of(id)["score"] == 90
    assert course.ta.get(f"assignments/{id}/marking") == []


def test_rewording_that_hides_which_criterion_was_ticked_is_refused(course, marked):
    id, _ = marked
    version = course.ta.get(f"assignments/{id}")["lab_version"]
    assert rescore(course, id, '{"An example": 1, "Says why": 3}').json()["code"] == "other_questions"
    assert (course.grade_of(id)["score"], course.ta.get(f"assignments/{id}")["lab_version"]) == (90, version)


def test_a_mark_that_was_begun_before_the_criteria_moved_is_refused(course):
    id = questions_assignment(course)
    sheet = course.student.post(f"assignments/{id}/answers", answers=right_answers(course.student, id))["id"]
    rescore(course, id, f'{{"Gives an example": 1, "{MARKER}": 3}}')
    assert course.ta.send("PUT", f"answers/{sheet}/parts/why.text", json={"met": [0]}).json()["code"] == "marked"
    assert [entry["sheet_id"] for entry in course.ta.get(f"assignments/{id}/marking")] == [sheet]
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[1], revision=1)
    assert (course.grade_of(id)["score"], course.ta.get(f"assignments/{id}/marking")) == (90, [])
