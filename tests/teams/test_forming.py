from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.course_lab import file_scoring
from tests.support.pages import Browser, words
from tests.support.questions import questions_assignment
from tests.support.teams import agree, invite, seen_by, set_team, team_of

pytestmark = pytest.mark.slow


def standing(course, lab, *students):
    return [tuple(course.grade_of(lab, each)[key] for key in ("score", "attempts_left")) for each in students]


def moves(course):
    return [(e["student"]["id"], e["before"], e["after"]) for e in course.audit() if e["before"] != e["after"]]


def test_one_upload_counts_for_all_and_only_they_see_it(course):
    lab, ada, bo, cy = course.assignment(team_size=2, max_attempts=2), course.student, course.member(), course.member()
    id, invitation = course.hand_in(lab, file_scoring(70)), invite(ada, lab, bo)
    assert bo.send("GET", f"submissions/{id}").status_code == 404
    assert seen_by(bo, invitation)["effects"] == [
        "1 earlier upload by the others will count as yours too.",
        "Your attempts left go from 2 to 1.",
        "Your grade goes from missing to 70.",
    ]
    assert bo.send("POST", f"{invitation}/consent", json={}).json()["code"] == "confirmation_required"
    assert cy.send("POST", f"{invitation}/consent", json={}).status_code == 404
    assert agree(bo, invitation).is_success
    assert bo.send("POST", f"{invitation}/consent", json={}).status_code == 404
    assert moves(course) == [(bo.id, "missing", "70")]
    assert [[n["kind"] for n in each.get(f"courses/{course.id}/notices")] for each in (ada, bo)] == [["team"], []]
    course.hand_in(lab, file_scoring(95), by=bo)
    assert standing(course, lab, ada, bo, cy) == [(95, 0), (95, 0), (None, 2)]
    assert [each.send("GET", f"submissions/{id}/file").status_code for each in (bo, cy)] == [200, 404]
    course.ta.put(f"assignments/{lab}/students/{bo.id}/override", score=50, reason="Did little")
    assert standing(course, lab, ada, bo) == [(95, 0), (50, 0)]


def test_when_both_have_uploaded_each_agrees_to_what_they_saw(course):
    lab, ada, bo = course.assignment(team_size=2, max_attempts=2), course.student, course.member()
    for student, score in [(bo, 70), (ada, 80), (ada, 100)]:
        course.hand_in(lab, file_scoring(score), by=student)
    invitation = invite(ada, lab, bo)
    assert ada.send("POST", f"{invitation}/consent", json={}).json()["code"] == "not_your_turn"
    assert agree(bo, invitation).json()["teammates"] == []
    shown = seen_by(ada, invitation)
    assert shown["effects"][1:] == [
        "1 of your own uploads will be past the limit of attempts: kept, and not counted.",
        "Your grade goes from 100 to 80.",
    ]
    course.hand_in(lab, file_scoring(95), by=bo)
    assert not ada.send("POST", f"{invitation}/consent", json={"revision": shown["revision"]}).is_success
    assert standing(course, lab, ada, bo) == [(100, 0), (95, 0)]
    assert [agree(each, invitation).is_success for each in (bo, ada)] == [True, True]
    assert standing(course, lab, ada, bo) == [(80, 0), (80, 0)]
    assert len(bo.get(f"assignments/{lab}/submissions")) == 4


def test_a_leaver_keeps_what_they_had_and_cannot_pass_it_on(course):
    lab, ada, bo, cy = course.assignment(team_size=2, max_attempts=3), course.student, course.member(), course.member()
    agree(bo, invite(ada, lab, bo))
    shared = course.hand_in(lab, file := file_scoring(80))
    bo.call("DELETE", f"assignments/{lab}/team")
    assert (standing(course, lab, ada, bo), moves(course)) == ([(80, 2), (80, 2)], [])
    later = course.hand_in(lab, file_scoring(100))
    assert [bo.send("GET", f"submissions/{id}").status_code for id in (shared, later)] == [200, 404]
    assert [each["id"] for each in bo.get(f"assignments/{lab}/submissions")] == [shared]
    agree(cy, invite(bo, lab, cy))
    assert (standing(course, lab, cy), cy.send("GET", f"submissions/{shared}").status_code) == ([(None, 3)], 404)
    course.hand_in(lab, file, by=bo)  # The same file again, which is new to Cy.
    assert standing(course, lab, ada, bo, cy) == [(100, 1), (80, 2), (80, 2)]
    course.ta.post(f"submissions/{shared}/comments", text="Tidy")
    assert "comment" in [notice["kind"] for notice in bo.get(f"courses/{course.id}/notices")]


def test_an_invitation_reveals_nothing_of_the_roster_or_of_withheld_scores(course):
    lab, ada, bo = course.assignment(team_size=2, feedback="after_release"), course.student, course.member()
    course.hand_in(lab, file_scoring(70))
    for address in (bo.email.upper(), course.ta.email, "nobody@example.edu"):
        sent = ada.post(f"assignments/{lab}/team/invitations", address=address)["invitations"]
    assert len(sent) == 3
    assert len({str(each | {"id": 0, "address": ""}) for each in sent}) == 1
    assert team_of(course.ta, lab)["invitations"] == []
    assert "scores are held back" in team_of(bo, lab)["invitations"][0]["effects"][-1]
    assert "70" not in str(team_of(bo, lab)["invitations"][0]["effects"])


def test_crossed_and_racing_invitations_make_one_team_within_the_size(course):
    lab, ada, bo, cy = course.assignment(team_size=2), course.student, course.member(), course.member()
    answers = [(bo, invite(ada, lab, bo)), (ada, invite(bo, lab, ada)), (cy, invite(ada, lab, cy))]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda each: each[0].send("POST", f"{each[1]}/consent", json={}), answers))
    assert sum(reply.is_success for reply in replies) == 1
    assert [len(team["members"]) for team in course.ta.get(f"assignments/{lab}/teams")["teams"]] == [2]


def test_a_lower_size_splits_no_team_and_a_dropped_member_frees_a_place(course):
    lab, ada, bo, cy = course.assignment(team_size=3), course.student, course.member(), course.member()
    agree(bo, invite(ada, lab, bo))
    invitation = invite(ada, lab, cy)
    course.instructor.patch(f"assignments/{lab}", team_size=2)
    assert agree(cy, invitation).json()["detail"] == "The team is full: it can have 2 members."
    course.instructor.patch(f"courses/{course.id}/members/{bo.id}", dropped=True)
    assert agree(cy, invitation).is_success
    course.instructor.patch(f"assignments/{lab}", team_size=1)
    id = course.hand_in(lab, file_scoring(70))
    assert (course.grade_of(lab, cy)["score"], bo.send("GET", f"submissions/{id}").status_code) == (70, 404)


def test_after_the_deadline_only_staff_add_and_an_extension_is_one_members(course):
    lab, ada, bo = course.assignment(team_size=2), course.student, course.member()
    course.hand_in(lab, file_scoring(70), at="2020-03-01T12:00Z")
    invitation = invite(ada, lab, bo)
    course.instructor.patch(f"assignments/{lab}", due_at="2020-03-02", closes_at="2020-03-03")
    assert "The deadline has passed" in agree(bo, invitation).json()["detail"]
    set_team(course, lab, ada, bo)
    assert (team_of(bo, lab)["invitations"], bo.send("DELETE", f"assignments/{lab}/team").status_code) == ([], 409)
    course.ta.put(f"assignments/{lab}/students/{bo.id}/extension", until="2150-01-01")
    course.hand_in(lab, file_scoring(100), by=bo)
    assert [course.grade_of(lab, each)["score"] for each in (ada, bo)] == [70, 100]
    course.instructor.call("DELETE", f"assignments/{lab}/teams/members/{ada.id}")
    assert [course.grade_of(lab, each)["score"] for each in (ada, bo)] == [70, 100]


def test_an_old_tab_leaves_no_other_team_than_it_showed(course):
    lab, ada, bo, cy = course.assignment(team_size=3), course.student, course.member(), course.member()
    set_team(course, lab, ada, bo)
    tab, page = Browser(course.site, ada), f"{course.page_of(lab)}/team"
    form = tab.form(page, f"{page}/leave")
    set_team(course, lab, ada, cy)
    reply = tab.post(f"{page}/leave", form)
    assert (reply.status_code, "Your team has changed" in words(reply)) == (409, True)
    assert len(team_of(ada, lab)["teammates"]) == 1


def test_written_questions_take_no_teams_and_an_unused_assignment_is_deleted_with_its_teams(course):
    reply = course.instructor.send("PATCH", f"assignments/{questions_assignment(course)}", json={"team_size": 2})
    assert reply.json()["code"] == "wrong_kind"
    lab, bo = course.assignment(team_size=3), course.member()
    agree(bo, invite(course.student, lab, bo))
    invite(bo, lab, course.member())
    assert course.instructor.send("DELETE", f"assignments/{lab}").status_code == 204


def test_the_trial_of_a_member_who_has_joined_the_staff_never_counts_for_the_team(course):
    lab, bo = course.assignment(team_size=2), course.member()
    set_team(course, lab, course.student, bo)
    course.instructor.patch(f"courses/{course.id}/members/{bo.id}", role="ta")
    assert bo.upload(lab, file_scoring(100)).json()["code"] == "in_team"
    bo.call("DELETE", f"assignments/{lab}/team")
    course.hand_in(lab, file_scoring(100), by=bo)
    assert course.grade_of(lab)["status"] == "missing"


def test_a_team_shares_its_uploads_and_attempts_but_not_its_extensions(course):
    lab = course.assignment(due_at="2026-03-02 17:00", late_percent_per_day=10, max_attempts=2, team_size=2)
    mate, outsider = course.member(), course.member()
    course.hand_in(lab, file_scoring(70), at="2026-03-01T12:00Z")
    set_team(course, lab, course.student, mate)
    second = course.hand_in(lab, file_scoring(100), at="2026-03-03T12:00Z", by=mate)
    course.ta.put(f"assignments/{lab}/students/{mate.id}/extension", until="2026-03-04")

    book = {line["user_id"]: line["total"] for line in course.ta.get(f"courses/{course.id}/gradebook")["students"]}
    assert book == {course.student.id: 90, mate.id: 100, outsider.id: 0}
    attempt = course.student.get(f"submissions/{second}")["attempt"]
    assert (attempt["late_days"], attempt["by_staff"]) == (1, False)
    assert course.student.upload(lab, file_scoring(95)).json()["code"] == "no_attempts_left"
    assert outsider.send("GET", f"submissions/{second}").status_code == 404
