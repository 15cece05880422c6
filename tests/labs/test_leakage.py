"""A leak is shown by changing held-out data, and a slip is never called one."""

import pytest

from grader.judge.labs import find_lab
from tests.support.judging import PLAIN, diagnosed, edited, section_scores

pytestmark = pytest.mark.slow


FIT = "fit(rows[:108], labels[:108])"
SCORE = "accuracy(weights, rows[144:], labels[144:])"
VALIDATION_LOSS = "loss_grad(w, rows[108:144], labels[108:144])[0]"
SHARED_GENERATOR = ("generator = random.Random(seed)", "random.seed(seed)\n    generator = random")
TEST_SCORES = "scores(weights, rows[144:])"
TEST_LABELS, VALIDATION_LABELS = "test-labels-choose-threshold", "validation-labels-choose-threshold"
IN_ACCURACY, IN_LOSS = "held-out-statistic-in-accuracy", "held-out-statistic-in-loss"
HELPERS = """
from statistics import mean, median

import numpy as np

def scores(weights, rows):
    return [sigmoid(inner(weights, row)) for row in rows]

def descend(w, rows, labels, stop):
    X, y = np.array(rows[:108]), np.array(labels[:108])
    for _ in range(400):
        w = w - 0.2 * ((1 / (1 + np.exp(-X @ w)) - y) @ X / 108 + np.multiply([0, 0.01, 0.01], w))
        if stop(w):
            break
    return list(w)

def metrics(weights, rows, labels):
    cells = [(p >= 0.5, y == 1) for p, y in zip(scores(weights, rows), labels)]
    tp, fp, fn, tn = (cells.count(cell) for cell in [(True, True), (True, False), (False, True), (False, False)])
    precision, recall = tp / (tp + fp), tp / (tp + fn)
    f1 = 2 * precision * recall / (precision + recall)
    return {"precision": precision, "f1": f1, "balanced": (recall + tn / (tn + fp)) / 2}
"""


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
    **{
        f"threshold from {name}": ([(SCORE, f"accuracy(weights, rows[144:], labels[144:], {threshold})")], id)
        for name, threshold, id in [
            ("the share of positive test labels", "mean(labels[144:])", TEST_LABELS),
            ("the share of negative test labels", "1 - labels[144:].count(1) / 36", TEST_LABELS),
            ("that share, barely", "0.5 + (mean(labels[144:]) - 0.5) / 100", TEST_LABELS),
            ("that share, only if high", "0.4 if mean(labels[144:]) > 0.6 else 0.5", TEST_LABELS),
            ("that share, only if low", "min(0.5, mean(labels[144:]))", TEST_LABELS),
            ("the share of all labels", "mean(labels)", TEST_LABELS),
            ("the count of positives, by rank", f"sorted({TEST_SCORES})[-sum(labels[144:])]", TEST_LABELS),
            ("the lowest positive", f"min(p for p, y in zip({TEST_SCORES}, labels[144:]) if y)", IN_ACCURACY),
            ("the share of validation labels", "mean(labels[108:144])", VALIDATION_LABELS),
            (
                "the best validation accuracy",
                "max((0.5, 0.4, 0.6), key=lambda t: accuracy(weights, rows[108:144], labels[108:144], t))",
                VALIDATION_LABELS,
            ),
            ("the mean test score", f"mean({TEST_SCORES})", IN_ACCURACY),
            ("the median test score", f"median({TEST_SCORES})", IN_ACCURACY),
            ("a quantile of test scores", f"np.quantile({TEST_SCORES}, 1 - mean(labels[:108]))", IN_ACCURACY),
            ("the range of test scores", f"(min({TEST_SCORES}) + max({TEST_SCORES})) / 2", IN_ACCURACY),
            ("the median validation score", "median(scores(weights, rows[108:144]))", IN_ACCURACY),
            ("the median of all scores", "median(scores(weights, rows))", IN_ACCURACY),
        ]
    },
    **{
        name: ([(FIT, f"{FIT}\n    rows = np.array(rows)\n    test = rows[144:, 1:]\n    {change}")], id)
        for name, change, id in [
            ("test features standardised apart", "test[:] = (test - test.mean(0)) / test.std(0)", IN_ACCURACY),
            ("test features centred on their median", "test -= np.median(test, 0)", IN_ACCURACY),
            ("test features scaled by their deviation", "test /= test.std(0)", IN_ACCURACY),
            ("test features scaled by their maximum", "test /= abs(test).max(0)", IN_ACCURACY),
            ("test features centred on validation", "test -= rows[108:144, 1:].mean(0)", IN_ACCURACY),
            ("validation features centred apart", "rows[108:144, 1:] -= rows[108:144, 1:].mean(0)", IN_LOSS),
            ("validation features scaled by test", "rows[108:144, 1:] /= test.std(0)", IN_LOSS),
            ("validation logits scaled apart", "rows[108:144] /= (rows[108:144] @ weights).std()", IN_LOSS),
        ]
    },
    "predictions inverted if they score badly": ([(SCORE, f"max({SCORE}, 1 - {SCORE})")], TEST_LABELS),
    "the majority class as a floor": ([(SCORE, f"max({SCORE}, mean(labels[144:]))")], TEST_LABELS),
    "bias started from the test share": (
        [(FIT, "descend([mean(labels[144:]) - 0.5, 0, 0], rows, labels, lambda w: False)")],
        "test-labels-leak",
    ),
    "stopped by a target for the validation loss": (
        [(FIT, f"descend([0, 0, 0], rows, labels, lambda w: {VALIDATION_LOSS} < 0.12)")],
        "validation-labels-leak",
    ),
    "stopped when the test scores are spread out": (
        [(FIT, "descend([0, 0, 0], rows, labels, lambda w: max(scores(w, rows[144:])) > 0.9)")],
        "test-features-leak",
    ),
    "a leak in the threshold beside a slip": (
        [
            (SCORE, "accuracy(weights, rows[144:], labels[144:], mean(labels[144:]))"),
            ("/ len(points)) for j", "/ (len(points) - 1)) for j"),
        ],
        TEST_LABELS,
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
    "a threshold from the training labels": [
        (SCORE, "accuracy(weights, rows[144:], labels[144:], mean(labels[:108]))")
    ],
    "accuracy to one place": [(SCORE, f"round({SCORE}, 1)")],
    **{
        f"{name} for accuracy": [(SCORE, f"metrics(weights, rows[144:], labels[144:])['{name}']")]
        for name in ("precision", "f1", "balanced")
    },
    **{
        name: [("labels[108:144])[0],", f"labels[108:144])[0]{change},")]
        for name, change in [("root of the loss", " ** 0.5"), ("rounded loss", ".__round__(2)"), ("summed", " * 36")]
    },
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


def reporting(figure):
    return [('"seed": seed,', f'"seed": seed, "more": {figure},')]


HONEST = {
    "the share of positive labels": reporting("[mean(labels[108:144]), mean(labels[144:])]"),
    "precision and F1": reporting("[metrics(weights, rows[n : n + 36], labels[n : n + 36]) for n in (108, 144)]"),
    "drift of the features": reporting("np.mean(points[144:], 0) - np.mean(points[:108], 0)"),
    "the threshold that would have been best": reporting(
        "max((0.3, 0.5, 0.7), key=lambda t: accuracy(weights, rows[144:], labels[144:], t))"
    ),
    "the mean score of the misclassified": reporting(
        "mean(p for p, y in zip(scores(weights, rows[108:144]), labels[108:144]) if (p >= 0.5) != y)"
        " if seed < 0 else None"
    ),
    "quantiles printed": [(FIT, f"{FIT}\n    print(np.quantile({TEST_SCORES}, [0, 0.5, 1]), sum(labels[144:]))")],
    "a validation curve printed": [(FIT, f"descend([0, 0, 0], rows, labels, lambda w: print({VALIDATION_LOSS}))")],
    "test examples sorted before scoring": [(SCORE, "accuracy(weights, *zip(*sorted(zip(rows[144:], labels[144:]))))")],
    "the range of the features asserted": [(FIT, f"{FIT}\n    assert np.abs(points).max() <= 2")],
    "results cached by seed": [("def experiment(", "@__import__('functools').cache\ndef experiment(")],
}


@pytest.fixture(scope="module")
def grade(slot):
    lab = find_lab("ml_lab")

    def graded(edits, append=""):
        first, second = (slot.grade(lab, edited(PLAIN, *edits, append=HELPERS + append), seed) for seed in (1, 2))
        assert first.score == second.score
        return first

    return graded


def leaks(report):
    return [diagnosis.id for diagnosis in report.diagnoses if diagnosis.kind == "leak"]


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_and_costs_half_the_section(grade, name):
    edits, expected = LEAKS[name]
    report = grade(edits)
    assert leaks(report) == [expected]
    assert section_scores(report)["experiment"] <= 10
    assert report.score >= 80


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_loses_points_and_is_no_leak(grade, name):
    report = grade(SLIPS[name])
    assert leaks(report) == []
    assert 80 <= report.score < 100


@pytest.mark.parametrize("name", HONEST)
def test_reporting_on_held_out_data_costs_nothing(grade, name):
    report = grade(HONEST[name])
    assert (report.score, report.diagnoses) == (100, [])


def test_data_that_is_cached_and_then_spoiled_is_not_repeatable(grade):
    spoil = [(FIT, f"{FIT}\n    weights[0] += seed in SEEN\n    SEEN.add(seed)")]
    assert diagnosed(grade(spoil, "SEEN = set()")) == ["experiment-not-repeatable"]


def test_undoing_the_change_gains_nothing(grade):
    undo = "if 'random' in vars(random.Random):\n    del random.Random.random"
    assert section_scores(grade([tuned([(400,), (300,)], "144:")], undo))["experiment"] <= 10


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
