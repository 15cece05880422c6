"""The usual mistakes in attention, each as an edit of solution.py."""

from grader.lab import Mistake

SCALE = " / math.sqrt(K.shape[1])"
SHIFT = "scores - scores.max(axis=1, keepdims=True)"
NORMALISE = "shares /= shares.sum(axis=1, keepdims=True)"

MISTAKES = [
    Mistake(
        "scores-not-scaled",
        "attention",
        "Your attention matches one that does not divide the scores by √d.",
        {SCALE: ""},
    ),
    Mistake(
        "scores-divided-by-d",
        "attention",
        "Your attention matches one that divides the scores by d instead of √d.",
        {SCALE: " / K.shape[1]"},
    ),
    Mistake(
        "root-rounded-down",
        "attention",
        "Your attention matches one that rounds √d down to a whole number.",
        {SCALE: " / math.isqrt(K.shape[1])"},
    ),
    Mistake(
        "scores-multiplied",
        "attention",
        "Your attention matches one that multiplies the scores by √d instead of dividing.",
        {SCALE: " * math.sqrt(K.shape[1])"},
    ),
    Mistake(
        "scaled-by-value-width",
        "attention",
        "Your attention matches one that divides by the root of V's width. d is the width of Q and K.",
        {SCALE: " / math.sqrt(V.shape[1])"},
    ),
    Mistake(
        "scaled-by-row-count",
        "attention",
        "Your attention matches one that divides by the root of a number of rows. d is the width of Q and K.",
        {SCALE: " / math.sqrt(len(K))"},
        {SCALE: " / math.sqrt(len(Q))"},
    ),
    Mistake(
        "scaled-after-softmax",
        "attention",
        "Your attention matches one that divides by √d after the softmax. The scores are divided before it.",
        {SCALE: "", "(shares @ V)": f"(shares @ V{SCALE})"},
    ),
    Mistake(
        "softmax-across-queries",
        "attention",
        "Your softmax runs across the queries. Each query's shares must add up to 1 across the keys.",
        {SHIFT: SHIFT.replace("axis=1", "axis=0"), NORMALISE: NORMALISE.replace("axis=1", "axis=0")},
        {NORMALISE: NORMALISE.replace("axis=1", "axis=0")},
    ),
    Mistake(
        "softmax-over-everything",
        "attention",
        "Your softmax is normalised over the whole matrix. Each query needs its own.",
        {SHIFT: "scores - scores.max()", NORMALISE: "shares /= shares.sum()"},
        {NORMALISE: "shares /= shares.sum()"},
    ),
    Mistake(
        "softmax-not-normalised",
        "attention",
        "Your attention matches one whose exponentials are not divided by their sum.",
        {f"    {NORMALISE}\n": ""},
    ),
    Mistake(
        "softmax-missing",
        "attention",
        "Your attention matches one that weights the values by the raw scores, with no softmax.",
        {"(shares @ V)": "(scores @ V)"},
    ),
    Mistake(
        "softmax-not-shifted",
        "attention",
        "Your softmax matches one that exponentiates the raw scores, which overflows or gives 0/0 when they are large. "
        "Shift each query's scores first.",
        {SHIFT: "scores"},
    ),
    Mistake(
        "softmax-shifted-by-one-maximum",
        "attention",
        "Your softmax matches one that subtracts the largest score of the whole matrix, so a query with much smaller "
        "scores gets 0/0. Each query needs its own maximum.",
        {SHIFT: "scores - scores.max()"},
    ),
    Mistake(
        "softmax-shifted-wrongly",
        "attention",
        "Your softmax fails when one query's scores are far apart, like one that subtracts something other than "
        "their maximum.",
        {SHIFT: "scores - scores.min(axis=1, keepdims=True)"},
    ),
    Mistake(
        "maximum-starts-at-zero",
        "attention",
        "Your softmax fails when a query's scores are all very negative, like one whose running maximum starts at 0.",
        {SHIFT: "scores - np.maximum(0, scores.max(axis=1, keepdims=True))"},
    ),
    Mistake(
        "scores-clipped",
        "attention",
        "Your attention matches one that clips large scores, which changes their softmax. Shift them instead.",
        {SHIFT: "np.clip(scores, -500, 500)"},
    ),
    Mistake(
        "output-width-is-d",
        "attention",
        "Your attention is right only when V is as wide as Q. The result must be as wide as V.",
        {"(shares @ V)": "(shares @ V[:, np.arange(Q.shape[1])])"},
    ),
    Mistake(
        "keys-used-as-values",
        "attention",
        "Your attention matches one that averages the keys instead of the values.",
        {"(shares @ V)": "(shares @ K)"},
    ),
]
