"""Decides where each test runs. It stays outside unless its verdict there could differ from plain pytest's."""

import ast
import contextlib
import re
from collections.abc import Iterable

from grader.environments.cache import Progress
from grader.errors import Refused
from grader.judge.authoring.audit import audit
from grader.judge.authoring.verify import fault_of
from grader.judge.importer.draft import Draft
from grader.judge.importer.plain_run import PlainRun, run_plain
from grader.judge.intake import Source, read_files, read_source
from grader.judge.labs import Lab
from grader.judge.report import Report
from grader.judge.slot import Slot

_ROUNDS = 8
_REASON_CHARACTERS = 300
_NOT_FOUND = ("No such file", "not found", "does not exist", "nable to open")


class Placement:
    def __init__(self, draft: Draft, plain: PlainRun, sandbox: str, progress: Progress) -> None:
        self._draft, self._plain, self._sandbox, self._progress = draft, plain, sandbox, progress

    def decide(self) -> None:
        """Sets the draft's `inside`, `starter_passes` and `problems`, and adds to its `left_out` and `data`."""
        self._move_inside({id: test.needs_inside for id, test in self._plain.tests.items() if test.needs_inside})
        for _ in range(_ROUNDS):
            if not self._graded:
                reasons = (f"  {id}: {self._draft.left_out[id]}" for id in self._plain.passed[:5])
                raise Refused("\n".join(["No test passes in the sandbox.", *reasons]))
            self._progress("Grading the solution in the sandbox.")
            lab = self._draft.write()
            self._draft.handed_in = list(lab.solution_files)
            with Slot(self._sandbox) as slot:
                if not (self._mend_failures(slot, lab) or self._move_doubtful(slot, lab)):
                    self._find_free_checks(slot, lab)
                    return
        raise Refused(
            "The solution's verdicts change from run to run. Deselect the tests that depend on chance or time."
        )

    @property
    def _graded(self) -> list[str]:
        return [id for id in self._plain.passed if id not in self._draft.left_out]

    @property
    def _outside(self) -> list[str]:
        return [id for id in self._graded if id not in self._draft.inside]

    def _move_inside(self, reasons: dict[str, str]) -> bool:
        moved = {id: _one_line(reasons[id]) for id in self._outside if id in reasons}
        self._draft.inside |= moved
        return bool(moved)

    def _passed(self, report: Report) -> list[str]:
        passed = {check.id for check in report.checks() if check.passed}
        return [id for id in self._graded if id in passed]

    def _mend_failures(self, slot: Slot, lab: Lab) -> bool:
        """Say whether the solution failed any. A missing file is added first, since that explains most."""
        report = slot.grade(lab, _source(lab, lab.solution_files), 0, reveal=True)
        self._draft.problems = [f"The solution is flagged: {sign}" for sign in report.tampering]
        reasons = {one.id: fault_of(report, one) or one.feedback for one in report.checks()}
        unlisted, passed = report.fault or "The judge does not collect it.", self._passed(report)
        failures = {id: reasons.get(id, unlisted) for id in self._graded if id not in passed}
        if missing := _missing_files(lab, failures.values()) - self._draft.data:
            self._draft.data |= missing
        elif not self._move_inside(
            {id: f"Outside, the solution fails it: {_without_frames(why)}" for id, why in failures.items()}
        ):
            for id, reason in failures.items():
                del self._draft.inside[id]
                self._draft.left_out[id] = _one_line(f"It fails even inside. {reason}")
        return bool(failures)

    def _move_doubtful(self, slot: Slot, lab: Lab) -> bool:
        """Those that pass outside for the wrong reason. Say whether there were any."""
        self._progress("Looking for tests that pass outside without testing the student's code.")
        reasons = self._audited(lab) | (self._vacuous(slot, lab) if lab.manifest.files and self._outside else {})
        return self._move_inside(reasons)

    def _audited(self, lab: Lab) -> dict[str, str]:
        reasons: dict[str, str] = {}
        remarks = audit(lab, self._sandbox)
        ignored = [one.text for one in remarks if one.kind == "ignored"]
        # These stand unless moving tests inside starts another round.
        self._draft.problems += [*ignored, *(one.text for one in remarks if one.kind == "exposed")]
        self._draft.readable = sorted(one.text for one in remarks if one.kind in ("readable", "remote", "inside"))
        for text in ignored:
            subject, reason = text.partition(" ")[0], text.partition(". ")[0] + "."
            is_general = text.startswith("Importing the checks")
            reasons |= {id: reason for id in self._outside if is_general or id.partition("[")[0] == subject}
        return reasons

    def _vacuous(self, slot: Slot, lab: Lab) -> dict[str, str]:
        """A test that loads the solution by its path, or runs it as a program, passes whatever is handed in."""
        gutted = {
            path: _without_bodies(content) for path, content in lab.solution_files.items() if path.endswith(".py")
        }
        report = slot.grade(lab, read_files(lab.solution_files | gutted), 0, reveal=True)
        if not (suspects := set(self._passed(report)).intersection(self._outside)):
            return {}
        honest = run_plain(lab, lab.manifest.pytest_args, gutted)
        failing = (id for id in suspects if id in honest.tests and honest.tests[id].outcome == "failed")
        return dict.fromkeys(failing, "Outside it passes even if every function of the student's raises.")

    def _find_free_checks(self, slot: Slot, lab: Lab) -> None:
        nothing = {path: b"pass\n" for path in lab.solution_files if path.endswith(".py")}
        free = self._passed(slot.grade(lab, _source(lab, lab.starter_files or nothing), 0, reveal=True))
        if lab.starter_files and 2 * len(free) > len(self._graded):
            raise Refused(
                f"The starter passes {len(free)} of {len(self._graded)} tests, so it may hold the solution. "
                "Name the students' version, or leave out --starter."
            )
        self._draft.starter_passes = free


def _source(lab: Lab, files: dict[str, bytes]) -> Source:
    return read_files(files) if lab.manifest.files else read_source(*files.values())


def _missing_files(lab: Lab, reasons: Iterable[str]) -> set[str]:
    """A library's compiled code opens files unseen, but names the one that it cannot find."""
    lines = [line for reason in reasons for line in reason.splitlines() if any(sign in line for sign in _NOT_FOUND)]
    data = (path for path in lab.paths if not path.endswith((".py", ".ipynb")) and not lab.takes(path))
    return {path for path in data if any(path in line for line in lines)}


def _without_bodies(content: bytes) -> bytes:
    with contextlib.suppress(SyntaxError):  # It is written for a newer Python than the grader's.
        tree = ast.parse(content)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = ast.parse("raise NotImplementedError").body
        return ast.unparse(tree).encode()
    return b""


def _without_frames(reason: str) -> str:
    return re.sub(r'(?m)^ *File ".*\n(?:    .*\n)*', "", reason)


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _REASON_CHARACTERS else f"{line[:100]} … {line[100 - _REASON_CHARACTERS :]}"
