"""The usual mistakes in fit, each as an edit of solution.py."""

from grader.lab import Mistake

STEP = "w = w - rate * _gradient(w, X, y, strengths)"
EPOCHS = "for _ in range(epochs):"
START = "np.zeros(X.shape[1])"


def stopping(condition):
    return {STEP: f"before = w\n        {STEP}\n        if {condition}:\n            break"}


def stopping_first(limit):
    loss = "_loss(w, X, y, strengths)"
    watch = f"if abs(before - {loss}) < {limit}:\n            break\n        before = {loss}"
    return {EPOCHS: f"before = math.inf\n    {EPOCHS}", STEP: f"{watch}\n        {STEP}"}


MISTAKES = [
    Mistake(
        "one-step-short",
        "fit",
        "Your fit matches one that takes epochs - 1 steps.",
        {EPOCHS: "for _ in range(epochs - 1):"},
    ),
    Mistake(
        "one-step-extra",
        "fit",
        "Your fit matches one that takes epochs + 1 steps.",
        {EPOCHS: "for _ in range(epochs + 1):"},
    ),
    Mistake(
        "one-step-only",
        "fit",
        "Your fit gives the weights after one step, whatever epochs is. Does it return inside the loop?",
        {EPOCHS: "for _ in range(1):"},
    ),
    Mistake(
        "gradient-ascent",
        "fit",
        "Your fit matches one that adds the gradient, and so climbs the loss.",
        {STEP: STEP.replace("w - rate", "w + rate")},
    ),
    Mistake(
        "step-for-each-example",
        "fit",
        "Your fit matches one that steps after each example. Take one step an epoch, with the gradient over all rows.",
        {STEP: "for i in range(len(y)):\n            " + STEP.replace("X, y", "X[[i]], y[[i]]")},
    ),
    Mistake(
        "weights-updated-in-turn",
        "fit",
        "Your fit matches one that recomputes the gradient after changing each weight. Update all from one gradient.",
        {STEP: "for j in range(len(w)):\n            w[j] -= rate * _gradient(w, X, y, strengths)[j]"},
    ),
    Mistake(
        "gradient-computed-once",
        "fit",
        "Your fit matches one that computes the gradient once, at zeros, and reuses it for every step.",
        {STEP: "w = w - rate * _gradient(0 * w, X, y, strengths)"},
    ),
    Mistake(
        "gradient-accumulates",
        "fit",
        "Your fit matches one whose gradient is not reset between epochs, so old gradients pile up.",
        {
            EPOCHS: f"total = 0.0\n    {EPOCHS}",
            STEP: "total = total + _gradient(w, X, y, strengths)\n        w = w - rate * total",
        },
    ),
    Mistake(
        "stops-early",
        "fit",
        "Your fit matches one that stops once progress is small. It must take exactly `epochs` steps.",
        *(stopping_first(limit) for limit in ("1e-4", "1e-3", "1e-5", "1e-6")),
        *(stopping(f"np.abs(w - before).max() < {limit}") for limit in ("1e-3", "1e-4", "1e-5", "1e-6")),
        {STEP: f"if np.abs(_gradient(w, X, y, strengths)).max() < 1e-4:\n            break\n        {STEP}"},
    ),
    Mistake(
        "gradient-clipped",
        "fit",
        "Your fit matches one that clips the gradient. Step along it as it is.",
        *({STEP: f"w = w - rate * np.clip(_gradient(w, X, y, strengths), -{n}, {n})"} for n in (5, 10, 100)),
    ),
    Mistake(
        "fit-ignores-l2",
        "fit",
        "Your fit matches one that trains with no penalty. Pass l2 on to loss_grad.",
        {f"{START}, _strengths(X, l2)": f"{START}, _strengths(X, 0.0)"},
    ),
    Mistake(
        "fit-ignores-rate",
        "fit",
        "Your fit matches one that does not use the rate that it is given.",
        *({STEP: STEP.replace("rate", rate)} for rate in ("0.2", "1.0", "0.1")),
    ),
    Mistake(
        "rate-divided-by-n",
        "fit",
        "Your fit matches one that divides by the number of rows again. The gradient is a mean already.",
        {STEP: f"{STEP} / len(y)"},
    ),
    Mistake(
        "starts-away-from-zero",
        "fit",
        "Your fit matches one that does not start from zeros.",
        *({START: f"np.full(X.shape[1], {start})"} for start in (1.0, 0.1, 0.01, 0.5)),
    ),
    Mistake(
        "wrong-default-epochs",
        "fit",
        "Your fit matches one whose default for epochs is not 400.",
        *({"epochs=400": f"epochs={epochs}"} for epochs in (100, 200, 300, 500, 1000)),
    ),
    Mistake(
        "wrong-default-rate",
        "fit",
        "Your fit matches one whose default rate is not 0.2.",
        *({"rate=0.2": f"rate={rate}"} for rate in (0.1, 0.01, 0.02, 0.5)),
    ),
    Mistake(
        "wrong-default-l2",
        "fit",
        "Your fit matches one whose default l2 is not 0.01.",
        *({"l2=0.01": f"l2={l2}"} for l2 in (0.0, 0.1, 0.001)),
    ),
]
