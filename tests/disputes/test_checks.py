import pytest

from tests.support.course_lab import WORTHS, file_scoring
from tests.support.disputes import WINDOW, ask, resolve, targets
from tests.support.marking import hand_in_with_pdf

pytestmark = pytest.mark.slow


def score(course, lab):
    return course.grade_of(lab)["score"]


def checks(person, id):
    report = person.get(f"submissions/{id}")["report"]
    return report["score"], {c["title"]: c["score"] for section in report["sections"] for c in section["checks"]}


def regrade(course, lab, version):
    id = course.instructor.post(f"assignments/{lab}/regrades", lab_version_id=version)["id"]
    return lambda action="apply": course.instructor.post(f"regrades/{id}/decision", action=action)


def test_points_for_a_check_show_everywhere_and_freeze_nothing(course):
    lab = course.assignment(**WINDOW)
    id = course.hand_in(lab, file_scoring(75))
    assert set(targets(course.student, id)) == {"Check twenty", "Check five"}
    dispute = ask(course.student, id, "Check twenty")
    assert resolve(course.ta, dispute, points=12.5).json()["status"] == "changed"
    total, each = checks(course.student, id)
    assert (score(course, lab), total, each["Check twenty"]) == (87.5, 87.5, 12.5)
    assert b",87.5" in course.ta.get(f"courses/{course.id}/gradebook.csv")
    assert [(e["before"], e["after"]) for e in course.audit() if e["before"] != e["after"]] == [("75", "87.5")]

    ids = {check["title"]: check["id"] for check in course.ta.get(f"assignments/{lab}/checks")}
    course.instructor.patch(f"assignments/{lab}/checks", points={ids["Check twenty"]: 40})
    assert score(course, lab) == checks(course.student, id)[0] == 100
    for points, expected in [(40, 115), (0, 75)]:
        assert resolve(course.ta, dispute, points=points).is_success
        assert score(course, lab) == checks(course.student, id)[0] == expected
    assert resolve(course.ta, dispute, points=40.01).status_code == 422
    course.hand_in(lab, file_scoring(100))
    assert score(course, lab) == 120


def test_a_grant_follows_its_check_through_regrades_and_yields_to_a_better_run(site, course):
    lab = course.assignment(**WINDOW)
    id = course.hand_in(lab, file_scoring(75))
    twenty, five = (ask(course.student, id, title) for title in ("Check twenty", "Check five"))
    resolve(course.ta, twenty, points=10)
    apply = regrade(course, lab, site.add_lab(worths=dict(reversed(WORTHS.items()))))
    site.grade()
    resolve(course.ta, five, points=5)  # While the preview is open.
    apply()
    assert score(course, lab) == checks(course.student, id)[0] == 90

    apply = regrade(course, lab, site.add_lab(adds_two=["twenty"]))
    apply()
    site.grade()
    assert (score(course, lab), targets(course.student, id)) == (100, {})
    assert "The run itself gave 20" in resolve(course.ta, twenty, points=10).text


def test_a_check_that_is_void_or_gone_is_resolved_without_a_change(site, course):
    lab = course.assignment(**WINDOW)
    id = course.hand_in(lab, file_scoring(72))
    twenty, five = (ask(course.student, id, title) for title in ("Check twenty", "Check five"))
    ids = {check["title"]: check["id"] for check in course.ta.get(f"assignments/{lab}/checks")}
    course.instructor.patch(f"assignments/{lab}/checks", points={ids["Check five"]: 0, ids["Check three"]: 0})
    assert targets(course.student, id) == {}
    regrade(course, lab, site.add_lab(worths={name: WORTHS[name] for name in WORTHS if name != "twenty"}))()
    site.grade()
    for dispute in (twenty, five):
        assert resolve(course.ta, dispute, points=1).json()["code"] == "gone"
        assert resolve(course.ta, dispute).json()["status"] == "unchanged"
    assert course.student.get(f"disputes/{twenty}")["target"] is None


def test_staff_see_that_a_newer_upload_counts_and_can_change_it_too(course):
    lab = course.assignment(counts="latest", **WINDOW)
    dispute = ask(course.student, course.hand_in(lab, file_scoring(80)), "Check twenty")
    newer = course.hand_in(lab, file_scoring(75))
    assert course.ta.get(f"disputes/{dispute}")["counted_path"] == f"/submissions/{newer}"
    assert course.student.get(f"disputes/{dispute}")["counted_path"] is None
    resolve(course.ta, dispute, points=20)
    assert score(course, lab) == 75
    resolve(course.ta, dispute, points=20, also_counted=True)
    assert score(course, lab) == 95


def test_the_same_code_with_a_new_pdf_keeps_its_points(course):
    lab, code = course.assignment(pdf="optional", counts="latest", **WINDOW), file_scoring(80)
    resolve(course.ta, ask(course.student, course.hand_in(lab, code), "Check twenty"), points=15)
    with_report = hand_in_with_pdf(course.student, lab, code).json()["id"]
    course.site.grade()
    assert (course.grade_of(lab)["counted_id"], score(course, lab)) == (with_report, 95)
    course.hand_in(lab, file_scoring(80))
    assert score(course, lab) == 80
