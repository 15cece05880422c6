"""softmax_lab: write each function as the handout describes it."""

import numpy as np


def softmax(scores):
    """Return probabilities along the last axis, for a vector or a matrix."""
    raise NotImplementedError


def predict(W, b, X):
    """Return the class with the highest score for each row of X."""
    raise NotImplementedError


def loss_grad(W, b, X, y):
    """Return (loss, dW, db): the mean cross-entropy and its gradients."""
    raise NotImplementedError


def adam_step(theta, grad, m, v, t, rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    """Return the new (theta, m, v) for step t = 1, 2, ..."""
    raise NotImplementedError


def train(X, y, classes, epochs=1, batch_size=128, rate=0.001, seed=0):
    """Return (W, b, losses) after training with Adam on shuffled batches."""
    raise NotImplementedError


if __name__ == "__main__":
    print(softmax(np.array([0.42, -0.01])))
