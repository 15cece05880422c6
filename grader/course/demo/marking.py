"""An assignment with a PDF report and two rubrics, which are partly marked, and released."""

from grader.course import access
from grader.course.demo.classroom import COURSE, INSTRUCTOR, STUDENTS, WITH_SAMPLES, Demo
from grader.course.demo.code_labs import histories
from grader.course.demo.sample_pdf import write_pdf
from grader.course.grading.grades import grade_of
from grader.course.marking import marks, rubrics
from grader.course.marking.annotations import NewAnnotation
from grader.course.marking.rubrics import NewCriterion, NewRubric
from grader.course.submissions import pdfs, uploads
from grader.judge.labs import builtin_labs

_ID = "code-and-report"
_MARKED = [STUDENTS[0], WITH_SAMPLES[0]]
_STYLE = {"A name does not say what it holds": -2, "Code is repeated": -3, "A formula is wrong": -2}
_REPORT = {"States the method": 4, "Shows how the loss falls": 3, "Explains the effect of the penalty": 3}
_PAGES = [
    ["Logistic regression by gradient descent", "", "The loss is the mean cross-entropy, with an L2 penalty."],
    ["Results", "", "The loss falls at every step, and more slowly towards the end."],
]


def add(demo: Demo) -> None:
    lab = next(iter(builtin_labs().values()))
    address = demo.assign(_ID, lab, title="Code and report", pdf="required").address
    for title, points, starts_full in [("Style", _STYLE, True), ("Report", _REPORT, False)]:
        criteria = [NewCriterion(text=text, points=worth) for text, worth in points.items()]
        new = NewRubric(title=title, points=10, starts_full=starts_full, criteria=criteria)
        rubrics.add_rubric(demo.session, demo.actor(INSTRUCTOR), address, new)
    right, common, mended, *_ = histories(lab)
    pdf = pdfs.check_pdf(write_pdf(_PAGES))
    for email, history in zip([*_MARKED, *WITH_SAMPLES[1:3]], [right, mended, common, common], strict=True):
        for text in history:
            upload = uploads.Upload(lab.filename, text.encode(), pdf=pdf)
            uploads.submit(demo.session, demo.actor(email), address, upload)


def add_marks(demo: Demo) -> None:
    """Each on a student's first upload. One of them has handed in again since, so that mark waits to be confirmed."""
    session, instructor = demo.session, demo.actor(INSTRUCTOR)
    assignment = access.assignment_for(session, instructor, f"{COURSE}/{_ID}")
    style, report = assignment.rubrics
    on_line = NewAnnotation(line=1, text="Say here what the arguments are.")
    on_page = NewAnnotation(page=2, text="A plot would show this better.")
    for email in _MARKED:
        first = grade_of(session, assignment, demo.user(email).id).attempts[0]
        for rubric, met, note in [(style, style.criteria[:1], on_line), (report, report.criteria[:2], on_page)]:
            mark = marks.NewMark(met=[criterion.id for criterion in met], annotations=[note])
            marks.save_mark(session, instructor, first.id, rubric.id, mark)
    for rubric in assignment.rubrics:
        rubrics.change_rubric(session, instructor, assignment.address, rubric.id, rubrics.RubricChange(released=True))
