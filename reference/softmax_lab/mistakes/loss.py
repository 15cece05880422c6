"""The usual mistakes in loss_grad, each as an edit of solution.py."""

from grader.lab import Mistake

COSTS = "np.log(np.exp(_shifted(scores)).sum(axis=1)) - _shifted(scores)[correct]"
LOSS, DW, DB = "costs.mean()", "residuals.T @ X / len(y)", "residuals.mean(axis=0)"
SMALL_NUMBERS = ["1e-12", "1e-15", "1e-10", "1e-9", "1e-8", "1e-7", "1e-300"]

MISTAKES = [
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
