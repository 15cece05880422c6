"""The usual mistakes in softmax_lab, each as an edit of solution.py."""

from grader.lab import Mistake

SHIFT = "scores - scores.max(axis=-1, keepdims=True)"
NORMALISED = "powers / powers.sum(axis=-1, keepdims=True)"
PREDICTION = "(X @ W.T + b).argmax(axis=1)"
COSTS = "np.log(np.exp(_shifted(scores)).sum(axis=1)) - _shifted(scores)[correct]"
LOSS, DW, DB = "costs.mean()", "residuals.T @ X / len(y)", "residuals.mean(axis=0)"
M_HAT, V_HAT = "m / (1 - beta1**t)", "v / (1 - beta2**t)"
DENOMINATOR = "(np.sqrt(v_hat) + eps)"
SHUFFLE = "        order = rng.permutation(len(X))\n"
EPOCHS = "    for _ in range(epochs):\n"
START = "rng.normal(0, 0.01, (classes, X.shape[1]))"
RECORD = "            losses.append(loss)\n"
SMALL_NUMBERS = ["1e-12", "1e-15", "1e-10", "1e-9", "1e-8", "1e-7", "1e-300"]

SOFTMAX_MISTAKES = [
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

LOSS_MISTAKES = [
    Mistake(
        "log-of-probability",
        "loss_grad",
        "Your loss matches the logarithm of the softmax, which is infinite where the probability underflows to 0. "
        "Compute the loss from the scores.",
        {COSTS: "-np.log(softmax(scores)[correct])"},
    ),
    Mistake(
        "clipped-probability",
        "loss_grad",
        "Your loss stops growing, like one that keeps the probability away from 0 by clipping it or adding a small "
        "number. Compute the loss from the scores, with no such guard.",
        *({COSTS: f"-np.log(softmax(scores)[correct] + {small})"} for small in SMALL_NUMBERS),
        *({COSTS: f"-np.log(np.maximum(softmax(scores)[correct], {small}))"} for small in SMALL_NUMBERS),
    ),
    Mistake(
        "shift-not-undone",
        "loss_grad",
        "Your loss matches one that shifts the scores in one of its two terms and not in the other.",
        {COSTS: "np.log(np.exp(_shifted(scores)).sum(axis=1)) - scores[correct]"},
    ),
    Mistake(
        "sum-instead-of-mean",
        "loss_grad",
        "Your loss and gradients match sums over the batch. All three must be means.",
        {LOSS: "costs.sum()", DW: "residuals.T @ X", DB: "residuals.sum(axis=0)"},
    ),
    Mistake(
        "loss-not-averaged",
        "loss_grad",
        "Your loss matches the sum over the batch. It must be the mean.",
        {LOSS: "costs.sum()"},
    ),
    Mistake(
        "loss-averaged-over-classes",
        "loss_grad",
        "Your loss is divided by the number of classes too. Take the mean over the examples alone.",
        {LOSS: "costs.mean() / len(b)"},
    ),
    Mistake("loss-sign", "loss_grad", "Your loss matches +log p. It must be -log p.", {LOSS: "-costs.mean()"}),
    Mistake(
        "loss-in-other-base",
        "loss_grad",
        "Your loss matches one that takes logarithms to base 2 or 10. Use the natural logarithm.",
        {LOSS: "costs.mean() / np.log(2)"},
        {LOSS: "costs.mean() / np.log(10)"},
    ),
    Mistake(
        "scores-ignore-bias",
        "loss_grad",
        "Your loss_grad matches one whose scores leave out b.",
        {"scores = X @ W.T + b": "scores = X @ W.T"},
    ),
    Mistake(
        "gradients-not-averaged",
        "loss_grad",
        "Your dW and db match sums over the batch. Both must be means, as the loss is.",
        {DW: "residuals.T @ X", DB: "residuals.sum(axis=0)"},
    ),
    Mistake(
        "dw-not-averaged",
        "loss_grad",
        "Your dW matches the sum over the batch. It must be the mean.",
        {DW: "residuals.T @ X"},
    ),
    Mistake(
        "db-not-averaged",
        "loss_grad",
        "Your db matches the sum over the batch. It must be the mean.",
        {DB: "residuals.sum(axis=0)"},
    ),
    Mistake(
        "db-averaged-twice",
        "loss_grad",
        "Your db is divided by the batch size twice.",
        {DB: f"{DB} / len(y)"},
    ),
    Mistake(
        "db-along-classes",
        "loss_grad",
        "Your db matches residuals that are added up across the classes. Average each class's over the examples.",
        {DB: "residuals.mean(axis=1)"},
    ),
    Mistake(
        "dw-transposed",
        "loss_grad",
        "Your dW is transposed. It must have the shape of W: classes × features.",
        {DW: "X.T @ residuals / len(y)"},
    ),
    Mistake(
        "gradient-sign",
        "loss_grad",
        "Your gradients have the wrong sign, as when the residual is the one-hot label minus p.",
        {DW: f"-{DW}", DB: f"-{DB}"},
    ),
    Mistake(
        "label-not-subtracted",
        "loss_grad",
        "Your gradients match ones built from the probabilities alone. The correct class's needs 1 taken off.",
        {"    residuals[correct] -= 1\n": ""},
    ),
    Mistake(
        "label-subtracted-from-columns",
        "loss_grad",
        "Your gradients match taking 1 off whole columns, as in p[:, y]. Each row has its own correct class.",
        {"residuals[correct] -= 1": "residuals[:, y] -= 1"},
    ),
]

ADAM_MISTAKES = [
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

TRAINING_MISTAKES = [
    Mistake(
        "t-never-advances", "train", "Your training matches one that takes every step with t = 1.", {"t += 1": "t = 1"}
    ),
    Mistake(
        "t-restarts-each-epoch",
        "train",
        "Your training matches one whose t starts again at each epoch. It carries on.",
        {SHUFFLE: f"{SHUFFLE}        t = 0\n"},
    ),
    Mistake(
        "t-counts-epochs",
        "train",
        "Your training matches one whose t counts epochs. It counts steps.",
        {SHUFFLE: f"{SHUFFLE}        t += 1\n", "            t += 1\n            W": "            W"},
    ),
    Mistake(
        "t-advances-twice",
        "train",
        "Your training matches one whose t advances once for W and again for b. Both share one step.",
        {"mW, vW, t, rate)": "mW, vW, 2 * t - 1, rate)", "mb, vb, t, rate)": "mb, vb, 2 * t, rate)"},
    ),
    Mistake(
        "moments-restart-each-epoch",
        "train",
        "Your training matches one whose moments start again at each epoch. They carry on.",
        {SHUFFLE: f"{SHUFFLE}        mW = vW = mb = vb = 0.0\n"},
        {SHUFFLE: f"{SHUFFLE}        mW = vW = mb = vb = t = 0\n"},
    ),
    Mistake(
        "moments-not-kept",
        "train",
        "Your training matches one that throws away the moments that adam_step returns.",
        {RECORD: f"{RECORD}            mW = vW = mb = vb = 0.0\n"},
    ),
    Mistake(
        "last-batch-dropped",
        "train",
        "Your training matches one that leaves out the short last batch.",
        {"range(0, len(X), batch_size)": "range(0, len(X) - batch_size + 1, batch_size)"},
    ),
    Mistake(
        "shuffled-once",
        "train",
        "Your training matches one that draws one permutation and uses it for every epoch.",
        {EPOCHS + SHUFFLE: SHUFFLE[4:] + EPOCHS},
    ),
    Mistake(
        "not-shuffled",
        "train",
        "Your training matches one that takes the examples in their given order.",
        {"rng.permutation(len(X))": "np.arange(len(X))"},
    ),
    Mistake(
        "shuffles-pile-up",
        "train",
        "Your training matches one that shuffles the already shuffled data. Apply each permutation to the original.",
        {EPOCHS + SHUFFLE: f"    order = np.arange(len(X))\n{EPOCHS}        order = order[rng.permutation(len(X))]\n"},
    ),
    Mistake(
        "generator-made-again",
        "train",
        "Your training matches one that seeds a new generator for the shuffling. One generator does everything.",
        {SHUFFLE: "        order = np.random.default_rng(seed).permutation(len(X))\n"},
        {EPOCHS: f"    rng = np.random.default_rng(seed)\n{EPOCHS}"},
    ),
    Mistake(
        "seed-ignored",
        "train",
        "Your training matches one that does not use the seed that it is given.",
        {"default_rng(seed)": "default_rng(0)"},
        {"default_rng(seed)": "default_rng(42)"},
    ),
    Mistake(
        "other-start",
        "train",
        "Your training matches one that does not start from rng.normal(0, 0.01, (classes, features)).",
        {START: "np.zeros((classes, X.shape[1]))"},
        {START: "rng.normal(0, 0.01, (X.shape[1], classes)).T"},
        {START: START.replace("0.01", "0.1")},
        {"np.random.default_rng(seed)": "np.random.RandomState(seed)"},
    ),
    Mistake(
        "rate-not-passed",
        "train",
        "Your training matches one that does not pass its rate on to adam_step.",
        {"mW, vW, t, rate)": "mW, vW, t)", "mb, vb, t, rate)": "mb, vb, t)"},
        {"mW, vW, t, rate)": "mW, vW, t)"},
        {"mb, vb, t, rate)": "mb, vb, t)"},
    ),
    Mistake(
        "labels-not-shuffled",
        "train",
        "Your training matches one that shuffles X but not y, so examples get each other's labels.",
        {"y[batch])": "y[start : start + batch_size])"},
    ),
    Mistake(
        "other-training-defaults",
        "train",
        "Your train matches one whose default batch_size or rate is not the handout's.",
        *({"batch_size=128": f"batch_size={size}"} for size in (32, 64, 100, 256)),
        {"rate=0.001, seed": "rate=0.01, seed"},
    ),
    Mistake(
        "bias-not-trained",
        "train",
        "Your training matches one that never updates b.",
        {"b, mb, vb = adam_step": "_, mb, vb = adam_step"},
    ),
    Mistake(
        "plain-gradient-descent",
        "train",
        "Your training matches plain gradient descent. Each batch takes an Adam step.",
        {
            "W, mW, vW = adam_step(W, dW, mW, vW, t, rate)": "W = W - rate * dW",
            "b, mb, vb = adam_step(b, db, mb, vb, t, rate)": "b = b - rate * db",
        },
    ),
    Mistake(
        "loss-recorded-after-step",
        "train",
        "Your losses match each batch's loss after its step. Record it before.",
        {"losses.append(loss)": "losses.append(loss_grad(W, b, X[batch], y[batch])[0])"},
    ),
    Mistake(
        "one-loss-an-epoch",
        "train",
        "Your losses have one entry for each epoch. They need one for each batch.",
        {RECORD: RECORD[4:]},
        {"return W, b, losses": "return W, b, np.reshape(losses, (epochs, -1)).mean(axis=1)"},
    ),
]

MISTAKES = [*SOFTMAX_MISTAKES, *LOSS_MISTAKES, *ADAM_MISTAKES, *TRAINING_MISTAKES]
