"""Random inputs that are short to read and stay clear of zero, so that no verdict depends on the seed."""

import math

import numpy as np


def signed(rng, *shape):
    """Two decimals each, either sign, and no two of the same size."""
    sizes = 30 + rng.permutation(120)[: math.prod(shape)].reshape(shape)
    return sizes * rng.choice([-1, 1], shape) / 100


def pixels(rng, *shape):
    return rng.integers(10, 100, shape) / 100


def batch(rng, examples, features, classes):
    """W, b, X and y. The labels are unbalanced, and the last class is always among them."""
    y = (classes - 1 - np.arange(examples) // 2) % classes
    # Small scores keep every probability large, where a tiny guard against log(0) makes no difference.
    return (
        np.round(signed(rng, classes, features) / 4, 2),
        np.round(signed(rng, classes) / 4, 2),
        pixels(rng, examples, features),
        y,
    )


def confident(rng):
    """Scores so far apart that a probability underflows, or so large that exp overflows."""
    cases = []
    for size in (60, 1000, 1e6):
        score = float(round(size * rng.uniform(0.8, 0.99)))
        for W in ([[score], [0.0]], [[-score], [0.0]], [[score], [score]], [[-score], [-score]]):
            if size < 1e6 or W[0] != W[1]:
                cases += [(np.array(W), signed(rng, 2), np.array([[1.0]]), np.array([y])) for y in (0, 1)]
    apart = np.array([[1000.0], [1000.5]]), signed(rng, 2), np.array([[1.0], [0.01]]), np.array([0, 1])
    return [*cases, apart]
