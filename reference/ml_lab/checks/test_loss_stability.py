from ml_inputs import INF, NAN, dataset, extreme_examples, large, replaced, vector

from grader.lab import Tolerance, assert_matches, assert_pure, assert_refuses, hint, points

RELATIVE = Tolerance(absolute=0, relative=1e-9)


@points(2)
def test_sigmoid_values(student, rng):
    """sigmoid is right for ordinary z"""
    z = abs(vector(rng, 1)[0])
    assert_pure(student.sigmoid, [(z,), (-z,), (0,), (3,), (-2 - z,)])


@points(3)
@hint("Arrange the formula so that exp never gets a large positive number.")
def test_sigmoid_extremes(student, rng):
    """sigmoid neither overflows nor loses its tail"""
    tail = [(-large(rng, size),) for size in (30, 50, 300, 700)]
    assert_matches(student.sigmoid, [*tail, (-700.0,)], tolerance=RELATIVE)
    assert_matches(student.sigmoid, [(sign * large(rng, size),) for size in (1000, 1e6) for sign in (1, -1)])


@points(3)
def test_loss_values(student, rng):
    """The loss is the mean logistic loss"""
    cases = [dataset(rng, 1, 1), dataset(rng, 2, 1), (*dataset(rng, 3, 2), 0.0), dataset(rng, 7, 3)]
    assert_matches(student.loss_grad, [*cases, ([1, 0], [[1, 2], [1, -3]], [0, 0], 0)], "loss")


@points(2)
def test_loss_penalty(student, rng):
    """The loss includes the L2 penalty"""
    cases = [(*dataset(rng, 1, 1), 0.5), (*dataset(rng, 2, 2), 0.3), (*dataset(rng, 5, 3), 2)]
    assert_matches(student.loss_grad, cases, "loss")


@points(4)
@hint("Work from the logit, not from a probability: that has rounded to 0 or 1 long before z reaches 1e6.")
def test_loss_extremes(student, rng):
    """The loss is exact at very large logits"""
    assert_matches(student.loss_grad, extreme_examples(rng), "loss")


@points(2)
def test_refuses_shapes(student, rng):
    """loss_grad refuses inputs whose sizes do not fit"""
    weights, rows, labels = valid = dataset(rng, 2, 1)
    cases = {
        "no rows": (weights, [], []),
        "no weights": ([], [[]], [1]),
        "fewer labels than rows": (weights, rows, labels[:1]),
        "more labels than rows": (weights, rows[:1], labels),
        "rows longer than the weights": (weights[:1], rows, labels),
        "rows shorter than the weights": (weights, [[1.0], [1.0]], labels),
        "a later row that is too long": (weights, [rows[0], [*rows[1], 0.5]], labels),
        "a later row that is too short": (weights, [rows[0], [1.0]], labels),
    }
    assert_refuses(student.loss_grad, ValueError, cases, accepts=valid)


@points(3)
def test_refuses_values(student, rng):
    """loss_grad refuses bad labels, a bad l2 and non-finite numbers"""
    weights, rows, labels = valid = dataset(rng, 2, 1)
    cases = {
        "a label of 2": (weights, rows, [1, 2]),
        "a label of -1": (weights, rows, [-1, 1]),
        "a label of 0.5": (weights, rows, [0, 0.5]),
        "a negative l2": (*valid, -0.1),
        "an l2 of nan": (*valid, NAN),
        "an infinite l2": (*valid, INF),
        "a weight of nan": (replaced(weights, 0, NAN), rows, labels),
        "an infinite weight": (replaced(weights, 1, INF), rows, labels),
        "a feature of nan": (weights, replaced(rows, (0, 1), NAN), labels),
        "an infinite feature": (weights, replaced(rows, (1, 1), -INF), labels),
    }
    assert_refuses(student.loss_grad, ValueError, cases, accepts=valid)


@points(1)
def test_refuses_overflow(student, rng):
    """loss_grad refuses a logit that overflows"""
    weights, rows, labels = valid = dataset(rng, 2, 1)
    cases = {
        "a logit that overflows": ([weights[0], 1e200], [[1.0, 1e200]], [1]),
        "a later logit that overflows below zero": ([weights[0], 1e200], [rows[0], [1.0, -1e200]], labels),
    }
    assert_refuses(student.loss_grad, ArithmeticError, cases, accepts=valid)
