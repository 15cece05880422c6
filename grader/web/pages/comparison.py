"""Compares the files of one attempt with those of the one before, in a time that is bounded whatever they hold."""

import difflib
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from grader.judge.intake import Source
from grader.web.pages.listing import MAX_LINES_IN_ALL, shown_lines

_SECONDS = 0.25
_EMPTY = ("", "\n")


@dataclass(frozen=True)
class Hunk:
    place: str
    lines: list[tuple[str, str]]  # "added", "removed" or "kept", and the text.


@dataclass(frozen=True)
class FileChange:
    path: str | None  # None where both attempts are one file.
    change: Literal["added", "removed", "changed"]
    hunks: list[Hunk]
    shortened: bool  # Only its start was compared, or none of it.


def changes_between(
    before: Mapping[str, Source | None], after: Mapping[str, Source | None], same: Collection[str]
) -> list[FileChange]:
    """`same` has the paths whose bytes did not change."""
    is_one_file = len(before) == 1 and before.keys() == after.keys()
    deadline, room, changes = time.thread_time() + _SECONDS, MAX_LINES_IN_ALL, []
    for path in sorted({*before, *after} - set(same)):
        old, new = before.get(path, Source("")), after.get(path, Source(""))
        hunks, shortened = _hunks(old, new, deadline) if old and new and room > 0 else ([], True)
        room -= sum(len(hunk.lines) for hunk in hunks)
        if path not in before or path not in after:
            changes.append(FileChange(path, "added" if path in after else "removed", hunks, shortened))
        elif hunks or shortened:
            changes.append(FileChange(None if is_one_file else path, "changed", hunks, shortened))
    return changes


class _TimelyMatcher(difflib.SequenceMatcher[str]):
    """Matching can take cubic time. Once time is up, what is left shows as replaced whole, which is still true."""

    def __init__(self, old: list[str], new: list[str], deadline: float) -> None:
        super().__init__(None, old, new)
        self._deadline = deadline

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if time.thread_time() > self._deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _hunks(before: Source, after: Source, deadline: float) -> tuple[list[Hunk], bool]:
    (old, old_cut), (new, new_cut) = (
        shown_lines(each) if each.text not in _EMPTY else ([], False) for each in (before, after)
    )
    hunks = []
    for group in _TimelyMatcher(old, new, deadline).get_grouped_opcodes():
        lines = []
        for change, old_start, old_end, new_start, new_end in group:
            if change != "equal":
                lines += [("removed", line) for line in old[old_start:old_end]]
            lines += [("kept" if change == "equal" else "added", line) for line in new[new_start:new_end]]
        hunks.append(Hunk(after.place(group[0][3] + 1), lines))
    return hunks, old_cut or new_cut
