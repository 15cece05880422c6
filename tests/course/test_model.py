"""What the model holds that no page makes yet: teams of several and partial shares."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from grader.course.grading.scoring import CheckScoring, pack_shares
from grader.db.models import LabVersion, Part, Submission, TeamMember
from tests.support.course_lab import file_scoring


def test_a_team_shares_its_uploads_and_attempts_but_not_its_extensions(course):
    lab = course.assignment(due_at="2026-03-02 17:00", late_percent_per_day=10, max_attempts=2)
    mate, outsider = course.member(), course.member()
    first = course.hand_in(lab, file_scoring(70), at="2026-03-01T12:00Z")
    with course.site.database.write() as session:
        submission = session.get_one(Submission, first)
        session.add(TeamMember(assignment_id=submission.assignment_id, user_id=mate.id, team_id=submission.team_id))
    second = course.hand_in(lab, file_scoring(100), at="2026-03-03T12:00Z", by=mate)
    course.ta.put(f"assignments/{lab}/students/{mate.id}/extension", until="2026-03-04")

    book = {line["user_id"]: line["total"] for line in course.ta.get(f"courses/{course.id}/gradebook")["students"]}
    assert book == {course.student.id: 90, mate.id: 100, outsider.id: 0}
    attempt = course.student.get(f"submissions/{second}")["attempt"]
    assert (attempt["late_days"], attempt["by_staff"]) == (1, False)
    assert course.student.upload(lab, file_scoring(95)).json()["code"] == "no_attempts_left"
    assert outsider.send("GET", f"submissions/{second}").status_code == 404


shares = st.sampled_from([0, 1, 1]) | st.fractions(0, 1, max_denominator=7)
checks = st.tuples(st.fractions(1, 9, max_denominator=3), shares, st.booleans(), st.sets(st.integers(0, 7), max_size=2))


@given(st.lists(checks, min_size=1, max_size=8))
def test_packed_shares_score_as_the_checks_do_one_by_one(listed):
    specs, weights, counts, held_back, expected = [], [], [], set(), Fraction()
    for place, (points, share, void, requires) in enumerate(listed):
        required = [other for other in requires if other < place]
        specs.append(
            {"id": f"c{place}", "key": f"k{place}", "points": str(points), "requires": [f"k{n}" for n in required]}
        )
        weights += [{"id": "moved", "key": f"k{place}", "points": "0"}] * void
        if any(listed[other][1] != 1 or other in held_back for other in required):
            held_back.add(place)
        counts.append(share if all(listed[other][2] or counts[other] == 1 for other in required) else 0)
        expected += 0 if void else points * counts[-1]
    scoring = CheckScoring(None, Part(lab_version=LabVersion(id=1, checks=specs), weights=weights))
    packed = pack_shares([share for _, share, *_ in listed], held_back)
    assert list(scoring.shares(1, packed).values()) == counts
    assert scoring.units(1, packed) * scoring.max_score / scoring.total_units == expected
