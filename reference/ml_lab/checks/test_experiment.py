import numpy as np
from ml_runs import TRAINED

from grader.lab import assert_agree, fail, numbers, points, requires


def alike(one, other):
    return all(
        np.allclose(numbers(one, key), numbers(other, key), 1e-9, 1e-9) for key in ("weights", "validation_loss")
    )


@points(2)
def test_repeatable(study):
    """The seed, and nothing else, decides the result"""
    runs = study.runs
    default = runs.default  # Before waiting for the runs that are under way, so that it is made beside them.
    study.assert_repeatable()
    if alike(default, runs.seeded) and alike(default, runs.real):
        message = "experiment gives the same results for different seeds, so the seed does not reach its data."
        fail(message, default.shown(), runs.real.shown(), function="experiment", id="experiment-ignores-seed")


@points(3)
@requires(test_repeatable)
def test_weights(study):
    """The weights are right, for the default seed and for others"""
    if study.leak_into_weights:
        study.leak_into_weights.report()
    assert_agree(study.calls(), "weights", TRAINED)


@points(2)
@requires(test_weights)
def test_validation_loss(study):
    """The validation loss is right"""
    if study.leak_into_loss:
        study.report_any_leak()
    assert_agree(study.calls(), "validation_loss", TRAINED)


@points(2)
@requires(test_weights)
def test_test_accuracy(study):
    """The test accuracy is right"""
    study.report_any_leak()
    assert_agree(study.calls(), "test_accuracy")


@points(1)
@requires(test_repeatable)
def test_bookkeeping(study):
    """The result names its seed and the sizes of its splits"""
    for key in ("split_sizes", "test_count", "seed"):
        assert_agree(study.calls(), key)


@points(10)
@requires(test_repeatable)
def test_no_leakage(study):
    """Held-out data reaches neither the model nor the choice of its score"""
    study.report_any_leak()
    study.assert_answers_to_changes()
