"""A tiny real lab, whose five checks are worth 70, 20, 5, 3 and 2, so that a test can ask for a score."""

import itertools
import json

from grader.judge.labs import Lab

WORTHS = {"seventy": 70, "twenty": 20, "five": 5, "three": 3, "two": 2}
SYNTAX_ERROR = b"def seventy(x:\n"
MARKER = "only-staff-may-read-this"

_serial = itertools.count()


def _functions(steps):
    return "".join(f"def {name}(x):\n    return x + {steps.get(name, 1)}  # {name}\n\n\n" for name in WORTHS)


def file_scoring(score):
    """Never the same file twice. Its wrong functions add 2 where they should add 1."""
    subsets = (subset for size in range(6) for subset in itertools.combinations(WORTHS, size))
    wrong = next(subset for subset in subsets if sum(WORTHS[name] for name in subset) == 100 - score)
    return f"{_functions(dict.fromkeys(wrong, 2))}# {next(_serial)}\n".encode()


def write_lab(folder, *, adds_two=(), worths=WORTHS, extra="", manifest=""):
    """`adds_two` names the functions for which this version wants the other answer."""
    (folder / "checks").mkdir(parents=True)
    (folder / "lab.toml").write_text(f'id = "sums"\ntitle = "Sums"\npackages = []\n{manifest}\n')
    (folder / "handout.md").write_text("Add $1$.\n")
    (folder / "starter.py").write_text("def seventy(x): ...\n")
    (folder / "solution.py").write_text(f"# {MARKER}\n" + _functions(dict.fromkeys(adds_two, 2)))
    checks = [
        f'@points({worth})\ndef test_{name}(student, rng):\n    """Check {name}"""\n'
        f"    x = int(rng.integers(100))  # {MARKER}\n    assert_matches(student.{name}, [(x,)])\n"
        for name, worth in worths.items()
    ]
    header = "import pytest\nfrom grader.lab import assert_matches, points\n"
    (folder / "checks" / "test_sums.py").write_text("\n\n".join([header, *checks, extra]))
    if not adds_two:
        edit = {"x + 1  # twenty": "x + 2"}
        mistake = f'Mistake("adds_two", "twenty", "You add two.", {edit!r})'
        (folder / "mistakes.py").write_text(f"from grader.lab import Mistake\n\nMISTAKES = [{mistake}]\n")
    return Lab.load(folder)


def notebook_of_size(code, size):
    """A notebook of exactly `size` bytes, nearly all of them a saved plot."""
    output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "PLOT"}}
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "source": code.decode(), "outputs": [output]}
    text = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}).encode()
    return text.replace(b"PLOT", b"A" * (size - len(text) + len(b"PLOT")))
