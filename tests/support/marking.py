"""A small rubric, on a site from tests/support/course.py."""

from types import SimpleNamespace

from grader.course.demo.sample_pdf import write_pdf

REPORT = write_pdf([["A report"], ["Its second page"]])
CRITERIA = [("Clear names", 6), ("Has tests", 4), ("Dead code", -3)]


def add_rubric(course, assignment, title="Style", **more):
    """Worth 10. Gives its `id`, its `path` in the API, and the ids of `clear` (6), `tested` (4) and `dead` (-3)."""
    criteria = [{"text": text, "points": points} for text, points in CRITERIA]
    made = course.instructor.post(
        f"assignments/{assignment}/rubrics", title=title, points=10, criteria=criteria, **more
    )
    clear, tested, dead = (criterion["id"] for criterion in made["criteria"])
    path = f"assignments/{assignment}/rubrics/{made['id']}"
    return SimpleNamespace(id=made["id"], path=path, clear=clear, tested=tested, dead=dead)


def mark(person, submission, rubric, *met, **more):
    return person.put(f"submissions/{submission}/marks/{rubric.id}", met=list(met), **more)


def hand_in_with_pdf(person, assignment, code, pdf=REPORT, **form):
    files = {"file": ("sums.py", code), "pdf": ("ada-lovelace.pdf", pdf)}
    return person.send("POST", f"assignments/{assignment}/submissions", files=files, data=form)
