"""Grading files and small labs in tests, always through the real sandbox."""

import textwrap
from pathlib import Path

from grader.judge.intake import Source
from grader.judge.labs import Lab

PLAIN = (Path(__file__).parents[1] / "solutions" / "ml_lab_plain.py").read_text()


def edited(text, *edits, append=""):
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return Source(text + "\n\n" + textwrap.dedent(append))


def make_lab(folder, checks, solution, settings="", **files):
    """A lab called `work`. Other keywords are more Python files."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lab.toml").write_text('id = "work"\n' + textwrap.dedent(settings))
    for name, text in {"test_work": checks, "solution": solution, **files}.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    return Lab.load(folder)


def source(text):
    return Source(textwrap.dedent(text))


def outcomes(report):
    """By the last part of each check's id."""
    return {check.id.rpartition(".")[2]: check.outcome.value for check in report.checks()}


def check(report, name):
    (found,) = (one for one in report.checks() if one.id == name or one.id.endswith(f".{name}"))
    return found


def diagnosed(report):
    return [diagnosis.id for diagnosis in report.diagnoses]


def section_scores(report):
    return {section.id: section.score for section in report.sections}
