"""The usual mistakes in the penalty and the gradient, each as an edit of solution.py."""

from grader.lab import Mistake

PENALTY = "0.5 * (strengths * w) @ w"
MEAN_GRADIENT = "residuals @ X / len(y)"
PULL = " + strengths * w\n"

MISTAKES = [
    Mistake(
        "intercept-penalised",
        "loss_grad",
        "Your results match a penalty that also covers weights[0]. The penalty starts at j = 1.",
        {"    strengths[0] = 0.0\n": ""},
        {PULL: " + strengths[-1] * w\n"},
        {PENALTY: "0.5 * strengths[-1] * w @ w"},
    ),
    Mistake(
        "last-weight-unpenalised",
        "loss_grad",
        "Your penalty spares the last weight. The intercept is the first one, weights[0].",
        {"strengths[0] = 0.0": "strengths[-1] = 0.0"},
        {"strengths[0] = 0.0": "strengths[[0, -1]] = 0.0"},
    ),
    Mistake(
        "penalty-lacks-half",
        "loss_grad",
        "Your loss matches a penalty of l2·Σw², without the factor 1/2.",
        {PENALTY: "(strengths * w) @ w"},
    ),
    Mistake(
        "penalty-doubled",
        "loss_grad",
        "Your loss and gradient match a penalty of l2·Σw², which is twice the handout's (l2/2)·Σw².",
        {"float(l2))": "2.0 * l2)"},
    ),
    Mistake(
        "penalty-gradient-factor",
        "loss_grad",
        "The penalty's part of your gradient is off by a factor of 2. Differentiate (l2/2)·w² again.",
        {PULL: " + 2 * strengths * w\n"},
        {PULL: " + 0.5 * strengths * w\n"},
    ),
    Mistake(
        "penalty-divided-by-n",
        "loss_grad",
        "Your results match a penalty that is divided by the number of rows. Add it after taking the mean.",
        {"float(l2))": "l2 / len(X))"},
        {PULL: " + strengths * w / len(y)\n"},
        {PENALTY: f"{PENALTY} / len(y)"},
    ),
    Mistake(
        "loss-grad-default-l2",
        "loss_grad",
        "Your loss_grad matches one whose default l2 is not 0.",
        *({"labels, l2=0.0):": f"labels, l2={l2}):"} for l2 in (0.01, 0.1, 0.001, 1.0)),
    ),
    Mistake(
        "penalty-ignored",
        "loss_grad",
        "Your loss and gradient match ones that ignore l2.",
        {"float(l2))": "0.0)"},
    ),
    Mistake("penalty-not-in-loss", "loss_grad", "Your loss leaves out the L2 penalty.", {PENALTY: "0.0"}),
    Mistake("penalty-not-in-gradient", "loss_grad", "Your gradient leaves out the L2 penalty.", {PULL: "\n"}),
    Mistake(
        "penalty-subtracted",
        "loss_grad",
        "Your results match a penalty that is subtracted instead of added.",
        {PULL: " - strengths * w\n"},
        {"float(l2))": "-float(l2))"},
    ),
    Mistake(
        "penalty-not-squared",
        "loss_grad",
        "Your loss matches a penalty on the weights themselves, or on their sizes, not on their squares.",
        {PENALTY: "0.5 * strengths @ np.abs(w)"},
        {PENALTY: "0.5 * strengths @ w"},
    ),
    Mistake(
        "gradient-sign",
        "loss_grad",
        "Your gradient has the wrong sign, as when the residual is y - p. It must point to where the loss rises.",
        {MEAN_GRADIENT: f"-{MEAN_GRADIENT}", PULL: " - strengths * w\n"},
        {MEAN_GRADIENT: f"-{MEAN_GRADIENT}"},
    ),
    Mistake(
        "residual-from-logit",
        "loss_grad",
        "Your gradient matches one built from z - y. The residual needs the probability σ(z).",
        {"_probability(X @ w) - y": "X @ w - y"},
    ),
    Mistake(
        "extra-sigmoid-slope",
        "loss_grad",
        "Your gradient has an extra factor p·(1 - p). For the logistic loss it cancels.",
        {"_probability(X @ w) - y": "(_probability(X @ w) - y) * _probability(X @ w) * _probability(-X @ w)"},
    ),
    Mistake(
        "gradient-lacks-features",
        "loss_grad",
        "Your gradient matches the mean residual for every weight. Each residual must be multiplied by its feature.",
        {MEAN_GRADIENT: "residuals.mean()"},
    ),
    Mistake(
        "swapped-results",
        "loss_grad",
        "loss_grad returns (grad, loss). The loss comes first.",
        {"return float(loss), grad.tolist()": "return grad.tolist(), float(loss)"},
    ),
]
