"""The usual mistakes in ml_lab, each as an edit of solution.py."""

from grader.lab import Mistake

PROBABILITY = "return np.exp(-np.logaddexp(0.0, -z))"
SIGMOID = "return float(_probability(np.float64(z)))"
LOSSES = "return np.logaddexp(0.0, (1 - 2 * y) * z)"
MEAN_LOSS = "_losses(X @ w, y).mean()"
PENALTY = "0.5 * (strengths * w) @ w"
MEAN_GRADIENT = "residuals @ X / len(y)"
PULL = " + strengths * w\n"
STEP = "w = w - rate * _gradient(w, X, y, strengths)"
EPOCHS = "for _ in range(epochs):"
START = "np.zeros(X.shape[1])"
TANH_SLOPE = "(1 - h * h)"
SLOPES = "[inner * x[0], inner * x[1], inner, outer * h, outer]"
SCALE = " / math.sqrt(K.shape[1])"
SHIFT = "scores - scores.max(axis=1, keepdims=True)"
NORMALISE = "shares /= shares.sum(axis=1, keepdims=True)"
DRAWS = "np.array([(source.uniform(-2, 2), source.uniform(-2, 2), source.gauss(0, 0.4)) for _ in range(180)])"
SPREAD = "features[train].std(axis=0)"
STANDARDISED = "(features - centre) / spread"
TRAINING = "fit(X[train], y[train])"
VALIDATION = "loss_grad(weights, X[validation], y[validation])[0]"
ACCURACY = "np.mean(predictions[test] == y[test])"

LABEL_RULES = ["{} + {}", "0.5 * {} + {}", "{} - 0.5 * {}"]
LOSS_USERS = ["loss_grad", "tiny_network"]
SMALL_NUMBERS = ["1e-15", "1e-12", "1e-10", "1e-9", "1e-8", "1e-7", "1e-6", "1e-16", "2.220446049250313e-16"]


def from_probability(p):
    return {LOSSES: f"p = {p}\n    return -(y * np.log(p) + (1 - y) * np.log(1 - p))"}


def stopping(condition):
    return {STEP: f"before = w\n        {STEP}\n        if {condition}:\n            break"}


def stopping_first(limit):
    loss = "_loss(w, X, y, strengths)"
    watch = f"if abs(before - {loss}) < {limit}:\n            break\n        before = {loss}"
    return {EPOCHS: f"before = math.inf\n    {EPOCHS}", STEP: f"{watch}\n        {STEP}"}


SIGMOID_MISTAKES = [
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

LOSS_MISTAKES = [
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

PENALTY_MISTAKES = [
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
]

GRADIENT_MISTAKES = [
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

FIT_MISTAKES = [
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

NETWORK_MISTAKES = [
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

ATTENTION_MISTAKES = [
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

EXPERIMENT_MISTAKES = [
    Mistake(
        "sample-deviation",
        "experiment",
        "Your weights match standardising with the sample deviation, which divides by n - 1. Divide by n.",
        {SPREAD: "features[train].std(axis=0, ddof=1)"},
    ),
    Mistake(
        "divided-by-variance",
        "experiment",
        "Your weights match dividing the features by their variance. Take its square root.",
        {SPREAD: "features[train].var(axis=0)"},
    ),
    Mistake(
        "not-standardised",
        "experiment",
        "Your weights match features that were not standardised, or only in part. Subtract the mean, then divide.",
        {STANDARDISED: "features"},
        {STANDARDISED: "features - centre"},
        {STANDARDISED: "features / spread"},
        {STANDARDISED: "features - centre / spread"},
    ),
    Mistake(
        "one-scale-for-both-features",
        "experiment",
        "Your weights match standardising both features with one shared mean or deviation. Each needs its own.",
        {"features[train].mean(axis=0)": "features[train].mean()", SPREAD: "features[train].std()"},
        {SPREAD: "features[train].std()"},
    ),
    Mistake(
        "splits-standardised-apart",
        "experiment",
        "Your results match held-out examples that are not standardised with the training statistics.",
        {
            STANDARDISED: "np.vstack([(f - f.mean(0)) / f.std(0) for f in np.split(features, [108, 144])])",
        },
        {STANDARDISED: "np.vstack([(features[train] - centre) / spread, features[108:]])"},
    ),
    Mistake(
        "intercept-column-last",
        "experiment",
        "Your weights match rows that end with the 1. It goes in front, where it is not penalised.",
        {f"[np.ones(180), {STANDARDISED}]": f"[{STANDARDISED}, np.ones(180)]"},
    ),
    Mistake(
        "noise-drawn-last",
        "experiment",
        "Your weights match drawing all the features first and all the noise afterwards. Draw example by example.",
        {
            DRAWS: "np.column_stack([[(source.uniform(-2, 2), source.uniform(-2, 2)) for _ in range(180)], "
            "[source.gauss(0, 0.4) for _ in range(180)]])"
        },
        {
            DRAWS: "np.column_stack([*([source.uniform(-2, 2) for _ in range(180)] for _ in range(2)), "
            "[source.gauss(0, 0.4) for _ in range(180)]])"
        },
    ),
    Mistake(
        "draws-out-of-order",
        "experiment",
        "Your weights match drawing each example's numbers in another order than x0, x1, noise.",
        {DRAWS: f"{DRAWS}[:, [1, 0, 2]]"},
        {
            DRAWS: "np.array([(source.gauss(0, 0.4), source.uniform(-2, 2), source.uniform(-2, 2)) "
            "for _ in range(180)])[:, [1, 2, 0]]"
        },
        {
            DRAWS: "np.array([(source.uniform(-2, 2), source.gauss(0, 0.4), source.uniform(-2, 2)) "
            "for _ in range(180)])[:, [0, 2, 1]]"
        },
    ),
    Mistake(
        "other-generator",
        "experiment",
        "Your weights match data from another generator than the handout's: it needs `random`'s uniform and gauss.",
        {"source.gauss": "source.normalvariate"},
        {"random.Random(seed)": "np.random.default_rng(abs(seed))", "source.gauss": "source.normal"},
        {"random.Random(seed)": "np.random.RandomState(seed % 2**32)", "source.gauss": "source.normal"},
    ),
    Mistake(
        "labels-without-noise",
        "experiment",
        "Your weights match labels that leave out the noise.",
        {" + draws[:, 2] > 0": " > 0"},
    ),
    Mistake(
        "other-label-rule",
        "experiment",
        "Your weights match labels made by another rule than x0 + 0.5·x1 + noise > 0.",
        *({"draws[:, 0] + 0.5 * draws[:, 1]": rule.format("draws[:, 0]", "draws[:, 1]")} for rule in LABEL_RULES),
        {" + draws[:, 2] > 0": " + draws[:, 2] > 0.5"},
        {" + draws[:, 2] > 0": " + draws[:, 2] < 0"},
        {" + draws[:, 2] > 0": " - draws[:, 2] > 0"},
    ),
    Mistake(
        "other-noise-size",
        "experiment",
        "Your weights match noise of another size than gauss(0, 0.4), whose 0.4 is the standard deviation.",
        *({"gauss(0, 0.4)": f"gauss(0, {size})"} for size in ("1", "0.16", "0.4**0.5", "0.5")),
    ),
    Mistake(
        "other-feature-range",
        "experiment",
        "Your weights match features drawn from another range than -2 to 2.",
        {DRAWS: DRAWS.replace("(-2, 2)", "(-1, 1)")},
    ),
    Mistake(
        "other-split-sizes",
        "experiment",
        "Your weights match splits of other sizes than 108, 36 and 36.",
        {"slice(0, 108), slice(108, 144), slice(144, 180)": "slice(0, 126), slice(126, 153), slice(153, 180)"},
        {"slice(0, 108), slice(108, 144), slice(144, 180)": "slice(0, 144), slice(144, 162), slice(162, 180)"},
    ),
    Mistake(
        "examples-shuffled",
        "experiment",
        "Your weights match shuffling the examples before the split. Split them in the order they were drawn.",
        {DRAWS: f"{DRAWS}\n    order = list(range(180))\n    source.shuffle(order)\n    draws = draws[order]"},
    ),
    Mistake(
        "training-example-dropped",
        "experiment",
        "Your weights match training on 107 examples. Examples 0 to 107 are 108.",
        {"slice(0, 108)": "slice(0, 107)"},
        {TRAINING: "fit(X[:107], y[:107])"},
    ),
    Mistake(
        "trained-without-penalty",
        "experiment",
        "Your weights match training with l2 = 0. Use fit's defaults.",
        {TRAINING: "fit(X[train], y[train], l2=0.0)"},
    ),
    Mistake(
        "seed-zero-ignored",
        "experiment",
        "experiment(0) gives the default seed's result. 0 is a seed like any other.",
        {"    features, y = draw": "    seed = seed or 20260905\n    features, y = draw"},
    ),
    Mistake(
        "penalty-in-validation-loss",
        "experiment",
        "Your validation loss includes the L2 penalty. Report the mean loss alone.",
        {"y[validation])[0]": "y[validation], 0.01)[0]"},
    ),
    Mistake(
        "held-out-splits-swapped",
        "experiment",
        "Your results match validating on examples 144–179 and testing on 108–143. It is the other way round.",
        {"slice(108, 144), slice(144, 180)": "slice(144, 180), slice(108, 144)"},
    ),
    Mistake(
        "loss-on-wrong-split",
        "experiment",
        "Your validation_loss matches the loss on other examples than the validation ones, 108 to 143.",
        {VALIDATION: "loss_grad(weights, X[train], y[train])[0]"},
        {VALIDATION: "loss_grad(weights, X[test], y[test])[0]"},
        {VALIDATION: "loss_grad(weights, X[108:], y[108:])[0]"},
        {VALIDATION: "loss_grad(weights, X[108:143], y[108:143])[0]"},
    ),
    Mistake(
        "accuracy-on-validation",
        "experiment",
        "Your test_accuracy matches the accuracy on the validation examples.",
        {ACCURACY: ACCURACY.replace("[test]", "[validation]")},
    ),
    Mistake(
        "accuracy-on-wrong-examples",
        "experiment",
        "Your test_accuracy matches an accuracy that counts other examples than the test ones, 144 to 179.",
        *({ACCURACY: ACCURACY.replace("[test]", f"[{rows}]")} for rows in ("train", ":", "108:")),
    ),
    Mistake(
        "accuracy-not-a-share",
        "experiment",
        "Your test_accuracy matches a count or a percentage. It must be a share between 0 and 1.",
        {ACCURACY: f"100 * {ACCURACY}"},
        {ACCURACY: f"36 * {ACCURACY}"},
    ),
    Mistake(
        "error-rate",
        "experiment",
        "Your test_accuracy matches the share of wrong predictions.",
        {ACCURACY: f"1 - {ACCURACY}"},
    ),
    Mistake(
        "threshold-on-logit",
        "experiment",
        "Your test_accuracy matches comparing the logit with 0.5. The threshold of 0.5 is for σ(z).",
        {"_probability(X @ weights) >= 0.5": "X @ weights >= 0.5"},
    ),
]

MISTAKES = [
    *SIGMOID_MISTAKES,
    *LOSS_MISTAKES,
    *PENALTY_MISTAKES,
    *GRADIENT_MISTAKES,
    *FIT_MISTAKES,
    *NETWORK_MISTAKES,
    *ATTENTION_MISTAKES,
    *EXPERIMENT_MISTAKES,
]
