"""The usual mistakes in tiny_network, each as an edit of solution.py."""

from grader.lab import Mistake

TANH_SLOPE = "(1 - h * h)"
SLOPES = "[inner * x[0], inner * x[1], inner, outer * h, outer]"

MISTAKES = [
    Mistake(
        "tanh-slope-not-squared",
        "tiny_network",
        "Your derivatives match ones that take the slope of tanh to be 1 - h. Check the derivative of tanh.",
        {TANH_SLOPE: "(1 - h)"},
    ),
    Mistake(
        "tanh-slope-of-sigmoid",
        "tiny_network",
        "Your derivatives match ones that use h·(1 - h), which is the slope of the sigmoid, for tanh.",
        {TANH_SLOPE: "h * (1 - h)"},
    ),
    Mistake(
        "tanh-applied-twice",
        "tiny_network",
        "Your derivatives match ones that use 1 - tanh(h)². h has been through tanh already.",
        {TANH_SLOPE: "(1 - math.tanh(h) ** 2)"},
    ),
    Mistake(
        "tanh-slope-misformed",
        "tiny_network",
        "Your derivatives match ones with a wrong formula for the slope of tanh. Check its sign and what is squared.",
        {TANH_SLOPE: "(1 + h * h)"},
        {TANH_SLOPE: "(1 - h) ** 2"},
        {TANH_SLOPE: "(h * h - 1)"},
        {TANH_SLOPE: "(1 - (p[0] * x[0] + p[1] * x[1] + p[2]) ** 2)"},
    ),
    Mistake(
        "tanh-slope-missing",
        "tiny_network",
        "Your hidden layer's derivatives leave out the slope of tanh.",
        {f" * {TANH_SLOPE}": ""},
    ),
    Mistake(
        "tanh-slope-overflows",
        "tiny_network",
        "Your tiny_network overflows when the hidden unit saturates, as it does with cosh or exp of that unit's input.",
        {TANH_SLOPE: "1 / math.cosh(p[0] * x[0] + p[1] * x[1] + p[2]) ** 2"},
        {TANH_SLOPE: f"{TANH_SLOPE} + 0 * math.exp(p[0] * x[0] + p[1] * x[1] + p[2])"},
    ),
    Mistake(
        "chain-lacks-v",
        "tiny_network",
        "Your hidden layer's derivatives leave out the factor v, through which h reaches z.",
        {"outer * p[3] * ": "outer * "},
    ),
    Mistake(
        "chain-lacks-residual",
        "tiny_network",
        "Your hidden layer's derivatives are those of z, not of the loss: the factor σ(z) - y is missing.",
        {"outer * p[3] * ": "p[3] * "},
    ),
    Mistake(
        "chain-lacks-features",
        "tiny_network",
        "Your derivatives for w0 and w1 leave out the features x0 and x1.",
        {SLOPES: "[inner, inner, inner, outer * h, outer]"},
    ),
    Mistake(
        "slope-of-v-lacks-h",
        "tiny_network",
        "Your derivative for v is not multiplied by h.",
        {"outer * h, outer]": "outer, outer]"},
        {"outer * h, outer]": "outer * p[3], outer]"},
        {"outer * h, outer]": "outer * (p[0] * x[0] + p[1] * x[1] + p[2]), outer]"},
    ),
    Mistake(
        "derivatives-out-of-order",
        "tiny_network",
        "Your derivatives are right but out of order. They must follow params: w0, w1, b, v, c.",
        {SLOPES: "[inner * x[0], inner * x[1], outer * h, inner, outer]"},
        {SLOPES: "[inner * x[1], inner * x[0], inner, outer * h, outer]"},
        {SLOPES: "[inner * x[0], inner * x[1], inner, outer, outer * h]"},
        {SLOPES: "[inner * x[0], inner * x[1], outer, outer * h, inner]"},
    ),
    Mistake(
        "network-gradient-sign",
        "tiny_network",
        "All five derivatives have the wrong sign, as when the residual is y - p.",
        {"outer = _probability(z) - y": "outer = y - _probability(z)"},
    ),
    Mistake(
        "network-extra-sigmoid-slope",
        "tiny_network",
        "Your derivatives have an extra factor p·(1 - p). For the logistic loss it cancels.",
        {"outer = _probability(z) - y": "outer = (_probability(z) - y) * _probability(z) * _probability(-z)"},
    ),
    Mistake(
        "hidden-bias-missing",
        "tiny_network",
        "Your network matches one whose hidden unit leaves out b.",
        {" + p[2])\n": ")\n"},
    ),
    Mistake(
        "output-bias-missing",
        "tiny_network",
        "Your network matches one whose logit leaves out c.",
        {"p[3] * h + p[4]": "p[3] * h"},
    ),
    Mistake(
        "hidden-unit-is-sigmoid",
        "tiny_network",
        "Your network matches one whose hidden unit is a sigmoid. The handout's is tanh.",
        {"h = math.tanh(": "h = _probability(", TANH_SLOPE: "h * (1 - h)"},
        {"h = math.tanh(": "h = _probability("},
    ),
]
