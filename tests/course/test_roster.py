import pytest

from tests.support.course import Course
from tests.support.course_lab import file_scoring


def send(course, text, **params):
    return course.instructor.send("POST", f"courses/{course.id}/roster", files={"file": text.encode()}, params=params)


def students(course):
    members = course.ta.get(f"courses/{course.id}/members")
    return [member for member in members if member["role"] == "student" and member["user"]["id"] != course.student.id]


def sheet(course, count, spell=str):
    return "Name,Email\n" + "".join(f"S {n},{spell(f's{n}@{course.id}.edu')}\n" for n in range(count))


def test_a_second_import_adds_only_the_new(course):
    assert send(course, sheet(course, 150)).json()["added"] == 150
    again = send(course, sheet(course, 153, str.upper)).json()
    assert (again["added"], again["unchanged"], len(again["absent"])) == (3, 150, 1)
    assert len(students(course)) == 153


def test_a_dry_run_says_the_same_and_saves_nothing(course):
    preview = send(course, sheet(course, 3), dry_run=True).json()
    assert students(course) == []
    assert send(course, sheet(course, 3)).json() == preview | {"dry_run": False}


def test_dropping_is_explicit_and_keeps_the_work(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(90))
    member, book = f"courses/{course.id}/members/{course.student.id}", f"courses/{course.id}/gradebook"
    course.instructor.patch(member, dropped=True)
    assert "dropped" in send(course, f"Email\n{course.student.email}\n").json()["notes"][0]
    assert course.ta.get(book)["students"] == []
    course.instructor.patch(member, dropped=False)
    assert course.ta.get(book)["students"][0]["grades"][lab]["score"] == 90


def test_an_import_demotes_nobody(course):
    send(course, f"Email\n{course.instructor.email}\n")
    assert course.instructor.get("courses")[0]["role"] == "instructor"


@pytest.mark.parametrize(("row", "message"), [("not an address,2", "email"), ("new@example.edu,7", "belongs to")])
def test_a_bad_row_is_named_and_nothing_changes(course, row, message):
    course.instructor.patch(f"courses/{course.id}/members/{course.student.id}", student_id="7")
    reply = send(course, f"Email,Student ID\nfine@example.edu,1\n{row}\n")
    ((number, text),) = [problem.values() for problem in reply.json()["problems"]]
    assert (reply.status_code, number) == (422, 3)
    assert message in text
    assert students(course) == []


def test_canvas_has_no_addresses_and_gets_its_own_columns_back(course):
    course.assignment(title="Lab 1")
    row = f'"Lovelace, Ada",9001,00429,ada-{course.id},A'
    canvas = f"Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (55)\n    Points Possible,,,,,100\n{row},\n"
    assert [send(course, canvas).json()["added"] for _ in range(2)] == [1, 0]
    joined = send(course, f"Email,Student ID\nada@{course.id}.edu,00429\n").json()
    assert (joined["added"], joined["updated"]) == (0, 1)
    (ada,) = students(course)
    assert (ada["user"]["login"], ada["user"]["email"]) == (f"ada-{course.id}", f"ada@{course.id}.edu")
    lines = course.ta.get(f"courses/{course.id}/gradebook.csv", layout="canvas").decode().splitlines()
    assert lines[:2] == [canvas.splitlines()[0], f"{row},"]


def test_colour_codes_from_a_terminal_are_left_out(course):
    send(course, f"\x1b[1mName\x1b[0m,Email\n\x1b[01;31m\x1b[KAda\x1b[m\x1b[K Lovelace,ada@{course.id}.edu\n")
    assert [member["user"]["name"] for member in students(course)] == ["Ada Lovelace"]


def test_a_preview_waits_for_no_writer_and_namesakes_with_only_an_id_stay_apart(course):
    canvas = "Student,ID,SIS User ID,SIS Login ID,Section\nAda,1,11,,A\nAda,2,22,,B\n"
    with course.site.database.write():
        assert send(course, canvas, dry_run=True).json()["added"] == 2
    send(course, canvas)
    assert send(course, canvas.replace(",B", ",C")).json()["updated"] == 1
    assert sorted((member["student_id"], member["section"]) for member in students(course)) == [
        ("11", "A"),
        ("22", "C"),
    ]


def canvas_row(login, email=None):
    extra = (",Email", f",{email}") if email else ("", "")
    return f"Student,ID,SIS User ID,SIS Login ID,Section{extra[0]}\nAda,{login},{login},{login},A{extra[1]}\n"


@pytest.mark.parametrize("way", ["in one row", "by a later roster", "by changing the address"])
@pytest.mark.parametrize("classmate", [False, True])
def test_a_login_that_another_course_tied_to_an_address_joins_nobody(course, way, classmate):
    other, login, address = Course(course.site), f"ada-{course.id}", f"not-ada@{course.id}.edu"
    if way != "in one row":
        send(other, canvas_row(login))
    if way == "by changing the address":
        other.instructor.patch(f"courses/{other.id}/members/{students(other)[0]['user']['id']}", email=address)
    else:
        send(other, canvas_row(login, address))
    if classmate:
        course.member(email=address)
    before = students(course)

    refused = send(course, canvas_row(login))
    assert refused.status_code == 422
    assert address in refused.json()["problems"][0]["message"]
    assert students(course) == before

    assert send(course, canvas_row(login, address)).is_success
    assert send(course, canvas_row(login)).json()["unchanged"] == 1


def test_a_login_joins_where_it_has_no_address_or_the_importer_gave_that(course):
    other, ada, bob = Course(course.site), f"ada-{course.id}", f"bob-{course.id}"
    send(other, canvas_row(ada))
    other.member("instructor", course.instructor.email)
    roster = {"file": canvas_row(bob, f"bob@{course.id}.edu").encode()}
    course.instructor.call("POST", f"courses/{other.id}/roster", files=roster)
    assert [send(course, canvas_row(login)).json()["added"] for login in (ada, bob)] == [1, 1]
    assert {member["user"]["id"] for member in students(course)} == {member["user"]["id"] for member in students(other)}
