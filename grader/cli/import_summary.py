"""What `grader lab import` tells an instructor."""

from collections.abc import Iterator
from pathlib import Path

from grader.judge.comparison.display import printable
from grader.judge.importer.importing import ImportResult

_INSIDE_MEANS = "An inside test runs beside the student's code, which can read it and tamper with it."


def summary(result: ImportResult, out: Path) -> Iterator[str]:
    draft, plain = result.draft, result.plain
    yield ""
    yield f"Students hand in: {', '.join(draft.handed_in)}"
    yield f"Requirements: {', '.join(draft.requirements) or 'none'}"
    yield f"Files that the student's code opens: {', '.join(sorted(draft.data)) or 'none'}"
    yield f"Other files that it can read: {', '.join(draft.readable) or 'none'}"
    yield from draft.notes
    names = {id: test.node for id, test in plain.tests.items()}
    yield from _listed("Left out, as pytest cannot collect or grade them", plain.not_collected)
    for outcome, heading in (
        ("failed", "Left out, as the solution fails them under plain pytest"),
        ("skipped", "Left out, as plain pytest skips them"),
        ("passed", "Left out, as they cannot run in the sandbox"),
    ):
        reasons = {names[id]: reason for id, reason in draft.left_out.items() if plain.tests[id].outcome == outcome}
        yield from _listed(heading, reasons)
    free = dict.fromkeys((names[id] for id in draft.starter_passes), "")
    yield from _listed("These pass with no work done, and keep their points", free)
    timed = dict.fromkeys(
        (test.node for id, test in plain.tests.items() if test.reads_clock and id not in draft.left_out), ""
    )
    yield from _listed("These seem to read the clock, so a busy server may fail a right answer", timed)
    inside = {names[id]: reason for id, reason in draft.inside.items()}
    yield from _listed("These run inside" if result.is_written else "These need --allow-inside", inside)
    yield from [_INSIDE_MEANS] * bool(inside)
    graded = len(plain.tests) - len(draft.left_out)
    counts = f"{graded - len(inside)} outside, {len(inside)} inside, {len(draft.left_out)} left out"
    yield f"\nOf {len(plain.tests)} tests: {counts}."
    if result.is_written:
        yield f"Wrote {out}. The solution gets plain pytest's verdict on each of the {graded} that it grades."
        yield from _listed("Mend these before you add it", dict.fromkeys(draft.problems, ""))
    else:
        yield "Nothing was written. Add --allow-inside, or deselect those tests as in: -- -k 'not NAME'"


def _listed(heading: str, reasons: dict[str, str]) -> Iterator[str]:
    if reasons:
        yield f"\n{heading} ({len(reasons)}):"
    for name, reason in reasons.items():
        yield printable(f"  {name}" + (f"\n      {reason}" if reason else ""), 1000)
