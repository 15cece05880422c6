"""The usual mistakes in adam_step, each as an edit of solution.py."""

from grader.lab import Mistake

M_HAT, V_HAT = "m / (1 - beta1**t)", "v / (1 - beta2**t)"
DENOMINATOR = "(np.sqrt(v_hat) + eps)"

MISTAKES = [
    Mistake(
        "no-bias-correction",
        "adam_step",
        "Your step matches one that uses the raw moments. Correct both for t first.",
        {M_HAT: "m", V_HAT: "v"},
    ),
    Mistake(
        "one-moment-uncorrected",
        "adam_step",
        "Your step matches one that corrects only one of the two moments for t.",
        {M_HAT: "m"},
        {V_HAT: "v"},
    ),
    Mistake(
        "correction-ignores-t",
        "adam_step",
        "Your step matches one that divides the moments by 1 - β, without the power t.",
        {M_HAT: "m / (1 - beta1)", V_HAT: "v / (1 - beta2)"},
    ),
    Mistake(
        "correction-off-by-one",
        "adam_step",
        "Your step matches one that corrects with the power t + 1. t already starts at 1.",
        {M_HAT: "m / (1 - beta1 ** (t + 1))", V_HAT: "v / (1 - beta2 ** (t + 1))"},
    ),
    Mistake(
        "correction-uses-wrong-beta",
        "adam_step",
        "Your step matches one that corrects a moment with the other moment's β.",
        {V_HAT: "v / (1 - beta1**t)"},
        {M_HAT: "m / (1 - beta2**t)"},
    ),
    Mistake(
        "corrected-moments-returned",
        "adam_step",
        "You return the corrected moments. Return m and v as they were before the correction.",
        {"eps), m, v": "eps), m_hat, v_hat"},
    ),
    Mistake(
        "eps-inside-root",
        "adam_step",
        "Your step matches one that adds eps inside the square root. It is added after it.",
        {DENOMINATOR: "np.sqrt(v_hat + eps)"},
    ),
    Mistake(
        "eps-before-correction",
        "adam_step",
        "Your step matches one that adds eps to the root of the uncorrected v, with the correction folded into the "
        "rate. The handout adds it to the root of the corrected v.",
        {DENOMINATOR: "(np.sqrt(v_hat) + eps / np.sqrt(1 - beta2**t))"},
    ),
    Mistake(
        "other-adam-defaults",
        "adam_step",
        "Your step matches one whose default rate, beta2 or eps is not the handout's.",
        *({"eps=1e-8": f"eps={eps}"} for eps in ("1e-7", "1e-9")),
        {"rate=0.001, beta1": "rate=0.01, beta1"},
        {"beta2=0.999": "beta2=0.99"},
    ),
    Mistake(
        "root-missing",
        "adam_step",
        "Your step matches one that divides by the second moment without taking its square root.",
        {DENOMINATOR: "(v_hat + eps)"},
    ),
    Mistake(
        "step-from-gradient",
        "adam_step",
        "Your step matches one that moves along the gradient itself, not along the corrected first moment.",
        {"rate * m_hat": "rate * grad"},
    ),
    Mistake(
        "step-uphill",
        "adam_step",
        "Your step is added to theta, and so climbs the loss.",
        {"theta - rate": "theta + rate"},
    ),
    Mistake(
        "moment-weights-swapped",
        "adam_step",
        "Your moments match ones that give β to the gradient and 1 - β to the old moment.",
        {
            "beta1 * m + (1 - beta1) * grad": "(1 - beta1) * m + beta1 * grad",
            "beta2 * v + (1 - beta2) * grad**2": "(1 - beta2) * v + beta2 * grad**2",
        },
    ),
]
