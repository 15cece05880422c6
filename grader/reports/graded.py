"""A report together with the file that it is about."""

from dataclasses import dataclass

from grader.judge.intake import Source
from grader.judge.report import CheckResult, Report


@dataclass(frozen=True)
class GradedFile:
    name: str
    source: Source | None
    report: Report
    url: str | None = None  # The report's page, when a server graded the file.
    note: str = ""  # What the course's policy makes of the score.

    def explain(self, check: CheckResult) -> str:
        """Why a check failed, whole in itself, for formats that show each check apart from the others."""
        causes = [d for d in self.report.diagnoses if check.id in d.checks or self.report.unreadable]
        named = [cause.message for cause in causes if cause.message not in check.feedback]
        parts = [*named, check.feedback or check.outcome.replace("_", " ").capitalize() + "."]
        if check.score:
            parts.append(f"Points: {out_of(check.score, check.max_score)}.")
        if check.line and self.source and f"{(place := self.source.place(check.line))}: " not in check.feedback:
            parts.append(f"See {place}.")
        return "\n".join(parts)

    def notes(self) -> str:
        return "\n\n".join(note.message for note in self.report.notes)

    def file_line(self, line: int | None) -> int | None:
        """A notebook's code is not on the same lines of its file."""
        return None if self.source and self.source.cells else line


def out_of(score: float, maximum: float) -> str:
    return f"{round(score, 2):g} / {round(maximum, 2):g}"


def shown_metric(value: float) -> str:
    return f"{value:z.6g}" if abs(value) < 1e5 else f"{value:.15g}"
