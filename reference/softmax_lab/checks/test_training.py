import contextlib

import numpy as np
import pytest
from softmax_digits import CLASSES, digits
from softmax_inputs import pixels

from grader.lab import (
    Tolerance,
    assert_agree,
    assert_matches,
    assert_pure,
    draw,
    fail,
    numbers,
    points,
    requires,
    run_both,
)

TRAINED = Tolerance(1e-6, 1e-6)


def examples(rng, count, classes=3):
    """Always much the same. Adam divides by the gradient's size, so a slight fault shows only where that is small."""
    X = pixels(np.random.default_rng(count), count, 2) + rng.integers(10, size=(count, 2)) / 10_000
    return np.round(X, 4), np.arange(count) % classes, classes


@points(4)
def test_one_step(student, rng):
    """One batch takes one Adam step from the seeded start"""
    # The last class has no example here, so `classes` cannot be guessed from y.
    X, y, _ = examples(rng, 3, classes=2)
    assert_matches(student.train, [(X, y, 2), (X, y, 3, 1, 3, 0.1, 5)], tolerance=TRAINED)


@points(4)
def test_batches(student, rng):
    """An epoch takes shuffled batches, the short last one included"""
    cases = [(*examples(rng, 4), 1, 2, 0.1, 1), (*examples(rng, 5), 1, 2, 0.1, 2), (*examples(rng, 11), 1, 4, 0.1, 3)]
    assert_matches(student.train, cases, tolerance=TRAINED)


@points(4)
def test_epochs(student, rng):
    """Each epoch is shuffled anew, while t and the moments carry on"""
    cases = [(*examples(rng, 4), 2, 2, 0.1, 4), (*examples(rng, 12), 3, 4, 0.1, 6)]
    assert_matches(student.train, cases, tolerance=TRAINED)


@points(2)
def test_is_pure(student, rng):
    """train leaves its arguments alone, and remembers nothing"""
    assert_pure(student.train, [(*examples(rng, 12), 2, 5, 0.1, seed) for seed in (7, 8)], TRAINED)


@pytest.fixture(scope="module")
def full_size(student, shared_rng):
    data = digits(shared_rng)
    (call,) = run_both(student.train, [(data.X, data.y, CLASSES, data.epochs)])
    return data, call


@points(4)
def test_full_size(full_size):
    """Training on 784 pixels and 10 classes follows the reference's loss curve"""
    _, call = full_size
    curves = {"reference": call.expected[2]}
    with contextlib.suppress(Exception):  # The comparison below says what is wrong with them.
        curves["yours"] = [float(loss) for loss in call.part(call.value, "losses")[:2000]]
    draw("Training loss", "step", "loss", curves)
    assert_agree([call], tolerance=TRAINED)


@points(2)
@requires(test_epochs)
def test_held_out_accuracy(full_size):
    """The trained model classifies held-out examples"""
    data, call = full_size
    models = (numbers(call, "W"), numbers(call, "b")), call.expected[:2]
    yours, expected = (np.mean((data.held_out_X @ W.T + b).argmax(axis=1) == data.held_out_y) for W, b in models)
    if yours < expected - 0.1:
        fail(f"Your model gets {yours:.1%} of them right, and the reference's {expected:.1%}.", function="train")
