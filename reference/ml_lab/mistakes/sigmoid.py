"""The usual mistakes in sigmoid, each as an edit of solution.py."""

from grader.lab import Mistake

PROBABILITY = "return np.exp(-np.logaddexp(0.0, -z))"
SIGMOID = "return float(_probability(np.float64(z)))"

MISTAKES = [
    Mistake(
        "sigmoid-overflows",
        "sigmoid",
        "Your sigmoid matches 1 / (1 + exp(-z)) used for every z, and exp overflows when z is very negative. "
        "Use an equal form there.",
        {SIGMOID: "return 1 / (1 + math.exp(-z))"},
    ),
    Mistake(
        "sigmoid-overflows-above",
        "sigmoid",
        "Your sigmoid matches exp(z) / (1 + exp(z)) used for every z, and exp overflows when z is large. "
        "Use an equal form there.",
        {SIGMOID: "return math.exp(z) / (1 + math.exp(z))"},
    ),
    Mistake(
        "sigmoid-branches-swapped",
        "sigmoid",
        "Your sigmoid overflows for large z of both signs, as when each sign gets the form meant for the other.",
        {SIGMOID: "return 1 / (1 + math.exp(-z)) if z < 0 else math.exp(z) / (1 + math.exp(z))"},
    ),
    Mistake(
        "sigmoid-loses-tail",
        "sigmoid",
        "Your sigmoid gives 0 for very negative z, where the true value is tiny but not 0. That comes of subtracting "
        "from 1, as in (1 + tanh(z/2)) / 2 or 1 - sigmoid(-z), or of cutting the tail off.",
        {PROBABILITY: "return 0.5 * (1 + np.tanh(z / 2))"},
        {PROBABILITY: "return 1 - np.exp(-np.logaddexp(0.0, z))"},
        *({PROBABILITY: f"{PROBABILITY} * (z > -{limit})"} for limit in (20, 35, 100, 500)),
    ),
    Mistake(
        "sigmoid-clips-input",
        "sigmoid",
        "Your sigmoid matches one that clips z to a fixed range, so it stops falling for very negative z.",
        *(
            {PROBABILITY: f"return np.exp(-np.logaddexp(0.0, -np.clip(z, -{limit}, {limit})))"}
            for limit in (500, 20, 30, 35, 36, 40, 50, 60, 88, 100, 250)
        ),
    ),
    Mistake(
        "sigmoid-mirrored",
        "sigmoid",
        "Your sigmoid matches σ(-z): the sign in the exponent is wrong.",
        {PROBABILITY: "return np.exp(-np.logaddexp(0.0, z))"},
    ),
    Mistake(
        "sigmoid-ignores-sign",
        "sigmoid",
        "Your sigmoid matches σ(|z|): it is right for positive z, and gives 1 - σ(z) for negative z.",
        {PROBABILITY: "return np.exp(-np.logaddexp(0.0, -np.abs(z)))"},
    ),
]
