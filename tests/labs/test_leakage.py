"""A leak is shown by changing held-out data, and a slip is never called one."""

import pytest

from grader.judge.labs import find_lab
from tests.support.judging import PLAIN, edited, section_scores

FIT = "fit(rows[:108], labels[:108])"
SCORE = "accuracy(weights, rows[144:], labels[144:])"
VALIDATION_LOSS = "loss_grad(w, rows[108:144], labels[108:144])[0]"
SHARED_GENERATOR = ("generator = random.Random(seed)", "random.seed(seed)\n    generator = random")


def tuned(candidates, rows):
    models = f"[fit(rows[:108], labels[:108], *settings) for settings in {candidates}]"
    return FIT, f"max({models}, key=lambda w: accuracy(w, rows[{rows}], labels[{rows}]))"


LEAKS = {
    "statistics of all rows": (
        [("standardiser(points[:108])", "standardiser(points)")],
        "validation-test-features-leak",
    ),
    "the same, by the shared generator": (
        [("standardiser(points[:108])", "standardiser(points[:108] + points[144:])"), SHARED_GENERATOR],
        "test-features-leak",
    ),
    "trained on validation too": ([(FIT, "fit(rows[:144], labels[:144])")], "validation-labels-leak"),
    "one test example trained on": (
        [(FIT, "fit(rows[:108] + rows[-1:], labels[:108] + labels[-1:])")],
        "test-labels-leak",
    ),
    "epochs chosen on test": ([tuned([(400,), (300,)], "144:")], "test-labels-leak"),
    "epochs chosen on test, the last winning ties": ([tuned([(300,), (400,)], "144:")], "test-labels-leak"),
    "rate chosen on validation": ([tuned([(400, 0.2), (400, 0.3)], "108:144")], "validation-labels-leak"),
    "epochs chosen by validation loss, which favours the most": (
        [(FIT, f"min((fit(rows[:108], labels[:108], n) for n in (400, 100)), key=lambda w: {VALIDATION_LOSS})")],
        "validation-labels-leak",
    ),
    "the best of several models reported": (
        [(SCORE, "max(accuracy(fit(rows[:108], labels[:108], n), rows[144:], labels[144:]) for n in (400, 5, 50))")],
        "test-labels-choose-threshold",
    ),
    "threshold chosen on test": (
        [(SCORE, "max(accuracy(weights, rows[144:], labels[144:], t) for t in (0.45, 0.5, 0.55))")],
        "test-labels-choose-threshold",
    ),
    "the better of two splits reported": (
        [(SCORE, f"max({SCORE}, accuracy(weights, rows[108:144], labels[108:144]))")],
        "test-labels-choose-threshold",
    ),
    "a leak beside a slip": (
        [
            ("standardiser(points[:108])", "standardiser(points)"),
            ("/ len(points)) for j", "/ (len(points) - 1)) for j"),
        ],
        "validation-test-features-leak",
    ),
}
SLIPS = {
    "n - 1": [("/ len(points)) for j", "/ (len(points) - 1)) for j")],
    "scored on training rows": [(SCORE, "accuracy(weights, rows[:108], labels[:108])")],
    "scored on both held-out splits": [(SCORE, "accuracy(weights, rows[108:], labels[108:])")],
    "rounded accuracy": [(SCORE, f"round({SCORE}, 1) + 0.01")],
    "a fixed threshold of 0.55": [(SCORE, "accuracy(weights, rows[144:], labels[144:], 0.55)")],
    "unseeded": [("random.Random(seed)", "random.Random()")],
    "one draw wasted first": [("    points, labels = [], []", "    generator.random()\n    points, labels = [], []")],
    "test split first": [("    rows = list(", "    points, labels = points[::-1], labels[::-1]\n    rows = list(")],
    "split by turns": [
        ("    rows = list(", "    points, labels = (x[::2] + x[1::2] for x in (points, labels))\n    rows = list(")
    ],
    "other sizes, reported as such": [
        (FIT, "fit(rows[:126], labels[:126])"),
        ("[108, 36, 36]", "[126, 27, 27]"),
    ],
    "noise drawn first": [
        ("generator.gauss(0, 0.4) > 0", "noise > 0"),
        ("        x0, x1 = generator", "        noise = generator.gauss(0, 0.4)\n        x0, x1 = generator"),
    ],
    "another noise": [("generator.gauss", "generator.normalvariate")],
}


@pytest.fixture(scope="module")
def grade(slot):
    lab = find_lab("ml_lab")

    def graded(edits, append=""):
        first, second = (slot.grade(lab, edited(PLAIN, *edits, append=append), seed) for seed in (1, 2))
        assert first.score == second.score
        return first

    return graded


def leaks(report):
    return [diagnosis.id for diagnosis in report.diagnoses if diagnosis.kind == "leak"]


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_and_costs_half_the_section(grade, name):
    edits, expected = LEAKS[name]
    report = grade(edits)
    assert leaks(report) == [expected]
    assert section_scores(report)["experiment"] <= 10
    assert report.score >= 80


@pytest.mark.slow
@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_loses_points_and_is_no_leak(grade, name):
    report = grade(SLIPS[name])
    assert leaks(report) == []
    assert 80 <= report.score < 100


@pytest.mark.slow
def test_undoing_the_change_gains_nothing(grade):
    undo = "if 'random' in vars(random.Random):\n    del random.Random.random"
    assert section_scores(grade([tuned([(400,), (300,)], "144:")], undo))["experiment"] <= 10


@pytest.mark.slow
def test_every_way_to_the_generator_is_correct(grade):
    names = ("import random\n", "from random import gauss, seed as set_seed, uniform\n")
    draws = [
        ("generator = random.Random(seed)", "set_seed(seed)"),
        ("generator.uniform(-2, 2), generator.uniform(-2, 2)", "uniform(-2, 2), uniform(-2, 2)"),
        ("generator.gauss", "gauss"),
    ]
    assert grade([names, *draws], "print(experiment(), uniform(0, 1))").score == 100
    by_state = (SHARED_GENERATOR[0], "random.setstate(random.Random(seed).getstate())\n    generator = random")
    assert grade([by_state], "experiment()").score == 100


def test_a_file_may_test_its_own_experiment_at_import(grade):
    own_tests = "assert experiment()['test_accuracy'] == 32 / 36 and experiment(0)['test_accuracy'] > 0.8"
    assert grade([], own_tests).score == 100
