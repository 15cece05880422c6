from ml_leakage import TRAINED, differ

from grader.lab import assert_agree, assert_repeats, fail, points, requires


def alike(one, other):
    return not any(differ(one, other, key) for key in ("weights", "validation_loss"))


@points(2)
def test_repeatable(study):
    """The seed, and nothing else, decides the result"""
    assert_repeats(study.seeded, study.repeated, TRAINED)
    if alike(study.default, study.seeded) and alike(study.default, study.run()):
        message = "experiment gives the same results for different seeds, so the seed does not reach its data."
        fail(message, study.default.shown(), study.run().shown(), function="experiment", id="experiment-ignores-seed")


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
