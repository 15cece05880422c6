import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from grader.cli.output import Format, Printer
from grader.judge.intake import Source, read_files
from grader.judge.report import CheckResult, Diagnosis, FollowUp, Note, Outcome, Report, Section, Suspect
from grader.reports.github import render_annotations, render_summary
from grader.reports.graded import GradedFile
from tests.support.ci import workflow_commands

SOURCE = Source("def f():\n    return 1\n")
PASSED = CheckResult("a", "Adds", Outcome.PASSED, "10/3")
WRONG = CheckResult("b", "Scales: 50%, twice", Outcome.WRONG, "10/3", feedback="expected 2\ngot x[::2]", line=2)
FOLLOWER = CheckResult("c", "Adds", Outcome.NOT_RUN, "10/3", follows="b")


def report_of(*checks, **fields):
    return Report("lab", sections=[Section("maths", "Maths", list(checks))], **fields).scored()


REPORT = report_of(PASSED, WRONG, FOLLOWER, diagnoses=[Diagnosis("half", "mistake", "You halve it.", ["b"])])
FAULT = replace(REPORT, fault="A fixture raised.")


@pytest.fixture(autouse=True)
def summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


@pytest.fixture
def printed(capsys):
    def run(format, *reports, name="lab.py", source=SOURCE):
        printer = Printer(format)
        for report in reports:
            printer.add(GradedFile(name, source, report))
        printer.finish()
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("reports", "minimum", "status"),
    [
        ([REPORT], 0, 0),
        ([REPORT], 3.4, 1),
        ([report_of(*[PASSED] * 3)], 10, 0),
        ([REPORT, report_of(*[PASSED] * 3)], 10, 1),
        ([FAULT, REPORT], 10, 3),
    ],
)
def test_exit_status(reports, minimum, status):
    printer = Printer(Format.JSON, minimum)
    for report in reports:
        printer.add(GradedFile("lab.py", SOURCE, report))
    assert printer.finish() == status


def test_json_is_one_report_a_line_as_soon_as_it_is_known(capsys):
    printer = Printer(Format.JSON)
    for name in ("a.py", "b.py"):
        printer.add(GradedFile(name, None, REPORT))
        [line] = capsys.readouterr().out.splitlines()
        assert json.loads(line)["file"] == name
        assert Report.from_dict(json.loads(line)) == REPORT


def test_an_independent_parser_reads_the_junit_report(printed):
    document = JUnitXml.fromstring(printed(Format.JUNIT, REPORT, REPORT, FAULT).encode())
    assert (document.tests, document.failures, document.errors) == (7, 4, 1)
    cases = [case for suite in document for case in suite]
    assert len({(case.classname, case.name) for case in cases}) == 7
    assert [type(result) for case in cases for result in case.result] == [Failure] * 4 + [Error]
    assert cases[1].result[0].text == "You halve it.\nexpected 2\ngot x[::2]\nSee line 2."


def test_one_annotation_for_each_cause_on_its_line(printed, summary):
    assert workflow_commands(printed(Format.GITHUB, REPORT)) == [
        "::error file=lab.py,line=2,title=Scales%3A 50%25%2C twice::You halve it.%0Aexpected 2%0Agot x[::2]"
        "%0ASee line 2.%0AOther checks that fail because of this: 1.",
        "::notice title=Score::lab.py: 3.33 / 10",
    ]
    assert "| ✗ | Maths | 3.33 / 10 |" in summary.read_text(encoding="utf-8")


def test_annotations_name_the_file_from_the_repository_root(printed, tmp_path, monkeypatch):
    (tmp_path / "week1").mkdir()
    monkeypatch.chdir(tmp_path / "week1")
    assert "::error file=week1/lab.py," in printed(Format.GITHUB, REPORT)


def test_a_notebook_is_annotated_by_cell(printed):
    error, _ = workflow_commands(printed(Format.GITHUB, REPORT, source=replace(SOURCE, cells=((4, 1), (4, 2)))))
    assert "line=" not in error
    assert "cell 4, line 2" in error


def test_an_unreadable_file_gives_its_one_reason(printed):
    blank = replace(PASSED, outcome=Outcome.NOT_RUN)
    report = report_of(blank, replace(blank, id="b"), unreadable=True, diagnoses=[Diagnosis("r", "mistake", "A PDF.")])
    assert workflow_commands(printed(Format.GITHUB, report, source=None))[:-1] == [
        "::error file=lab.py,title=The file cannot be read::A PDF."
    ]
    assert printed(Format.JUNIT, report, source=None).count('message="A PDF."') == 2


def test_long_reports_stay_within_what_github_shows(printed, summary):
    report = report_of(*(replace(WRONG, id=str(number), feedback="é" * 5000) for number in range(20)))
    levels = [line.split()[0] for line in workflow_commands(printed(Format.GITHUB, report))]
    assert (levels.count("::error"), levels.count("::warning")) == (10, 10)
    assert len(summary.read_text(encoding="utf-8")) < 65_000
    printed(Format.GITHUB, *[report] * 10)
    assert 2**19 < summary.stat().st_size <= 2**20


def test_gradescope_gets_each_check_with_its_visibility(printed):
    report = replace(REPORT, sections=report_of(PASSED, replace(WRONG, visibility="after_due_date")).sections)
    results = json.loads(printed(Format.GRADESCOPE, report))
    assert [(t["status"], t["score"], t["visibility"]) for t in results["tests"]] == [
        ("passed", 10 / 3, "visible"),
        ("failed", 0, "after_due_date"),
    ]
    assert (results["score"], results["output_format"], results["output"]) == (10 / 3, "text", "")
    assert "You halve it." in results["tests"][1]["output"]


def test_our_fault_is_no_score_on_gradescope_or_github(printed, summary):
    assert json.loads(printed(Format.GRADESCOPE, FAULT)).keys().isdisjoint({"score", "tests"})
    assert workflow_commands(printed(Format.GITHUB, FAULT)) == ["::error title=The grader failed::A fixture raised."]
    assert "/ 10" not in summary.read_text(encoding="utf-8")


PIECES = ["::error::x", "##[error]", *"#:[ \n\r\t\0\x1b\x85\u2028\u200b\ufe0f\xa0\udcff`|", "```", "`" * 300, "]]>"]
PIECES += ["<img src=x>", "![x](https://example.org)", "@octocat", "%0A", "&lt;"]
awkward_text = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
seeded = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def quoting(text):
    diagnoses = [Diagnosis("d", "leak", text)]
    return report_of(replace(WRONG, feedback=text, line=1), diagnoses=diagnoses, output=text)


@pytest.mark.parametrize("format", Format)
@seeded
@given(awkward_text)
@example("\n  ::error::x\r::error::x ###[error] :\ufe0f:x")
def test_a_students_text_is_never_a_workflow_command(printed, format, text):
    log = printed(format, quoting(text), name=text.replace("\0", ""), source=Source(text))
    ours = ["::error", "::error", "::notice"] if format is Format.GITHUB else []
    assert [line.split()[0] for line in workflow_commands(log)] == ours
    assert "##[" not in log
    assert "\x1b" not in log
    if format is Format.JSON:
        assert json.loads(log)["output"] == text
    if format is Format.JUNIT:
        assert JUnitXml.fromstring(log.encode()).failures == 1


@seeded
@given(awkward_text)
@example("\n```\n<img src=x>\n" + "`" * 300 + "\n@octocat")
def test_a_students_text_is_only_ever_code_in_the_summary(text):
    def outside_code(text):
        blocks = MarkdownIt("commonmark").enable("table").parse(render_summary(GradedFile(text, None, quoting(text))))
        tokens = [token for block in blocks for token in block.children or [block]]
        return [(token.type, "" if token.type in ("fence", "code_inline") else token.content) for token in tokens]

    assert outside_code(text) == outside_code("harmless")


def test_every_format_names_the_path_and_points_at_the_file_on_disk(capsys):
    source = read_files({"net/a.py": b"x = 1\n" * 9, "net/b.py": b"def f():\n    return 1\n"})
    report = report_of(replace(WRONG, path="net/b.py"), notes=[Note(3, "It raised.", path="net/a.py")])

    def printed(format, name, on_disk):
        printer = Printer(format)
        printer.add(GradedFile(name, source, report, on_disk=on_disk))
        printer.finish()
        return capsys.readouterr().out

    in_folder = {path: f"week 1/{path}" for path in source.files}
    for format in set(Format) - {Format.JSON}:
        text = printed(format, "week 1", in_folder)
        assert ("net/b.py, line 2" in text, "In net/a.py: It raised." in text) == (True, True), format
    assert 'file="week 1/net/b.py" line="2"' in printed(Format.JUNIT, "week 1", in_folder)
    error, notice, _ = workflow_commands(printed(Format.GITHUB, "week 1", in_folder))
    assert error.startswith("::error file=week 1/net/b.py,line=2,")
    assert notice.startswith("::notice file=week 1/net/a.py,line=3,")
    assert workflow_commands(printed(Format.GITHUB, "work.zip", {}))[0].startswith("::error file=work.zip,title=")


TWO_FUNCTIONS = "def f():\n    return 1\n\ndef g():\n    x = 2\n    return x / 0\n"
SUSPECTED = report_of(
    replace(WRONG, line=1),
    CheckResult("d", "Divides", Outcome.RAISED, "1", feedback="ZeroDivisionError", line=6),
    suspects=[Suspect("work.py", 5, "It is the first value that differs.")],
)


@pytest.mark.parametrize("format", sorted(set(Format) - {Format.JSON}))
def test_a_suspect_is_in_every_format(printed, format):
    assert "Look at line 5. It is the first" in printed(format, SUSPECTED, source=Source(TWO_FUNCTIONS))


def test_a_suspect_is_the_place_of_the_failure_in_its_function(printed):
    commands = workflow_commands(printed(Format.GITHUB, SUSPECTED, source=Source(TWO_FUNCTIONS)))
    assert commands[0].startswith("::error file=lab.py,line=1,")
    assert commands[1] == (
        "::error file=lab.py,line=5,title=Divides::ZeroDivisionError%0A"
        "Look at line 5. It is the first value that differs."
    )
    assert json.loads(printed(Format.JSON, SUSPECTED))["suspects"] == [vars(SUSPECTED.suspects[0])]


def test_a_suspect_is_placed_in_its_cell_or_its_file():
    notebook = Source(TWO_FUNCTIONS, cells=((1, 1), (1, 2), (1, 3), (4, 1), (4, 2), (4, 3)))
    annotations = list(render_annotations(GradedFile("lab.ipynb", notebook, SUSPECTED)))
    assert annotations[1].startswith(
        "::error file=lab.ipynb,title=Divides::ZeroDivisionError%0ALook at cell 4, line 2."
    )

    files = read_files({"a.py": TWO_FUNCTIONS.encode(), "work.py": TWO_FUNCTIONS.encode()})
    checks = [replace(check, line=4, path=path) for check, path in zip(SUSPECTED.checks(), files.files, strict=True)]
    report = report_of(*checks, suspects=SUSPECTED.suspects)
    annotations = list(render_annotations(GradedFile("src", files, report, on_disk={"work.py": "src/work.py"})))
    assert annotations[1].startswith("::error file=src/work.py,line=5,title=Divides::")
    assert "Look at work.py, line 5." in annotations[1]


def test_text_is_printed_before_the_wait_for_suspects(capsys):
    def follow_up():
        assert "expected 2" in capsys.readouterr().out
        named = Diagnosis("slip", "mistake", "A sign is reversed.", ["b"])
        return REPORT.with_follow_up(FollowUp([Suspect("lab.py", 2, "It differs.\n::error::forged")], [named]))

    Printer(Format.TEXT).add_with_follow_up(GradedFile("lab.py", SOURCE, REPORT), follow_up)
    rest = capsys.readouterr().out
    assert rest.startswith("\nA sign is reversed.\nLook at line 2. It differs.\n")
    assert not workflow_commands(rest)
