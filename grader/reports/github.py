"""GitHub's annotations, and the Markdown of a job summary or a pull-request comment."""

from collections.abc import Callable, Iterator
from typing import Literal
from urllib.parse import quote

from grader.reports.graded import GradedFile, note_text, out_of, place_of, shown_metric
from grader.reports.inert import code_block, code_span, for_log, markdown_text
from grader.reports.order import root_causes

# A comment takes 65,536 characters.
MAX_SUMMARY_CHARACTERS = 60_000
_FEEDBACK_CHARACTERS = 4_000
# GitHub shows ten annotations of each level for a step.
_ERRORS_SHOWN = 10


def annotation(level: Literal["error", "warning", "notice"], message: str, **properties: str | int | None) -> str:
    def escape(text: str) -> str:
        return for_log(text).replace("%", "%25").replace("\n", "%0A")

    listed = ",".join(
        f"{name}={escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value is not None
    )
    return f"::{level}{' ' if listed else ''}{listed}::{escape(message[:_FEEDBACK_CHARACTERS])}"


def render_annotations(file: GradedFile, in_repository: Callable[[str], str] = str) -> Iterator[str]:
    """One for each cause, not for each failure. `in_repository` gives the path there of a file on disk."""
    report = file.report

    def at(path: str | None, line: int | None) -> dict[str, str | int | None]:
        on_disk, line = file.location(path, line)
        return {"file": in_repository(on_disk), "line": line}

    if report.fault is not None:
        yield annotation("error", report.fault, title="The grader failed")
        return
    for index, (title, message, path, line) in enumerate(_findings(file)):
        level: Literal["error", "warning"] = "error" if index < _ERRORS_SHOWN else "warning"
        yield annotation(level, message, **at(path, line), title=title)
    for note in report.notes[: _ERRORS_SHOWN - 1]:  # The score is a notice too.
        yield annotation("notice", note_text(note), **at(note.path, note.line), title="Skipped")
    yield annotation("notice", f"{file.name}: {out_of(report.score, report.max_score)}", title="Score")


def render_summary(file: GradedFile) -> str:
    report = file.report
    if report.fault is not None:
        return render_notice(file.name, "the grader failed", report.fault)
    rows = [
        f"| {'✓' if all(check.passed for check in section.checks) else '✗'} | {markdown_text(section.title)} "
        f"| {out_of(section.score, section.max_score)} |"
        for section in report.sections
    ]
    parts = [f"## {code_span(file.name)}: {out_of(report.score, report.max_score)}"]
    if file.note:
        parts.append(markdown_text(file.note))
    if file.url:
        parts.append(_link(file.url))
    parts.append("\n".join(["| | Section | Points |", "| --- | --- | ---: |", *rows]))
    if report.metrics:
        listed = (f"| {markdown_text(name)} | {shown_metric(value)} |" for name, value in report.metrics.items())
        parts.append("\n".join(["| Metric | Value |", "| --- | ---: |", *listed]))
    if report.withheld:
        parts.append(f"Checks not shown yet, nor counted above: {report.withheld}.")
    if report.notes:
        parts.append(f"### Skipped code\n\n{code_block(file.notes()[:_FEEDBACK_CHARACTERS])}")
    room = MAX_SUMMARY_CHARACTERS - sum(map(len, parts))
    findings = list(_findings(file))
    for index, (title, message, *_) in enumerate(findings):
        part = f"### ✗ {markdown_text(title)}\n\n{code_block(message[:_FEEDBACK_CHARACTERS])}"
        room -= len(part) + 2
        if room < 0:
            parts.append(f"The log has {len(findings) - index} more.")
            break
        parts.append(part)
    return "\n\n".join(parts) + "\n"


def render_notice(name: str, state: str, message: str, url: str | None = None) -> str:
    """The summary of a file that has no score to show."""
    link = f"\n{_link(url)}\n" if url else ""
    return f"## {code_span(name)}: {state}\n\n{code_block(message[:_FEEDBACK_CHARACTERS])}\n{link}"


def _link(url: str) -> str:
    return f"[Open it on the course's server]({quote(url, safe=':/?=&%')})"


def _findings(file: GradedFile) -> Iterator[tuple[str, str, str | None, int | None]]:
    """The title, message, path and line of each thing to mend."""
    diagnoses = file.report.diagnoses
    # Where the file could not be read, its checks have nothing to add to the reason.
    causes = [cause for cause in root_causes(file.report) if cause[0].feedback or not file.report.unreadable]
    roots = {check.id for check, _ in causes}
    for diagnosis in diagnoses:
        if roots.isdisjoint(diagnosis.checks):
            unnamed = diagnosis.path and diagnosis.path not in diagnosis.message
            see = f"\nSee {place_of(None, diagnosis.path, diagnosis.line)}." if unnamed else ""
            yield (
                "The file cannot be read" if file.report.unreadable else diagnosis.kind.capitalize(),
                diagnosis.message + see,
                diagnosis.path,
                diagnosis.line,
            )
    for check, followers in causes:
        where = check if check.line else next((d for d in diagnoses if check.id in d.checks and d.line), check)
        surest = file.suspects.get(check.id, [where])[0]
        also = f"\nOther checks that fail because of this: {len(followers)}." if followers else ""
        yield check.headline or check.title, file.explain(check) + also, surest.path, surest.line
