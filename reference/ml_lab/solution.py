"""The reference solution of ml_lab."""

import math
import random
from numbers import Integral

import numpy as np


def _finite(values, dimensions):
    array = np.array(values, dtype=np.float64)
    if array.ndim != dimensions or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"expected {dimensions} non-empty dimensions of finite numbers")
    return array


def _product(left, right):
    with np.errstate(all="ignore"):
        product = left @ right
    if not np.isfinite(product).all():
        raise OverflowError("a product overflowed")
    return product


def _probability(z):
    return np.exp(-np.logaddexp(0.0, -z))


def sigmoid(z):
    return float(_probability(np.float64(z)))


def _losses(z, y):
    return np.logaddexp(0.0, (1 - 2 * y) * z)


def _examples(rows, labels, l2):
    X, y = _finite(rows, 2), _finite(labels, 1)
    if len(X) != len(y) or not ((y == 0) | (y == 1)).all():
        raise ValueError("each row needs one label, 0 or 1")
    if not 0 <= l2 < math.inf:
        raise ValueError("l2 must be finite and not negative")
    return X, y


def _strengths(X, l2):
    strengths = np.full(X.shape[1], float(l2))
    strengths[0] = 0.0
    return strengths


def _loss(w, X, y, strengths):
    return _losses(X @ w, y).mean() + 0.5 * (strengths * w) @ w


def _gradient(w, X, y, strengths):
    residuals = _probability(X @ w) - y
    return residuals @ X / len(y) + strengths * w


def loss_grad(weights, rows, labels, l2=0.0):
    X, y = _examples(rows, labels, l2)
    w = _finite(weights, 1)
    if len(w) != X.shape[1]:
        raise ValueError("each row needs one feature for each weight")
    _product(X, w)
    strengths = _strengths(X, l2)
    loss, grad = _loss(w, X, y, strengths), _gradient(w, X, y, strengths)
    return float(loss), grad.tolist()


def fit(rows, labels, epochs=400, rate=0.2, l2=0.01):
    if not isinstance(epochs, Integral) or epochs < 1 or not 0 < rate < math.inf:
        raise ValueError("epochs and rate must be positive")
    X, y = _examples(rows, labels, l2)
    w, strengths = np.zeros(X.shape[1]), _strengths(X, l2)
    for _ in range(epochs):
        w = w - rate * _gradient(w, X, y, strengths)
    return w.tolist()


def _forward(p, x):
    h = math.tanh(p[0] * x[0] + p[1] * x[1] + p[2])
    return h, p[3] * h + p[4]


def tiny_network(params, x, y):
    p, x = _finite(params, 1), _finite(x, 1)
    if len(p) != 5 or len(x) != 2 or y not in (0, 1):
        raise ValueError("expected five parameters, two features and a label of 0 or 1")
    h, z = _forward(p, x)
    outer = _probability(z) - y
    inner = outer * p[3] * (1 - h * h)
    slopes = [inner * x[0], inner * x[1], inner, outer * h, outer]
    return float(_losses(z, y)), [float(slope) for slope in slopes]


def attention(q, k, v):
    Q, K, V = _finite(q, 2), _finite(k, 2), _finite(v, 2)
    if Q.shape[1] != K.shape[1] or len(K) != len(V):
        raise ValueError("Q and K must be equally wide, and K and V equally long")
    scores = _product(Q, K.T) / math.sqrt(K.shape[1])
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return (shares @ V).tolist()


def draw_examples(seed):
    source = random.Random(seed)
    draws = np.array([(source.uniform(-2, 2), source.uniform(-2, 2), source.gauss(0, 0.4)) for _ in range(180)])
    return draws[:, :2], 1.0 * (draws[:, 0] + 0.5 * draws[:, 1] + draws[:, 2] > 0)


def experiment(seed=20260905):
    features, y = draw_examples(seed)
    train, validation, test = slice(0, 108), slice(108, 144), slice(144, 180)
    centre, spread = features[train].mean(axis=0), features[train].std(axis=0)
    X = np.column_stack([np.ones(180), (features - centre) / spread])
    weights = fit(X[train], y[train])
    predictions = _probability(X @ weights) >= 0.5
    return {
        "weights": weights,
        "validation_loss": loss_grad(weights, X[validation], y[validation])[0],
        "test_accuracy": float(np.mean(predictions[test] == y[test])),
        "test_count": len(y[test]),
        "split_sizes": [len(y[train]), len(y[validation]), len(y[test])],
        "seed": seed,
    }
