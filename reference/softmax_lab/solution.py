"""The reference solution of softmax_lab."""

import numpy as np


def _shifted(scores):
    return scores - scores.max(axis=-1, keepdims=True)


def softmax(scores):
    powers = np.exp(_shifted(np.asarray(scores, dtype=float)))
    return powers / powers.sum(axis=-1, keepdims=True)


def predict(W, b, X):
    return (X @ W.T + b).argmax(axis=1)


def loss_grad(W, b, X, y):
    if W.ndim != 2 or b.shape != W.shape[:1] or y.ndim != 1 or X.shape != (len(y), W.shape[1]):
        raise ValueError("the shapes do not fit")
    if ((y < 0) | (y >= len(b))).any():
        raise ValueError("a class is out of range")
    scores = X @ W.T + b
    correct = np.arange(len(y)), y
    costs = np.log(np.exp(_shifted(scores)).sum(axis=1)) - _shifted(scores)[correct]
    residuals = softmax(scores)
    residuals[correct] -= 1
    return float(costs.mean()), residuals.T @ X / len(y), residuals.mean(axis=0)


def adam_step(theta, grad, m, v, t, rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * grad**2
    m_hat = m / (1 - beta1**t)
    v_hat = v / (1 - beta2**t)
    return theta - rate * m_hat / (np.sqrt(v_hat) + eps), m, v


def train(X, y, classes, epochs=1, batch_size=128, rate=0.001, seed=0):
    rng = np.random.default_rng(seed)
    W, b = rng.normal(0, 0.01, (classes, X.shape[1])), np.zeros(classes)
    mW = vW = mb = vb = 0.0
    losses = []
    t = 0
    for _ in range(epochs):
        order = rng.permutation(len(X))
        for start in range(0, len(X), batch_size):
            batch = order[start : start + batch_size]
            loss, dW, db = loss_grad(W, b, X[batch], y[batch])
            t += 1
            W, mW, vW = adam_step(W, dW, mW, vW, t, rate)
            b, mb, vb = adam_step(b, db, mb, vb, t, rate)
            losses.append(loss)
    return W, b, losses
