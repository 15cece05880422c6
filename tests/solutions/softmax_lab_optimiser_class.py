"""A correct softmax_lab that indexes by label, and keeps Adam's state in a class."""

import math

import numpy as np


def logsumexp(a):
    peak = a.max(axis=-1, keepdims=True)
    return peak + np.log(np.exp(a - peak).sum(axis=-1, keepdims=True))


def softmax(scores):
    s = np.asarray(scores, dtype=float)
    e = np.exp(s - s.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def predict(W, b, X):
    scores = W @ X.T + b[:, None]
    return scores.argmax(axis=0)


def loss_grad(W, b, X, y):
    k, d = W.shape
    n = len(X)
    if X.shape != (n, d) or b.shape != (k,) or y.shape != (n,):
        raise ValueError("shape mismatch")
    if np.any(y < 0) or np.any(y >= k):
        raise ValueError("class out of range")
    S = X @ W.T + b
    picked = S[np.arange(n), y]
    loss = np.mean(logsumexp(S).ravel() - picked)
    G = softmax(S)
    G[np.arange(n), y] -= 1
    dW = G.T @ X / n
    db = G.mean(axis=0)
    return float(loss), dW, db


def adam_step(theta, grad, m, v, t, rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * grad**2
    m_hat = m / (1 - beta1**t)
    v_hat = v / (1 - beta2**t)
    theta = theta - rate * m_hat / (v_hat**0.5 + eps)
    return theta, m, v


class Adam:
    def __init__(self, shape, rate):
        self.m = np.zeros(shape)
        self.v = np.zeros(shape)
        self.t = 0
        self.rate = rate

    def update(self, param, grad):
        self.t += 1
        param, self.m, self.v = adam_step(param, grad, self.m, self.v, self.t, self.rate)
        return param


def train(X, y, classes, epochs=1, batch_size=128, rate=0.001, seed=0):
    rng = np.random.default_rng(seed)
    W = rng.normal(0, 0.01, size=(classes, X.shape[1]))
    b = np.zeros(classes)
    opt_W = Adam(W.shape, rate)
    opt_b = Adam(b.shape, rate)
    num_batches = math.ceil(len(X) / batch_size)
    losses = []
    for _ in range(epochs):
        perm = rng.permutation(len(X))
        X_shuffled, y_shuffled = X[perm], y[perm]
        for i in range(num_batches):
            lo = i * batch_size
            hi = lo + batch_size
            loss, dW, db = loss_grad(W, b, X_shuffled[lo:hi], y_shuffled[lo:hi])
            W = opt_W.update(W, dW)
            b = opt_b.update(b, db)
            losses.append(loss)
    return W, b, losses
