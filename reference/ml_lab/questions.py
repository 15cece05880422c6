"""The written questions of ml_lab. Each student gets other numbers."""

import math

from grader.questions import Explanation, Number, Question


def feature(rng):
    """Never 0 or 1 in size, which would hide a forgotten factor."""
    return rng.choice([-1, 1]) * rng.randint(12, 48) / 10


def logistic(rng):
    x, y, rate = feature(rng), rng.randint(0, 1), rng.choice([0.1, 0.2, 0.3, 0.4, 0.6, 0.8])
    residual = 0.5 - y
    return Question(
        "One step of logistic regression",
        rf"A logistic model has the weights $w = (0, 0)$ and no penalty. It sees one example, $x = (1,\ {x})$, with "
        f"the label $y = {y}$. The learning rate is {rate}, and logarithms are natural.",
        [
            Number("probability", "The probability of class 1", 0.5, points=4),
            Number("loss", "The loss", math.log(2), points=5),
            Number("grad_0", r"$\partial \ell / \partial w_0$", residual, points=4),
            Number("grad_1", r"$\partial \ell / \partial w_1$", residual * x, points=4),
            Number("weight_0", "$w_0$ after one step", -rate * residual, points=4),
            Number("weight_1", "$w_1$ after one step", -rate * residual * x, points=4),
        ],
    )


def network(rng):
    x0, x1, y = feature(rng), feature(rng), rng.randint(0, 1)
    blocked = {"w0": "w_0", "w1": "w_1", "b": "b", "v": "v"}
    return Question(
        "The tiny network at zero",
        r"The lab's network has $h = \tanh(w_0 x_0 + w_1 x_1 + b)$, the logit $z = v h + c$ and the loss "
        rf"$\ell(z, y)$. All five parameters are 0. The example is $x = ({x0},\ {x1})$, with the label $y = {y}$.",
        [
            *(Number(id, rf"$\partial \ell / \partial {name}$", 0, points=3) for id, name in blocked.items()),
            Number("c", r"$\partial \ell / \partial c$", 0.5 - y, points=3),
            Explanation(
                "why",
                "Why does starting from zeros keep the hidden layer from learning?",
                {
                    "The derivatives of w0, w1 and b all have the factor v, which is 0": 4,
                    "The derivative of v has the factor h = tanh(0) = 0": 3,
                    "So only c ever moves, and later steps are blocked too; a random start avoids it": 3,
                },
            ),
        ],
    )


def leakage(rng):
    examples, models, accuracy = 100 * rng.randint(4, 20), rng.randint(12, 60), rng.randint(88, 97)
    return Question(
        "A study that leaks",
        f"A study standardises all of its {examples} examples, and then splits them into a training set and a test "
        f"set. It trains {models} models with different settings, keeps the one with the best test accuracy, and "
        f"reports that accuracy, {accuracy}%, as what to expect on new data.",
        [
            Explanation(
                "leaks",
                "Name both leaks, and say what each does to the reported accuracy.",
                {
                    "The mean and the deviation are computed with the test examples, which so shape the training": 5,
                    "The test set chooses the model, so it is no longer held out": 5,
                    "The reported accuracy tends to be too high": 3,
                },
            ),
            Explanation(
                "repair",
                "Repair the study.",
                {
                    "Split first, and standardise every split with the training set's statistics": 4,
                    "Choose the model on a validation set, or by cross-validation": 4,
                    "Score the chosen model once, on test data that has played no part so far": 4,
                },
            ),
        ],
    )


def metrics(rng):
    # In these ranges the three figures are always far apart.
    tp, fp, fn, tn = rng.randint(7, 12), rng.randint(12, 18), rng.randint(2, 3), rng.randint(140, 180)
    a, b, c, d = rng.sample(range(1, 20), 4)
    return Question(
        "What the numbers do not show",
        f"A classifier has {tp} true positives, {fp} false positives, {tn} true negatives and {fn} false negatives."
        f"\n\nAn attention layer has the query $(0, 0)$, the keys $(1, 0)$ and $(0, 1)$, and the values "
        rf"$({a},\ {b})$ and $({c},\ {d})$.",
        [
            Number("accuracy", "Accuracy", (tp + tn) / (tp + fp + tn + fn), points=3),
            Number("precision", "Precision", tp / (tp + fp), points=3),
            Number("recall", "Recall", tp / (tp + fn), points=3),
            Number("attention_0", "Attention's first output", (a + c) / 2, points=3),
            Number("attention_1", "Attention's second output", (b + d) / 2, points=3),
            Explanation(
                "why",
                "Why does neither the accuracy nor a correct attention output show that a model is useful?",
                {
                    "Positives are rare, so always saying no is as accurate; the cost of each error matters": 5,
                    "A zero query only averages the values: right arithmetic shows nothing learned or held out": 5,
                },
            ),
        ],
    )


QUESTIONS = [logistic, network, leakage, metrics]
