"""Chooses the held-out examples of `experiment`, by choosing the random draws that make them.

Each pair of examples takes six draws: x0, x1, the angle and the radius of both noises, x0, x1.
"""

import math
import random
from typing import NamedTuple

import numpy as np

FIRST_DRAW = {"validation": 324, "test": 432}
SPLIT = 36
NOISE = 0.4

# Masks of the 72 held-out examples.
EVERY = np.ones(2 * SPLIT, bool)
IN_TEST = np.arange(2 * SPLIT) >= SPLIT
IN_SPLIT = {"validation": ~IN_TEST, "test": IN_TEST}
HALVES = [np.arange(2 * SPLIT) % 2 == 0, np.arange(2 * SPLIT) % SPLIT < SPLIT // 2]


class HeldOut(NamedTuple):
    """The validation and then the test examples, placed by their logits under the reference's weights."""

    logits: np.ndarray
    x1: np.ndarray
    labels: np.ndarray

    def mixed(self, mask, other):
        return HeldOut(*(np.where(mask, theirs, ours) for ours, theirs in zip(self, other, strict=True)))

    def flipped(self, mask=EVERY):
        return self._replace(labels=self.labels ^ mask)

    def mirrored(self, mask=EVERY):
        """Across the boundary and with the other label, which leaves each example's loss as it was."""
        return self.mixed(mask, HeldOut(-self.logits, -self.x1, ~self.labels))

    def narrowed(self):
        """With nearly one value of x1, so that the features' deviations and ranges are in another proportion."""
        return self._replace(x1=0.45 + self.x1 / 100)

    def all_wrong_in_test(self):
        return self._replace(labels=np.where(IN_TEST, self.logits < 0, self.labels))


def hard_examples(rng):
    """Most lie just above the boundary, and nearly all have the wrong label.

    Any other boundary or threshold cuts between some of them and scores better, so it shows, and a tuner takes it. A
    few are far from it, so that one who goes by the loss takes any less confident model. The labels and the scores
    are lopsided, so that no statistic of them lands on the right threshold. No cell of the confusion matrix is empty,
    so that a file can report precision and the like.
    """
    logits = np.array(
        [2.5, -1.7, 2.4, -1.5, 2.3, 2.2, 2.1, 2.0, -1e-5, -1e-3, -0.03, -0.3, *np.geomspace(1e-5, 0.3, 24)]
    )
    right_in_test = np.arange(SPLIT) < 2
    right_in_validation = right_in_test | (np.arange(SPLIT) >= 32)  # So that the two accuracies differ.
    return _placed(rng, [logits, logits], [right_in_validation, right_in_test])


def easy_examples(rng):
    """The opposite, for a rule that acts only on good scores or on many positive labels. Two show the threshold."""
    far = np.linspace(2, 3, SPLIT) * np.where(np.arange(SPLIT) % 5, 1, -1)
    right = np.ones(SPLIT, bool)
    return _placed(rng, [far, [1e-5, -1e-5, *far[2:]]], [right, np.arange(SPLIT) >= 2])


def _placed(rng, logits, right):
    logits = np.concatenate(logits)
    x1 = rng.uniform(-1.8, 1.8, 2 * SPLIT)
    x1 = np.where(np.abs(logits) > 1, np.copysign(x1, logits), x1)  # Or x0 would have to leave its range.
    return HeldOut(logits, x1, (logits > 0) == np.concatenate(right))


class Layout:
    """One seed's training examples, and what follows from them for any held-out examples."""

    def __init__(self, seed, features, weights):
        self._centre, self._spread = features[:108].mean(axis=0), features[:108].std(axis=0)
        self._weights = weights
        source = random.Random(seed)
        self._draws = [source.random() for _ in range(FIRST_DRAW["test"] + 3 * SPLIT)]

    def _points(self, examples):
        (bias, w0, w1), centre, spread = self._weights, self._centre, self._spread
        x0 = centre[0] + spread[0] * (examples.logits - bias - w1 * (examples.x1 - centre[1]) / spread[1]) / w0
        return np.column_stack([np.clip(x0, -1.99, 1.99), examples.x1])

    def scores(self, examples, weights):
        """What `experiment` must report for these weights."""
        logits = weights[0] + (self._points(examples) - self._centre) / self._spread @ weights[1:]
        losses = np.logaddexp(0, np.where(examples.labels, -logits, logits))
        right = (logits >= 0) == examples.labels
        return {"validation_loss": float(losses[~IN_TEST].mean()), "test_accuracy": float(right[IN_TEST].mean())}

    def replacing(self, examples, splits=tuple(FIRST_DRAW)):
        """For the prelude: the draws that put these examples in the named splits."""
        points, draws = self._points(examples), {}
        for split in splits:
            draws |= draws_for(FIRST_DRAW[split], points[IN_SPLIT[split]], examples.labels[IN_SPLIT[split]])
        return {self._draws[number]: value for number, value in draws.items()}

    def shuffling_training(self, rng):
        """The same training examples in another order: the pairs shuffled, and the two of each pair exchanged."""
        real = self._draws[: FIRST_DRAW["validation"]]
        pairs = rng.permutation(np.reshape(real, (-1, 6)))[:, [4, 5, 2, 3, 0, 1]]
        pairs[:, 2] = (0.25 - pairs[:, 2]) % 1  # The cosine becomes the sine.
        return dict(zip(real, pairs.ravel().tolist(), strict=True))


def draws_for(first_draw, points, labels):
    """The draws, by number, that give these points with these labels."""
    signal = points[:, 0] + 0.5 * points[:, 1]
    noise = ((np.abs(signal) + 0.2) * np.where(labels, 1, -1) / NOISE).reshape(-1, 2)
    angle = np.arctan2(noise[:, 1], noise[:, 0]) / math.tau % 1
    radius = -np.expm1(-(noise**2).sum(axis=1) / 2)
    uniform = ((points + 2) / 4).reshape(-1, 4)
    blocks = np.column_stack([uniform[:, :2], angle, radius, uniform[:, 2:]])
    return dict(enumerate(blocks.ravel().tolist(), first_draw))
