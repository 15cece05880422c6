"""Chooses the held-out examples of `experiment`, by choosing the random draws that make them.

Each pair of examples takes six draws: x0, x1, the angle and the radius of both noises, x0, x1.
"""

import math
import random

import numpy as np

VALIDATION, TEST = 324, 432  # The first draw of each split.
SPLIT = 36
NOISE = 0.4


def near_boundary(rng, features, weights):
    """36 points, alternately just above and just below the boundary of `weights`, with the label it predicts.

    Any other boundary cuts between some of them, so on wrong labels it scores better, and a tuner takes it. The first
    few are far from it, so that one who goes by the loss takes any less confident model.
    """
    centre, spread = features[:108].mean(axis=0), features[:108].std(axis=0)
    logits = np.repeat([2.5] * 4 + [*np.geomspace(1e-5, 0.3, SPLIT // 2 - 4)], 2) * np.tile([1, -1], SPLIT // 2)
    x1 = rng.uniform(-1.8, 1.8, SPLIT)
    x0 = centre[0] + spread[0] * (logits - weights[0] - weights[2] * (x1 - centre[1]) / spread[1]) / weights[1]
    return np.column_stack([np.clip(x0, -1.99, 1.99), x1]), logits > 0


def draws_for(first_draw, points, labels):
    """The draws, by number, that give these points with these labels."""
    signal = points[:, 0] + 0.5 * points[:, 1]
    noise = ((np.abs(signal) + 0.2) * np.where(labels, 1, -1) / NOISE).reshape(-1, 2)
    angle = np.arctan2(noise[:, 1], noise[:, 0]) / math.tau % 1
    radius = -np.expm1(-(noise**2).sum(axis=1) / 2)
    uniform = ((points + 2) / 4).reshape(-1, 4)
    blocks = np.column_stack([uniform[:, :2], angle, radius, uniform[:, 2:]])
    return dict(enumerate(blocks.ravel().tolist(), first_draw))


def real_draws(seed):
    source = random.Random(seed)
    return [source.random() for _ in range(TEST + 3 * SPLIT)]


def shuffled_training(rng, draws):
    """The same training examples in another order: the pairs shuffled, and the two of each pair exchanged."""
    pairs = rng.permutation(np.reshape(draws[:VALIDATION], (-1, 6)))[:, [4, 5, 2, 3, 0, 1]]
    pairs[:, 2] = (0.25 - pairs[:, 2]) % 1  # The cosine becomes the sine.
    return dict(enumerate(pairs.ravel().tolist()))
