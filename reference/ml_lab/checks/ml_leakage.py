"""Shows leakage by experiment: change the held-out examples, and see what moves.

The weights must not move at all. The scores must, but each is a mean over examples that are scored one at a time. So
when two sets of held-out examples exchange some members, the sum of their two scores stays the same. It does so for a
slip too, and not where a statistic of the held-out examples takes part.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from ml_held_out import HALVES, IN_SPLIT, IN_TEST, SPLIT
from ml_runs import NOTE, TRAINED, differ, reported

from grader.lab import assert_agree, assert_repeats, fail

SCORES = ("validation_loss", "test_accuracy")


class Leak(NamedTuple):
    id: str
    message: str
    evidence: str

    def report(self):
        fail(self.message, self.evidence, function="experiment", id=self.id, kind="leak")


class Study:
    def __init__(self, runs):
        self.runs = runs

    @cached_property
    def cleared(self):
        """Its weights are the same whatever is held out, and its scores are those of its weights."""
        runs = self.runs
        if all(run.agrees(key, TRAINED) for run in runs.screening for key in run.expected):
            return True
        pairs = zip(runs.screening, (runs.hard, runs.easy), strict=True)
        if not all(self._scores_its_weights(*pair) for pair in pairs):
            return False
        # A tuner may settle on one wrong model for all but the examples that favour the right one.
        others = [*runs.screening, runs.on(runs.hard.flipped())]
        return not any(differ(runs.real, run, "weights") for run in others)

    def _scores_its_weights(self, run, examples, keys=SCORES):
        with np.errstate(all="ignore"):
            scores = self.runs.layout.scores(examples, reported(run, "weights"))
        return all(np.isclose(reported(run, key), scores[key], 1e-6, 1e-6) for key in keys)

    def calls(self):
        runs = self.runs
        if self.cleared:
            return [runs.default, runs.seeded, *runs.screening]
        # With no validation example misclassified, a sound report on the misclassified ones may well raise.
        easy = [] if np.isnan(reported(runs.on(runs.easy), "test_accuracy")) else [runs.on(runs.easy)]
        return [runs.default, runs.seeded, runs.real, runs.on(runs.hard), *easy]

    def assert_repeatable(self):
        if not self.cleared:
            assert_repeats(*self.runs.twice, TRAINED)

    @cached_property
    def _suspect(self):
        try:
            self.assert_repeatable()
        except AssertionError:
            return False
        return not self.cleared

    @cached_property
    def _moving_weights(self):
        """The held-out examples on which the weights are not what they are on the real ones, if there are any."""
        runs = self.runs
        tried = (runs.hard, runs.easy, runs.hard.flipped())
        return next((examples for examples in tried if differ(runs.real, runs.on(examples), "weights")), None)

    @cached_property
    def _draws_as_told(self):
        """Only then is a changed draw a held-out example. Otherwise reordering the training examples would show."""
        return self.runs.default.agrees("split_sizes") and not differ(self.runs.real, self.runs.shuffled, "weights")

    @cached_property
    def leak_into_weights(self):
        if not self._suspect or (examples := self._moving_weights) is None or not self._draws_as_told:
            return None
        runs = self.runs
        pairs = {split: [runs.on(one, (split,)) for one in (examples, examples.flipped())] for split in IN_SPLIT}
        moved = [split for split, pair in pairs.items() if any(differ(runs.real, run, "weights") for run in pair)]
        if moved:
            tried = ((one, (split,)) for one in (examples, runs.easy) for split in moved)
            by_labels = any(differ(runs.on(one, at), runs.on(one.flipped(), at), "weights") for one, at in tried)
        else:
            moved, by_labels = list(IN_SPLIT), differ(runs.on(examples), runs.on(examples.flipped()), "weights")
        splits = " and ".join(moved)
        if by_labels:
            how = "Their labels matter, so they reach the training or the choice of a model."
        else:
            how = "Only their features matter, so they reach the preprocessing, such as the means or deviations."
        message = f"The {splits} examples leak into your model: changing only them changes your weights. {how}"
        if by_labels and moved == ["validation"]:
            message += (
                " Choosing hyperparameters on validation data is sound practice elsewhere, but this lab fixes them."
            )
        before, after = (np.round(reported(run, "weights"), 6).tolist() for run in (runs.real, runs.on(examples)))
        evidence = f"experiment({runs.seed}) gives weights {before}, and {after} {NOTE}"
        return Leak(f"{'-'.join(moved)}-{'labels' if by_labels else 'features'}-leak", message, evidence)

    def _unexplained(self, key):
        """The weights stay fixed, and this score is not the one that they give."""
        if not self._suspect or self._moving_weights is not None:
            return False
        runs = self.runs
        return not all(self._scores_its_weights(runs.on(one), one, [key]) for one in (runs.hard, runs.easy))

    def _exchanged(self, key, one, other, mask):
        """The scores of two sets of examples, and then of the two that exchanging the masked ones makes."""
        sets = (one, other, one.mixed(mask, other), other.mixed(mask, one))
        return np.array([reported(self.runs.on(examples), key) for examples in sets])

    @cached_property
    def leak_into_accuracy(self):
        if not self._unexplained("test_accuracy") or self._is_another_metric():
            return None
        for id, message, other, mask in _exchanges_for_accuracy(self.runs.hard, self.runs.easy):
            scores = self._exchanged("test_accuracy", self.runs.hard, other, mask)
            if _gap(_counts(scores)) > 0.5:
                return Leak(id, message, _evidence("test_accuracy", scores)) if self._draws_as_told else None
        return None

    def _is_another_metric(self):
        """F1 and its like do not add up either. They give nothing when every prediction is wrong."""
        hard, easy = self.runs.hard, self.runs.easy
        tried = (one.all_wrong_in_test() for one in (hard, hard.mirrored(), easy))
        return not any(reported(self.runs.on(examples), "test_accuracy") > 0 for examples in tried)

    @cached_property
    def leak_into_loss(self):
        if not self._unexplained("validation_loss"):
            return None
        runs, hard = self.runs, self.runs.hard
        # A root or a median of the examples' losses does not add up either, but mirroring them does not change it.
        mirrored = [hard.mirrored(mask) for mask in (hard.logits < 0, HALVES[0], IN_TEST)]
        if not any(differ(runs.on(hard), runs.on(examples), "validation_loss") for examples in mirrored):
            return None
        for mask in (HALVES[0], IN_TEST):
            scores = self._exchanged("validation_loss", hard, runs.easy, mask)
            if _gap(scores) > _rounding(scores) and self._draws_as_told:
                message = (
                    "A statistic of the held-out examples leaks into your validation loss: what one example adds "
                    "depends on the others. Standardise and score them with nothing but what training gave you."
                )
                return Leak("held-out-statistic-in-loss", message, _evidence("validation_loss", scores))
        return None

    def report_any_leak(self):
        if leak := self.leak_into_weights or self.leak_into_accuracy or self.leak_into_loss:
            leak.report()

    def assert_answers_to_changes(self):
        """A file that ignores the changed draws, or differs from run to run, shows nothing either way."""
        if self.cleared:
            return
        runs = self.runs
        self.assert_repeatable()
        if any(differ(runs.real, runs.on(runs.hard), key) for key in SCORES) and self._moving_weights is None:
            return
        assert_agree(self.calls(), "weights", TRAINED)
        fail(
            "Leakage cannot be ruled out until the data is drawn and split as the handout says.", function="experiment"
        )


def _exchanges_for_accuracy(hard, easy):
    """Each with the leak that it would show. Those that change the least come first, since they say the most."""
    start = "leak into your reported accuracy. Your weights stay fixed, but"
    message = (
        f"The test labels {start} no one rule could score so: a threshold, or the best of several scores, is chosen "
        "by looking at the labels, if only at how many are positive."
    )
    for mask in (*HALVES, hard.logits < 0):
        yield "test-labels-choose-threshold", message, hard.flipped(IN_TEST), mask
    message = f"The validation labels {start} the threshold depends on them. This lab fixes it at 0.5."
    yield "validation-labels-choose-threshold", message, hard.flipped(), IN_TEST
    message = (
        f"Statistics of the held-out examples {start} the prediction for one test example depends on the others, as "
        "it does when their mean, median, range or order sets the scaling or the threshold."
    )
    for other in (easy, hard.mirrored()):
        for mask in (IN_TEST, *HALVES):
            yield "held-out-statistic-in-accuracy", message, other, mask
    for other in (hard.narrowed(), hard.narrowed().mirrored()):
        yield "held-out-statistic-in-accuracy", message, other, HALVES[0]


def _counts(accuracies):
    """How many examples each got right. A coarsely rounded share is no count, and so no evidence."""
    counts = accuracies * SPLIT / (100 if (accuracies > 1).any() else 1)
    return np.where(np.abs(counts - counts.round()) < 0.19, counts.round(), np.nan)


def _gap(scores):
    return abs(scores[0] + scores[1] - scores[2] - scores[3])


def _rounding(scores):
    """The gap that rounding alone could make, if the file rounds these scores or keeps them in float32."""
    places = next((places for places in range(6) if np.allclose(scores, scores.round(places), 0, 1e-12)), 5)
    return 2.1 * 10.0**-places * max(1, np.abs(scores).max())


def _evidence(key, scores):
    return (
        "On two sets of held-out examples, {} is {:.4g} and {:.4g}. After the sets exchange some examples, it is "
        "{:.4g} and {:.4g}. If each example were scored alone, both pairs would add up alike."
    ).format(key, *scores)
