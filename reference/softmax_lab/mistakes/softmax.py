"""The usual mistakes in softmax and predict, each as an edit of solution.py."""

from grader.lab import Mistake

SHIFT = "scores - scores.max(axis=-1, keepdims=True)"
NORMALISED = "powers / powers.sum(axis=-1, keepdims=True)"
PREDICTION = "(X @ W.T + b).argmax(axis=1)"

MISTAKES = [
    Mistake(
        "softmax-not-shifted",
        ["softmax", "loss_grad"],
        "Your results match exponentiating the raw scores, which overflows or gives 0/0 when they are large. "
        "Shift each row's scores first.",
        {SHIFT: "scores"},
    ),
    Mistake(
        "softmax-shifted-by-one-maximum",
        ["softmax", "loss_grad"],
        "Your results match subtracting the largest score of the whole matrix, so a row of much smaller scores gets "
        "0/0. Each row needs its own maximum.",
        {SHIFT: "scores - scores.max()"},
    ),
    Mistake(
        "softmax-matrix-only",
        "softmax",
        "Your softmax fails on a vector, like one that uses axis 1. Work along the last axis.",
        {NORMALISED: NORMALISED.replace("-1", "1")},
    ),
    Mistake(
        "softmax-down-columns",
        "softmax",
        "Your softmax runs down the columns of a matrix. Each row must add up to 1.",
        {SHIFT: SHIFT.replace("-1", "0"), NORMALISED: NORMALISED.replace("-1", "0")},
        {NORMALISED: NORMALISED.replace("-1", "0")},
    ),
    Mistake(
        "softmax-over-everything",
        "softmax",
        "Your softmax is normalised over the whole matrix. Each row must add up to 1.",
        {SHIFT: "scores - scores.max()", NORMALISED: "powers / powers.sum()"},
        {NORMALISED: "powers / powers.sum()"},
    ),
    Mistake(
        "softmax-drops-axis",
        "softmax",
        "Your softmax matches one whose row sums lose their axis, so they are divided into the columns.",
        {NORMALISED: "powers / powers.sum(axis=-1)"},
    ),
    Mistake(
        "softmax-not-normalised",
        "softmax",
        "Your softmax matches one whose exponentials are not divided by their sum.",
        {NORMALISED: "powers"},
    ),
    Mistake(
        "predict-ignores-bias",
        "predict",
        "Your predict matches one that leaves out b.",
        {PREDICTION: "(X @ W.T).argmax(axis=1)"},
    ),
    Mistake(
        "predict-picks-lowest",
        "predict",
        "Your predict picks the class with the lowest score.",
        {PREDICTION: "(X @ W.T + b).argmin(axis=1)"},
    ),
    Mistake(
        "predict-along-examples",
        "predict",
        "Your predict picks the best example for each class. It must pick the best class for each example.",
        {PREDICTION: "(X @ W.T + b).argmax(axis=0)"},
    ),
    Mistake(
        "predict-gives-score",
        "predict",
        "Your predict returns the highest score, not the number of its class.",
        {PREDICTION: "(X @ W.T + b).max(axis=1)"},
    ),
]
