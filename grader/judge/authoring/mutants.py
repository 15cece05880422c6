"""Grades the solution with one slip in it at a time, to list the slips that the checks do not catch."""

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from grader.errors import Refused
from grader.judge.authoring.verify import Progress
from grader.judge.labs import Lab
from grader.judge.parallel import on_all_cores
from grader.judge.seeds import file_seed
from grader.judge.slot import Slot
from grader_sandbox.inspection.slip_kinds import Kind
from grader_sandbox.inspection.slips import slips_of

MAX_MUTANTS = 2000

# Most edits of these kinds either change nothing or fail at once, and they are more than all the others together.
_LEFT_OUT = (Kind.NAME, Kind.ORDER, Kind.BRACKETS)


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    text: str  # Of the whole file.
    change: list[str]  # The lines that differ, as in a diff.


def mutants_of(lab: Lab) -> list[Mutant]:
    """Spread evenly over the solution if there are too many."""
    found = {(one.path, one.text): one for path, text in lab.solution_texts.items() for one in _mutants_in(path, text)}
    return list(found.values())[:: len(found) // MAX_MUTANTS + 1]


def uncaught(lab: Lab, mutants: list[Mutant], sandbox: str, progress: Progress) -> list[Mutant]:
    def keeps_its_score(slot: Slot, mutant: Mutant) -> bool:
        seed = file_seed(b"mutants", lab.id, mutant.text)
        report = slot.grade(lab, lab.source(lab.solution_texts | {mutant.path: mutant.text}), seed)
        return not report.fault and report.exact_score() == report.exact_max_score()

    found = []
    with on_all_cores(sandbox, keeps_its_score, mutants) as verdicts, progress(len(mutants)) as advance:
        for mutant, kept in zip(mutants, verdicts, strict=True):
            found += [mutant] * kept
            advance()
    return found


def _mutants_in(path: str, text: str) -> Iterator[Mutant]:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise Refused(f"Mutants need plain Python that the grader's own version reads. {path}: {error}.") from None
    original = ast.unparse(tree)
    for function in _functions(tree):
        for slip in (slip for slip in slips_of(function) if slip.kind not in _LEFT_OUT):
            with slip.applied():
                edited = ast.unparse(tree)
            difference = difflib.unified_diff(original.split("\n"), edited.split("\n"), n=0)
            if change := [f"{line[0]} {line[1:].strip()}" for line in list(difference)[2:] if line[0] in "+-"]:
                yield Mutant(path, slip.line, edited + "\n", change)


def _functions(parent: ast.Module | ast.ClassDef) -> Iterator[ast.FunctionDef]:
    for node in parent.body:
        if isinstance(node, ast.FunctionDef):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node)
