"""How often the first suspect is a faulty line, on model-labelled files that nothing was tuned on.

python -m benchmarks.suspects [--no-mistakes] [--tuning] [--show]

With --no-mistakes, each lab's own known mistakes are taken out first. The example labs' environments are built.
While changing the search, use --tuning, which takes other files.
"""

import difflib
import shutil
import statistics
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

import typer

from grader.judge.intake import Source
from grader.judge.labs import Lab
from grader.judge.slot import Slot
from tests.support import ROOT
from tests.support.judging import edited

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def faulty_files(listing):
    """Each file's lab, name, correct text and faulty text."""
    for base, faults in tomllib.loads(Path(__file__).with_name(listing).read_text()).items():
        lab, correct = ROOT / faults.pop("lab"), (ROOT / f"tests/solutions/{base}.py").read_text()
        yield lab, base, correct, correct
        for name, edits in faults.items():
            yield lab, f"{base}: {name}", correct, edited(correct, *edits.items()).text


def changed_lines(correct, faulty):
    matcher = difflib.SequenceMatcher(None, correct.rstrip().split("\n"), faulty.rstrip().split("\n"), autojunk=False)
    return {line + 1 for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal" for line in range(start, end)}


def measure(files, mistakes, show):
    verdicts, seconds, labs = Counter(), {}, {}
    with tempfile.TemporaryDirectory() as scratch, Slot("local") as slot:
        for folder, name, correct, text in files:
            if folder not in labs:
                left_out = None if mistakes else shutil.ignore_patterns("mistakes*")
                labs[folder] = Lab.load(shutil.copytree(folder, Path(scratch, folder.name), ignore=left_out))
            lab, changed = labs[folder], changed_lines(correct, text)
            report = slot.grade(lab, Source(text), 1)
            started = time.perf_counter()
            report = report.with_follow_up(slot.follow_up(lab, Source(text), report))
            first = report.suspects[0] if report.suspects else None
            if report.score == report.max_score:
                verdict = "full marks, with a suspect" if first else "full marks"
            else:
                seconds.setdefault(lab.id, []).append(time.perf_counter() - started)
                verdict = "silent" if not first else "right" if first.line in changed else "wrong"
                verdict = verdict if changed else "changes no line"
            verdicts[verdict] += 1
            if show:
                print(
                    f"{verdict:11}{name:55}{sorted(changed)[:4]} {first and (first.line, first.message[:24])}",
                    flush=True,
                )
    counted = sum(verdicts[name] for name in ("right", "wrong", "silent"))
    print(dict(verdicts))
    print(f"Of {counted}: {verdicts['right'] / counted:.0%} right, {verdicts['wrong'] / counted:.0%} wrong")
    for id, times in seconds.items():
        print(f"{id}: median {statistics.median(times):.2f} s, longest {max(times):.2f} s")


@app.command()
def main(mistakes: bool = True, tuning: bool = False, show: bool = False):
    measure(faulty_files("tuning_faults.toml" if tuning else "held_out_faults.toml"), mistakes, show)


if __name__ == "__main__":
    app()
