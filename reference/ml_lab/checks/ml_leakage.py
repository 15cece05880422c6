"""Shows leakage by experiment: change the held-out examples, and see what moves.

A correct file is cleared by one run. The others are made only to explain a difference.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from ml_held_out import SPLIT, TEST, VALIDATION, draws_for, near_boundary, real_draws, shuffled_training

from grader.lab import Tolerance, assert_agree, assert_repeats, fail, fresh, numbers, run_both, start_both

TRAINED = Tolerance(1e-6, 1e-6)
NOTE = "with the held-out examples replaced"

# For a split's points, which labels agree with the reference's predictions.
RIGHT, WRONG = np.ones(SPLIT, bool), np.zeros(SPLIT, bool)
MOSTLY_WRONG = np.arange(SPLIT) >= 30  # So that its accuracy cannot pass for the test split's.
HALVES = [np.arange(SPLIT) % 2 == 0, np.arange(SPLIT) % 4 < 2, np.arange(SPLIT) < SPLIT // 2]


class Leak(NamedTuple):
    id: str
    message: str
    evidence: str

    def report(self):
        fail(self.message, self.evidence, function="experiment", id=self.id, kind="leak")


def differ(one, other, part):
    return not np.allclose(numbers(one, part), numbers(other, part), rtol=1e-9, atol=1e-9, equal_nan=True)


def holds(assertion, *args):
    try:
        assertion(*args)
    except AssertionError:
        return False
    return True


class Study:
    def __init__(self, student, reference, rng):
        self.student, self.rng = student, rng
        self.seed = -int(rng.integers(2**33, 2**34))
        self._draws = real_draws(self.seed)
        features, weights = reference.draw_examples(self.seed)[0], reference.experiment(self.seed)["weights"]
        self._points = {split: near_boundary(rng, features, weights) for split in (VALIDATION, TEST)}
        self._runs = {}
        # 0 is the seed that `seed or default` gets wrong.
        probe = self._by_value(self._moved(MOSTLY_WRONG, WRONG))
        self._started = start_both("experiment", [(self.seed,)], probe, NOTE, unaffected=[(0,), (0,)])

    @cached_property
    def _first_runs(self):
        return [*run_both(self.student.experiment, [()]), *self._started()]

    default = property(lambda self: self._first_runs[0])
    seeded = property(lambda self: self._first_runs[1])
    repeated = property(lambda self: self._first_runs[2])
    probe = property(lambda self: self._first_runs[3])

    def run(self, validation=None, test=None):
        """`experiment`, with each given split moved to the boundary and labelled so."""
        key = tuple(None if agree is None else agree.tobytes() for agree in (validation, test))
        if key not in self._runs:
            self._runs[key] = self._with(self._moved(validation, test))
        return self._runs[key]

    def _moved(self, validation, test):
        draws = {}
        for first, agree in ((VALIDATION, validation), (TEST, test)):
            if agree is not None:
                points, predicted = self._points[first]
                draws |= draws_for(first, points, predicted == agree)
        return draws

    def _by_value(self, draws):
        return {self._draws[number]: value for number, value in draws.items()}

    def _with(self, draws):
        module = fresh(self._by_value(draws)) if draws else self.student
        return run_both(module.experiment, [(self.seed,)], NOTE if draws else "")[0]

    @property
    def flipped(self):
        return self.run(~MOSTLY_WRONG, RIGHT)

    @cached_property
    def cleared(self):
        """It does just what the reference does under the same change."""
        return all(self.probe.agrees(part, TRAINED) for part in self.probe.expected)

    def calls(self):
        return [self.default, self.seeded, *([] if self.cleared else [self.run()]), self.probe]

    @cached_property
    def repeatable(self):
        return holds(assert_repeats, self.seeded, self.repeated, TRAINED)

    @cached_property
    def weights_move(self):
        if all(call.agrees("weights", TRAINED) for call in (self.probe, self.default)):
            return False
        return differ(self.run(), self.probe, "weights") or differ(self.run(), self.flipped, "weights")

    @cached_property
    def draws_as_told(self):
        """Only then is a changed draw a held-out example. Otherwise reordering the training examples would show."""
        if not self.default.agrees("split_sizes"):
            return False
        return not differ(self.run(), self._with(shuffled_training(self.rng, self._draws)), "weights")

    @cached_property
    def leak_into_weights(self):
        if self.cleared or not self.repeatable or not self.weights_move or not self.draws_as_told:
            return None
        moved, by_labels, witness = [], False, self.probe
        for name in ("validation", "test"):
            wrong, right = self.run(**{name: WRONG}), self.run(**{name: RIGHT})
            if changed := [run for run in (wrong, right) if differ(self.run(), run, "weights")]:
                moved.append(name)
                witness = changed[0]
                by_labels |= differ(wrong, right, "weights")
        if not moved:
            moved, by_labels = ["validation", "test"], differ(self.probe, self.flipped, "weights")
            witness = self.probe if differ(self.run(), self.probe, "weights") else self.flipped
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
        before, after = (np.round(numbers(run, "weights"), 6).tolist() for run in (self.run(), witness))
        evidence = f"experiment({self.seed}) gives weights {before}, and {after} {NOTE}"
        return Leak(f"{'-'.join(moved)}-{'labels' if by_labels else 'features'}-leak", message, evidence)

    @cached_property
    def leak_into_score(self):
        """A fixed classifier's accuracy adds up over the labels of the test split's halves. A tuned one's does not."""
        if self.cleared or not self.repeatable or self.weights_move:
            return None
        if np.isclose(accuracy(self.probe), 0) or np.isclose(accuracy(self.probe) + accuracy(self.flipped), 1):
            return None
        right, wrong = (accuracy(self.run(test=agree)) for agree in (RIGHT, WRONG))
        # Another metric need not add up either, but it gives nothing when every prediction is wrong.
        if not 0 < wrong <= 1 or right > 1:
            return None
        mixed = ([accuracy(self.run(test=agree)) for agree in (half, ~half)] for half in HALVES)
        uneven = next((pair for pair in mixed if abs(right + wrong - sum(pair)) > 0.025), None)
        if not uneven or not self.draws_as_told:
            return None
        message = (
            "The test labels leak into your reported accuracy. Your weights stay fixed, but it is better than any one "
            "rule could score: a threshold, or the best of several scores, is chosen by looking at the test examples."
        )
        evidence = (
            f"On the same test points, test_accuracy is {right:.3g} with one labelling and {wrong:.3g} with its "
            f"opposite; and {uneven[0]:.3g} and {uneven[1]:.3g} with another such pair. For a fixed classifier, "
            "both pairs would add up alike."
        )
        return Leak("test-labels-choose-threshold", message, evidence)

    def report_any_leak(self):
        if leak := self.leak_into_weights or self.leak_into_score:
            leak.report()

    def assert_answers_to_changes(self):
        """A file that ignores the changed draws, or differs from run to run, shows nothing either way."""
        if self.cleared:
            return
        assert_repeats(self.seeded, self.repeated, TRAINED)
        noticed = any(differ(self.run(), self.probe, part) for part in ("validation_loss", "test_accuracy"))
        if noticed and not self.weights_move:
            return
        assert_agree(self.calls(), "weights", TRAINED)
        fail(
            "Leakage cannot be ruled out until the data is drawn and split as the handout says.", function="experiment"
        )


def accuracy(run):
    return float(numbers(run, "test_accuracy"))
