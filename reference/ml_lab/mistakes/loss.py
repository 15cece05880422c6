"""The usual mistakes in the logistic loss, each as an edit of solution.py."""

from grader.lab import Mistake

LOSSES = "return np.logaddexp(0.0, (1 - 2 * y) * z)"
MEAN_LOSS = "_losses(X @ w, y).mean()"
MEAN_GRADIENT = "residuals @ X / len(y)"
LOSS_USERS = ["loss_grad", "tiny_network"]
SMALL_NUMBERS = ["1e-15", "1e-12", "1e-10", "1e-9", "1e-8", "1e-7", "1e-6", "1e-16", "2.220446049250313e-16"]


def from_probability(p):
    return {LOSSES: f"p = {p}\n    return -(y * np.log(p) + (1 - y) * np.log(1 - p))"}


MISTAKES = [
    Mistake(
        "softplus-overflows",
        LOSS_USERS,
        "Your loss matches log(1 + exp(...)) computed as written, and exp overflows for a large logit. "
        "Take the large part out of the logarithm first.",
        {LOSSES: "return np.log(1 + np.exp(z)) - y * z"},
        {LOSSES: "return np.log(1 + np.exp((1 - 2 * y) * z))"},
        {LOSSES: "return np.log(1 + np.exp(-z)) + (1 - y) * z"},
    ),
    Mistake(
        "log-of-probability",
        LOSS_USERS,
        "Your loss matches the logarithm of a probability, which has rounded to exactly 0 or 1 at a large logit. "
        "Compute the loss from the logit.",
        from_probability("_probability(z)"),
        {LOSSES: "p = _probability(z)\n    return -np.log(np.where(y == 1, p, 1 - p))"},
    ),
    Mistake(
        "clipped-probability",
        LOSS_USERS,
        "Your loss stops growing at large logits, like one that keeps the probability away from 0 and 1 by clipping "
        "it or adding a small number. Compute the loss from the logit, with no such guard.",
        *(from_probability(f"np.clip(_probability(z), {small}, 1 - {small})") for small in SMALL_NUMBERS),
        *(
            {LOSSES: f"p = _probability(z)\n    return -np.log({guarded.format('np.where(y == 1, p, 1 - p)', small)})"}
            for small in [*SMALL_NUMBERS, "1e-300"]
            for guarded in ("{} + {}", "np.maximum({}, {})")
        ),
    ),
    Mistake(
        "clipped-logit",
        LOSS_USERS,
        "Your loss matches one that clips the logit to a fixed range. It must keep growing with the logit.",
        *({LOSSES: f"z = np.clip(z, -{limit}, {limit})\n    {LOSSES}"} for limit in (500, 30, 35, 50, 100, 700, 709)),
    ),
    Mistake(
        "softplus-cut-off",
        LOSS_USERS,
        "Your loss matches one that drops the logarithm's small term once the logit is large. It still counts.",
        {LOSSES: "m = (1 - 2 * y) * z\n    return np.where(abs(m) < 15, np.logaddexp(0.0, m), np.maximum(m, 0))"},
    ),
    Mistake(
        "softplus-lacks-maximum",
        LOSS_USERS,
        "Your loss matches log(1 + exp(-|z|)) - y·z, which lacks the term that makes up for taking |z|.",
        {LOSSES: "return np.logaddexp(0.0, -np.abs(z)) - y * z"},
    ),
    Mistake(
        "labels-swapped-in-loss",
        LOSS_USERS,
        "Your loss matches the loss of the opposite label.",
        {LOSSES: "return np.logaddexp(0.0, (2 * y - 1) * z)"},
    ),
    Mistake(
        "loss-in-bits",
        LOSS_USERS,
        "Your loss matches one that takes logarithms to base 2. Use the natural logarithm.",
        {LOSSES: f"{LOSSES} / math.log(2)"},
    ),
    Mistake(
        "loss-ignores-zeros",
        LOSS_USERS,
        "Your loss matches -y·log(p) alone, so an example with label 0 costs nothing.",
        {LOSSES: "return y * np.logaddexp(0.0, -z)"},
    ),
    Mistake(
        "squared-error",
        LOSS_USERS,
        "Your loss matches the squared error of the probability. The lab asks for the logistic loss.",
        {LOSSES: "return (_probability(z) - y) ** 2"},
        {LOSSES: "return (_probability(z) - y) ** 2 / 2"},
    ),
    Mistake(
        "sum-instead-of-mean",
        "loss_grad",
        "Your loss and gradient match sums over the rows. Both must be means.",
        {MEAN_LOSS: "_losses(X @ w, y).sum()", MEAN_GRADIENT: "residuals @ X"},
    ),
    Mistake(
        "loss-not-averaged",
        "loss_grad",
        "Your loss matches the sum over the rows. It must be their mean.",
        {MEAN_LOSS: "_losses(X @ w, y).sum()"},
    ),
    Mistake(
        "gradient-not-averaged",
        "loss_grad",
        "Your gradient matches the sum over the rows. It must be their mean.",
        {MEAN_GRADIENT: "residuals @ X"},
    ),
    Mistake(
        "mean-over-weights",
        "loss_grad",
        "Your results match sums divided by the number of weights. Divide by the number of rows.",
        {MEAN_LOSS: "_losses(X @ w, y).sum() / len(w)", MEAN_GRADIENT: "residuals @ X / len(w)"},
        {MEAN_GRADIENT: "residuals @ X / len(w)"},
    ),
    Mistake(
        "only-last-row",
        "loss_grad",
        "Your results match ones in which each row overwrites the total instead of adding to it.",
        {MEAN_GRADIENT: "residuals[-1] * X[-1] / len(y)"},
        {MEAN_LOSS: "_losses(X @ w, y)[-1] / len(y)"},
    ),
]
