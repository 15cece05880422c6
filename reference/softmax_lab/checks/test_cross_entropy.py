import numpy as np
from softmax_inputs import batch, confident

from grader.lab import assert_matches, assert_refuses, hint, points


@points(4)
def test_one_example(student, rng):
    """One example costs -log p of its class"""
    assert_matches(student.loss_grad, [batch(rng, 1, 1, 2), batch(rng, 1, 2, 3), batch(rng, 1, 3, 2)], "loss")


@points(5)
def test_mean(student, rng):
    """The loss is the mean over the batch"""
    W, b, X, y = batch(rng, 2, 1, 3)
    assert_matches(
        student.loss_grad, [(W, b, X, y), (W, b, X, 0 * y), batch(rng, 3, 3, 3), batch(rng, 7, 3, 4)], "loss"
    )


@points(6)
@hint("Work from the scores, not from a probability: that underflows to 0 long before the scores are 1e6 apart.")
def test_extremes(student, rng):
    """The loss is exact where the probability underflows"""
    assert_matches(student.loss_grad, confident(rng), "loss")


@points(3)
def test_refuses_shapes(student, rng):
    """loss_grad refuses shapes that do not fit"""
    W, b, X, y = valid = batch(rng, 3, 2, 3)
    cases = {
        "an X narrower than W": (W, b, X[:, :1], y),
        "an X wider than W": (W[:, :1], b, X, y),
        "a b with too few entries": (W, b[:2], X, y % 2),
        "a b with one entry for three classes": (W, b[:1], X, y * 0),
        "a b with too many entries": (W[:1], b, X, y * 0),
        "fewer labels than examples": (W, b, X, y[:2]),
        "one label for three examples": (W, b, X, y[:1]),
        "more labels than examples": (W, b, X[:1], y),
    }
    assert_refuses(student.loss_grad, ValueError, cases, accepts=valid)


@points(2)
def test_refuses_classes(student, rng):
    """loss_grad refuses a class out of range"""
    W, b, X, _ = valid = batch(rng, 2, 1, 2)
    cases = {
        "a class that is too large": (W, b, X, np.array([0, 2])),
        "a class that is far too large": (W, b, X, np.array([0, 7])),
        "a negative class": (W, b, X, np.array([1, -1])),
    }
    assert_refuses(student.loss_grad, ValueError, cases, accepts=valid)
