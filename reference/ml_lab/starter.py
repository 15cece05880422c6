"""ml_lab: write each function as the handout describes it."""


def sigmoid(z):
    """Return 1 / (1 + e^-z), for any finite z."""
    raise NotImplementedError


def loss_grad(weights, rows, labels, l2=0.0):
    """Return (loss, grad): the mean logistic loss plus the L2 penalty, and its gradient."""
    raise NotImplementedError


def fit(rows, labels, epochs=400, rate=0.2, l2=0.01):
    """Return the weights after `epochs` full-batch gradient steps from zeros."""
    raise NotImplementedError


def tiny_network(params, x, y):
    """Return (loss, grad) for params = (w0, w1, b, v, c) and one example."""
    raise NotImplementedError


def attention(q, k, v):
    """Return softmax(Q K^T / sqrt(d)) V."""
    raise NotImplementedError


def experiment(seed=20260905):
    """Draw, split and standardise the data, train, and return the dict of results."""
    raise NotImplementedError


if __name__ == "__main__":
    print(experiment())
