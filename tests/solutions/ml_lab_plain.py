"""A correct ml_lab in plain Python, for tests and benchmarks."""

import math
import random


def sigmoid(z):
    if z >= 0:
        return 1 / (1 + math.exp(-z))
    small = math.exp(z)
    return small / (1 + small)


def logistic_loss(z, y):
    return max(z, 0) - y * z + math.log1p(math.exp(-abs(z)))


def check_numbers(values, size):
    if len(values) != size or size == 0:
        raise ValueError("wrong number of entries")
    for value in values:
        if not math.isfinite(value):
            raise ValueError("an entry is not finite")


def inner(left, right):
    total = 0.0
    for a, b in zip(left, right, strict=True):
        total += a * b
    if not math.isfinite(total):
        raise OverflowError("the product is too large")
    return total


def loss_grad(weights, rows, labels, l2=0.0):
    check_numbers(weights, len(weights))
    check_numbers(labels, len(rows))
    if not 0 <= l2 < math.inf:
        raise ValueError("l2 is out of range")
    loss, grad = 0.0, [0.0] * len(weights)
    for row, label in zip(rows, labels, strict=True):
        check_numbers(row, len(weights))
        if label not in (0, 1):
            raise ValueError("a label is not 0 or 1")
        z = inner(weights, row)
        loss += logistic_loss(z, label) / len(rows)
        residual = (sigmoid(z) - label) / len(rows)
        for j, feature in enumerate(row):
            grad[j] += residual * feature
    for j in range(1, len(weights)):
        loss += 0.5 * l2 * weights[j] ** 2
        grad[j] += l2 * weights[j]
    return loss, grad


def fit(rows, labels, epochs=400, rate=0.2, l2=0.01):
    if not rows or not isinstance(epochs, int) or epochs < 1 or not 0 < rate < math.inf:
        raise ValueError("cannot train like that")
    weights = [0.0] * len(rows[0])
    for _ in range(epochs):
        _, grad = loss_grad(weights, rows, labels, l2)
        weights = [w - rate * g for w, g in zip(weights, grad, strict=True)]
    return weights


def tiny_network(params, x, y):
    check_numbers(params, 5)
    check_numbers(x, 2)
    if y not in (0, 1):
        raise ValueError("the label is not 0 or 1")
    w0, w1, b, v, c = params
    h = math.tanh(w0 * x[0] + w1 * x[1] + b)
    z = v * h + c
    dz = sigmoid(z) - y
    da = dz * v * (1 - h**2)
    return logistic_loss(z, y), [da * x[0], da * x[1], da, dz * h, dz]


def attention(q, k, v):
    if not q or not k or len(k) != len(v):
        raise ValueError("the matrices do not fit")
    for row in q + k:
        check_numbers(row, len(q[0]))
    for row in v:
        check_numbers(row, len(v[0]))
    result = []
    for query in q:
        scores = [inner(query, key) / math.sqrt(len(query)) for key in k]
        highest = max(scores)
        shares = [math.exp(score - highest) for score in scores]
        result.append([inner(shares, column) / sum(shares) for column in zip(*v, strict=True)])
    return result


def standardiser(points):
    means = [sum(column) / len(points) for column in zip(*points, strict=True)]
    spreads = [math.sqrt(sum((point[j] - means[j]) ** 2 for point in points) / len(points)) for j in range(2)]
    return lambda point: [1.0] + [(point[j] - means[j]) / spreads[j] for j in range(2)]


def accuracy(weights, rows, labels, threshold=0.5):
    right = [(sigmoid(inner(weights, row)) >= threshold) == label for row, label in zip(rows, labels, strict=True)]
    return sum(right) / len(right)


def experiment(seed=20260905):
    generator = random.Random(seed)
    points, labels = [], []
    for _ in range(180):
        x0, x1 = generator.uniform(-2, 2), generator.uniform(-2, 2)
        points.append([x0, x1])
        labels.append(int(x0 + 0.5 * x1 + generator.gauss(0, 0.4) > 0))
    rows = list(map(standardiser(points[:108]), points))
    weights = fit(rows[:108], labels[:108])
    return {
        "weights": weights,
        "validation_loss": loss_grad(weights, rows[108:144], labels[108:144])[0],
        "test_accuracy": accuracy(weights, rows[144:], labels[144:]),
        "test_count": 36,
        "split_sizes": [108, 36, 36],
        "seed": seed,
    }
