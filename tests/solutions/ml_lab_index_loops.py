"""A correct ml_lab as a beginner writes it, with index loops, running totals and a branch for each case."""

import math
import random


def check_vector(vector, length):
    if length == 0 or len(vector) != length:
        raise ValueError("wrong length")
    if not all(math.isfinite(entry) for entry in vector):
        raise ValueError("not finite")


def dot(a, b):
    result = 0.0
    for i in range(len(a)):
        result = result + a[i] * b[i]
    if not math.isfinite(result):
        raise ArithmeticError("overflow")
    return result


def sigmoid(z):
    if z < 0:
        return math.exp(z) / (1.0 + math.exp(z))
    return 1.0 / (1.0 + math.exp(-z))


def softplus(z):
    if z > 0:
        return z + math.log(1 + math.exp(-z))
    return math.log(1 + math.exp(z))


def loss_grad(weights, rows, labels, l2=0.0):
    n = len(rows)
    d = len(weights)
    check_vector(weights, d)
    check_vector(labels, n)
    if l2 < 0 or not math.isfinite(l2):
        raise ValueError("bad l2")
    total = 0.0
    grad = [0.0] * d
    for i in range(n):
        check_vector(rows[i], d)
        if labels[i] != 0 and labels[i] != 1:
            raise ValueError("bad label")
        z = dot(weights, rows[i])
        p = sigmoid(z)
        total += softplus(z) - labels[i] * z
        for j in range(d):
            grad[j] += (p - labels[i]) * rows[i][j]
    penalty = 0.0
    for j in range(d):
        grad[j] = grad[j] / n
        if j > 0:
            penalty += weights[j] * weights[j]
            grad[j] += l2 * weights[j]
    return total / n + l2 / 2 * penalty, grad


def fit(rows, labels, epochs=400, rate=0.2, l2=0.01):
    if not isinstance(epochs, int) or epochs <= 0:
        raise ValueError("bad epochs")
    if rate <= 0 or not math.isfinite(rate):
        raise ValueError("bad rate")
    if len(rows) == 0:
        raise ValueError("no rows")
    w = [0.0] * len(rows[0])
    epoch = 0
    while epoch < epochs:
        gradient = loss_grad(w, rows, labels, l2)[1]
        for j in range(len(w)):
            w[j] = w[j] - rate * gradient[j]
        epoch += 1
    return w


def tiny_network(params, x, y):
    check_vector(params, 5)
    check_vector(x, 2)
    if y not in [0, 1]:
        raise ValueError("bad label")
    w0, w1, b, v, c = params
    a = w0 * x[0] + w1 * x[1] + b
    h = math.tanh(a)
    z = v * h + c
    loss = softplus(z) - y * z
    dc = sigmoid(z) - y
    dv = dc * h
    dh = dc * v
    db = dh * (1 - h * h)
    dw0 = db * x[0]
    dw1 = db * x[1]
    return loss, [dw0, dw1, db, dv, dc]


def attention(q, k, v):
    if len(q) == 0 or len(k) == 0 or len(k) != len(v):
        raise ValueError("bad shapes")
    d = len(q[0])
    width = len(v[0])
    for j in range(len(k)):
        check_vector(k[j], d)
        check_vector(v[j], width)
    output = []
    for i in range(len(q)):
        check_vector(q[i], d)
        scores = []
        for j in range(len(k)):
            scores.append(dot(q[i], k[j]) / d**0.5)
        biggest = max(scores)
        exps = [math.exp(s - biggest) for s in scores]
        row = [0.0] * width
        for j in range(len(k)):
            share = exps[j] / sum(exps)
            for col in range(width):
                row[col] += share * v[j][col]
        output.append(row)
    return output


def experiment(seed=20260905):
    random.seed(seed)
    data = []
    labels = []
    for _ in range(180):
        x0 = random.uniform(-2, 2)
        x1 = random.uniform(-2, 2)
        noise = random.gauss(0, 0.4)
        data.append([1.0, x0, x1])
        labels.append(1 if x0 + 0.5 * x1 + noise > 0 else 0)
    for j in [1, 2]:
        column = [data[i][j] for i in range(108)]
        mean = sum(column) / len(column)
        variance = sum((value - mean) ** 2 for value in column) / len(column)
        std = math.sqrt(variance)
        for i in range(180):
            data[i][j] = (data[i][j] - mean) / std
    train_x, train_y = data[:108], labels[:108]
    val_x, val_y = data[108:144], labels[108:144]
    test_x, test_y = data[144:], labels[144:]
    weights = fit(train_x, train_y)
    val_loss, _ = loss_grad(weights, val_x, val_y, 0.0)
    correct = 0
    for i in range(len(test_x)):
        probability = sigmoid(dot(weights, test_x[i]))
        guess = 1 if probability >= 0.5 else 0
        if guess == test_y[i]:
            correct += 1
    return {
        "weights": weights,
        "validation_loss": val_loss,
        "test_accuracy": correct / len(test_x),
        "test_count": len(test_x),
        "split_sizes": [len(train_x), len(val_x), len(test_x)],
        "seed": seed,
    }
