"""A correct ml_lab as numpy is usually written, with every step of `fit` going through `loss_grad`."""

import random

import numpy as np


def checked(values, shape):
    array = np.asarray(values, dtype=float)
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    if not fits or not array.size or not np.all(np.isfinite(array)):
        raise ValueError(f"expected finite numbers of shape {shape}")
    return array


def multiplied(a, b):
    with np.errstate(over="ignore"):
        result = a @ b
    if np.any(np.isinf(result)):
        raise OverflowError("too large")
    return result


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def loss_grad(weights, rows, labels, l2=0.0):
    w = checked(weights, [None])
    X = checked(rows, [None, len(w)])
    y = checked(labels, [len(X)])
    if np.any(y * (1 - y) != 0) or not 0 <= l2 < np.inf:
        raise ValueError("a label or l2 is out of range")
    z = multiplied(X, w)
    penalised = np.concatenate([[0], w[1:]])
    loss = np.mean(np.logaddexp(0, z) - y * z) + l2 / 2 * np.sum(penalised**2)
    return loss, X.T @ (sigmoid(z) - y) / len(y) + l2 * penalised


def fit(rows, labels, epochs=400, rate=0.2, l2=0.01):
    if not isinstance(epochs, int) or epochs < 1 or not 0 < rate < np.inf:
        raise ValueError("epochs or rate is out of range")
    X = checked(rows, [None, None])
    w = np.zeros(X.shape[1])
    for _ in range(epochs):
        w -= rate * loss_grad(w, X, labels, l2)[1]
    return w


def tiny_network(params, x, y):
    w0, w1, b, v, c = checked(params, [5])
    x = checked(x, [2])
    if y not in (0, 1):
        raise ValueError("the label is out of range")
    h = np.tanh(np.dot([w0, w1], x) + b)
    z = v * h + c
    hidden = v * (1 - h**2)
    return np.logaddexp(0, z) - y * z, (sigmoid(z) - y) * np.array([*(hidden * x), hidden, h, 1])


def attention(q, k, v):
    Q = checked(q, [None, None])
    K = checked(k, [None, Q.shape[1]])
    scores = multiplied(Q, K.T) / np.sqrt(Q.shape[1])
    powers = np.exp(scores - np.max(scores, axis=1)[:, None])
    return powers / np.sum(powers, axis=1)[:, None] @ checked(v, [len(K), None])


def experiment(seed=20260905):
    random.seed(seed)
    x0, x1, noise = np.transpose(
        [[random.uniform(-2, 2), random.uniform(-2, 2), random.gauss(0, 0.4)] for _ in range(180)]
    )
    y = (x0 + 0.5 * x1 + noise > 0).astype(float)
    X = np.stack([np.ones(180), *((x - np.mean(x[:108])) / np.std(x[:108]) for x in (x0, x1))], axis=1)
    w = fit(X[:108], y[:108])
    return {
        "weights": w,
        "validation_loss": loss_grad(w, X[108:144], y[108:144])[0],
        "test_accuracy": np.mean((sigmoid(X[144:] @ w) >= 0.5) == y[144:]),
        "test_count": 36,
        "split_sizes": (108, 36, 36),
        "seed": seed,
    }
