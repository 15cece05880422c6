"""Random inputs that are short to read and stay clear of zero, so that no verdict depends on the seed."""

NAN, INF = float("nan"), float("inf")


def vector(rng, size, low=0.3, high=1.5):
    """Two decimals each, either sign, and no two of the same size."""
    steps = rng.permutation(round((high - low) * 100))[:size].tolist()
    signs = rng.random(size).tolist()
    return [round(low + step / 100, 2) * (1 if sign < 0.5 else -1) for step, sign in zip(steps, signs, strict=True)]


def matrix(rng, height, width):
    entries = vector(rng, height * width)
    return [entries[start : start + width] for start in range(0, len(entries), width)]


def large(rng, size):
    """A whole number a little under `size`."""
    return float(round(size * rng.uniform(0.8, 0.99)))


def examples(rng, count, features):
    """Rows, and labels of both kinds."""
    return [[1.0, *row] for row in matrix(rng, count, features)], [(number + 1) % 2 for number in range(count)]


def dataset(rng, count, features):
    """Weights, rows and labels. The logits go +, -, -, +, and are small enough for every formula to be accurate."""
    weights, (rows, labels) = vector(rng, features + 1, 0.5, 0.9), examples(rng, count, features)
    for number, (row, size) in enumerate(zip(rows, vector(rng, count, 1.0, 1.6), strict=True)):
        logit = abs(size) if number % 4 in (0, 3) else -abs(size)
        others = sum(w * x for w, x in zip(weights[:-1], row, strict=False))
        row[-1] = round((logit - others) / weights[-1], 2) or 0.1
    return weights, rows, labels


def with_logit(rng, logit, label):
    """One example whose logit is close to `logit`, with no cancellation."""
    return [vector(rng, 1)[0], logit / 2], [[1.0, 2.0]], [label]


def extreme_examples(rng):
    """Confidently wrong and confidently right, on both sides, up to and past where exp overflows."""
    sizes = (large(rng, 60), large(rng, 1000), large(rng, 1e6))
    cases = [with_logit(rng, sign * size, label) for size in sizes for sign in (1, -1) for label in (0, 1)]
    # Here the loss is about 1e-7: tiny, and still not 0.
    return [*cases, with_logit(rng, 16.8, 1), with_logit(rng, -16.8, 0)]


def replaced(values, position, value):
    """A copy with one entry changed. A pair of positions reaches into a row."""
    if isinstance(position, tuple):
        return replaced(values, position[0], replaced(values[position[0]], position[1], value))
    copy = list(values)
    copy[position] = value
    return copy
