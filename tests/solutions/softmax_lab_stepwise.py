"""A correct softmax_lab, one step to a line, with one-hot labels."""

import numpy as np


def softmax(scores):
    scores = np.array(scores, dtype=float)
    top = np.max(scores, axis=-1, keepdims=True)
    exps = np.exp(scores - top)
    total = np.sum(exps, axis=-1, keepdims=True)
    return exps / total


def logits(W, b, X):
    return np.dot(X, W.T) + b


def predict(W, b, X):
    return np.argmax(logits(W, b, X), axis=1)


def loss_grad(W, b, X, y):
    if W.ndim != 2 or X.ndim != 2 or X.shape[1] != W.shape[1] or b.shape != (len(W),) or y.shape != (len(X),):
        raise ValueError("wrong shapes")
    if y.min() < 0 or y.max() >= len(W):
        raise ValueError("no such class")
    n = X.shape[0]
    z = logits(W, b, X)
    z = z - z.max(axis=1, keepdims=True)
    log_probs = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
    one_hot = np.eye(len(W))[y]
    loss = -np.sum(one_hot * log_probs) / n
    error = (softmax(z) - one_hot) / n
    dW = np.dot(error.T, X)
    db = error.sum(axis=0)
    return loss, dW, db


def adam_step(theta, grad, m, v, t, rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    first = beta1 * m + (1 - beta1) * grad
    second = beta2 * v + (1 - beta2) * grad * grad
    first_hat = first / (1 - beta1**t)
    second_hat = second / (1 - beta2**t)
    step = rate * first_hat / (np.sqrt(second_hat) + eps)
    return theta - step, first, second


def train(X, y, classes, epochs=1, batch_size=128, rate=0.001, seed=0):
    rng = np.random.default_rng(seed)
    n, features = X.shape
    W = rng.normal(0, 0.01, (classes, features))
    b = np.zeros(classes)
    mW, vW = np.zeros_like(W), np.zeros_like(W)
    mb, vb = np.zeros_like(b), np.zeros_like(b)
    losses = []
    steps = 0
    for _ in range(epochs):
        order = rng.permutation(n)
        for start in range(0, n, batch_size):
            rows = order[start : start + batch_size]
            loss, dW, db = loss_grad(W, b, X[rows], y[rows])
            losses.append(loss)
            steps += 1
            W, mW, vW = adam_step(W, dW, mW, vW, steps, rate)
            b, mb, vb = adam_step(b, db, mb, vb, steps, rate)
    return W, b, losses
