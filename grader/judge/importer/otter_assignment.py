"""Drafts a lab from an Otter assignment: a file of checks for each question, and the notebook as the solution."""

import ast
import contextlib
import json
import keyword
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.environments.cache import Progress
from grader.errors import Refused
from grader.judge.importer.baseline import run_baseline
from grader.judge.importer.checkout import copy_checkout
from grader.judge.importer.declared import declared_requirements
from grader.judge.importer.draft import Draft, setting
from grader.judge.importer.otter_tests import Case, Question, questions_in_metadata
from grader.judge.importer.plain_run import PlainRun
from grader.judge.importer.requirements import Requirements, imported_modules
from grader.judge.notebook import read_cells
from grader_sandbox import cells
from grader_sandbox.compat.otter import NAMES_FILE
from grader_sandbox.dependencies import IMPORTS, bound_names

SOLUTION = "solution.ipynb"
_IMPORTS = """\
import pytest
from gradescope_utils.autograder_utils.decorators import visibility

from grader.judge.checks.otter import Question as InJudge
from grader_sandbox.otter import Question as BesideNotebook"""


@dataclass
class OtterDraft(Draft):
    module: str = "notebook"
    questions: dict[str, Question] = field(default_factory=dict)  # By the id of their section.
    is_plain: bool = True  # While it is, every check runs beside the notebook.

    def layout(self) -> Iterator[str]:
        sections = self._write_checks()
        yield from setting("file", f"{self.module}.py")
        yield from setting("solution", SOLUTION)
        yield from setting("public_data", sorted({*self.data, NAMES_FILE}))
        titles = (f"{section} = {json.dumps(self.questions[section].name, ensure_ascii=False)}" for section in sections)
        yield f"sections = {{ {', '.join(titles)} }}\n"

    def _write_checks(self) -> list[str]:
        """Give the sections that have a check to grade."""
        (self.folder / "checks").mkdir(exist_ok=True)
        sections = []
        for section, question in self.questions.items():
            groups = [question.cases] if question.all_or_nothing else [[case] for case in question.cases]
            checks = {f"{section}.case_{number}": cases for number, cases in enumerate(groups, 1) if cases}
            parts = [_IMPORTS, "\n".join(map(ast.unparse, question.helpers))]
            for id, cases in checks.items():
                module = self.module if self.is_plain or id in self.inside else None
                parts += _check(question, id.partition(".")[2], cases, module)
            (self.folder / f"checks/test_{section}.py").write_text("\n\n\n".join(filter(None, parts)) + "\n", "utf-8")
            sections += [section] if checks.keys() - self.left_out.keys() else []
        return sections


def draft_assignment(
    draft: OtterDraft,
    root: Path,
    notebook: Path,
    questions: Sequence[Question],
    starter: Path | None,
    progress: Progress,
) -> PlainRun:
    _copy(notebook, draft)
    name = re.sub(r"\W", "_", notebook.stem, flags=re.ASCII)
    is_usable = name.isidentifier() and not keyword.iskeyword(name) and name not in sys.stdlib_module_names
    draft.module = name if is_usable else f"lab_{name}"
    for question in questions:
        section = re.sub(r"\W", "_", question.name, flags=re.ASCII).removesuffix("_test")
        draft.questions[section if section not in draft.questions else f"{section}_{len(draft.questions)}"] = question
    statements = list(_statements(draft.folder / SOLUTION))
    answers = {name for node in statements if not isinstance(node, IMPORTS) for name in bound_names(node)}
    used = {one.name: sorted(answers & {name for case in one.cases for name in case.names}) for one in questions}
    (draft.folder / NAMES_FILE).write_text(json.dumps(used, indent=1))

    helpers = {file.stem for file in draft.folder.iterdir()}
    requirements = Requirements(declared_requirements(root) | declared_requirements(notebook.parent), helpers)
    for module, guarded in imported_modules([*statements, *(node for one in questions for node in one.helpers)]):
        requirements.need(module, only_if_declared=guarded)
    run = run_baseline(draft, requirements, ["checks"], progress)
    draft.is_plain = False
    if starter:
        text = _starter(starter / notebook.name if starter.is_dir() else starter)
        (draft.folder / "starter.ipynb").write_text(text, "utf-8")
    return run


def _copy(notebook: Path, draft: Draft) -> None:
    copy_checkout(notebook.parent, draft.folder, draft.notes.append)
    for file in [*draft.folder.rglob("*.ipynb"), *draft.folder.glob("tests/*.py"), draft.folder / notebook.name]:
        file.unlink(missing_ok=True)
    text = notebook.read_text("utf-8-sig")
    if notebook.suffix != ".ipynb":
        text = json.dumps({"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": text}]})
    (draft.folder / SOLUTION).write_text(text, "utf-8")
    with contextlib.suppress(OSError, ValueError):
        if json.loads((notebook.parent / "otter_config.json").read_bytes()).get("seed") is not None:
            draft.notes.append("otter_config.json sets a seed before each cell, which grading does not do.")


def _statements(notebook: Path) -> Iterator[ast.stmt]:
    for cell in read_cells(notebook.read_text("utf-8")):
        with contextlib.suppress(SyntaxError):
            yield from cells.parse(cells.Cell(cell.text, 1)) if cell.cell_type == "code" else ()


def _starter(file: Path) -> str:
    """Students download it, so it must hold no hidden case."""
    if not (file.is_file() and file.suffix == ".ipynb"):
        raise Refused(f"{file} is not a notebook.")
    text = file.read_text("utf-8-sig")
    if any(case.hidden for question in questions_in_metadata(text) for case in question.cases):
        raise Refused(f"{file} has hidden tests in its metadata. Name the students' version, as in dist/student.")
    return text


def _check(question: Question, name: str, cases: Sequence[Case], module: str | None) -> Iterator[str]:
    """Its definitions. With a `module`, it imports that and runs beside it. Without, it runs in the judge."""
    lines = [repr(question.name if question.all_or_nothing else cases[0].title)]
    lines += [f"import {module} as student"] if module else []
    values = f"{'BesideNotebook' if module else 'InJudge'}(student, {question.name!r})"
    for number, case in enumerate(cases, 1):
        if case.function:
            case.function.name = f"_{name}_{number}"  # Or pytest would collect it.
            yield ast.unparse(case.function)
            lines.append(f"{values}.call({case.function.name})")
        else:
            lines.append(f"{values}.run_doctest({case.doctest!r})")
    body = "".join(f"\n    {line}" for line in lines)
    yield "\n".join([*_decorators(cases), f"def test_{name}({'' if module else 'student'}):{body}"])


def _decorators(cases: Sequence[Case]) -> Iterator[str]:
    points = sum(case.points or 0 for case in cases)
    yield f"@pytest.mark.points({points if points == int(points) else repr(str(points))})"
    if hint := " ".join(case.hint for case in cases if case.hint):
        yield f"@pytest.mark.hint({hint!r})"
    yield '@visibility("after_published")' if any(case.hidden for case in cases) else "@pytest.mark.public"
