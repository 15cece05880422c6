from ml_inputs import INF, NAN, dataset, examples, extreme_examples, replaced

from grader.lab import Tolerance, assert_gradient, assert_matches, assert_pure, assert_refuses, hint, points

TRAINED = Tolerance(1e-6, 1e-6)


def separable(rng):
    """Always much the same, so that training takes the same course for every seed."""
    return [[1.0, round(x + rng.uniform(-0.1, 0.1), 2)] for x in (1.5, -1.0, 0.5)], [1, 0, 1]


@points(3)
def test_gradient_values(student, rng):
    """The gradient is right without a penalty"""
    cases = [dataset(rng, 1, 1), dataset(rng, 2, 1), dataset(rng, 3, 2), (*dataset(rng, 7, 3), 0.0)]
    # The handout puts no rule on what column 0 holds, or on how many columns follow it.
    cases += [([1, 0], [[2, 1], [-1, 3]], [0, 1]), ([0.5], [[1.0], [1.0]], [1, 1])]
    assert_matches(student.loss_grad, cases, "grad")


@points(3)
def test_intercept_is_not_penalised(student, rng):
    """The L2 penalty covers every weight but the intercept"""
    cases = [(*dataset(rng, 1, 1), 0.5), (*dataset(rng, 2, 2), 0.3), (*dataset(rng, 5, 3), 2)]
    assert_matches(student.loss_grad, cases, "grad")


@points(2)
def test_gradient_is_slope_of_loss(student, rng):
    """The gradient agrees with central differences of your own loss"""
    assert_gradient(student.loss_grad, (*dataset(rng, 3, 2), 0.5))


@points(2)
@hint("The gradient must be analytic: a finite difference loses its digits when the loss is large.")
def test_gradient_extremes(student, rng):
    """The gradient is exact at very large logits"""
    assert_matches(student.loss_grad, extreme_examples(rng), "grad")


@points(1)
def test_loss_grad_is_pure(student, rng):
    """loss_grad leaves its arguments alone, and remembers nothing"""
    assert_pure(student.loss_grad, [(*dataset(rng, 2, 1), 0.5), dataset(rng, 2, 1)])


@points(3)
def test_fit_steps(student, rng):
    """fit takes exactly the steps that it is asked for, from zeros"""
    cases = [
        (*examples(rng, 1, 1), 1, 0.1, 0.0),
        (*examples(rng, 3, 1), 1, 0.5, 0.3),
        (*examples(rng, 3, 1), 2, 0.5, 0.3),
        (*examples(rng, 5, 2), 7, 0.3, 0),
        # Slow progress must not be taken for convergence, nor a steep or rising loss for a reason to hold back.
        ([[1.0, 1.5], [1.0, -1.0], [1.0, 0.5]], [1, 0, 1], 30, 1e-6, 0.01),
        ([[1.0, 1e-6], [1.0, -1e-6]], [1, 0], 30, 4.0, 0.0),
        ([[1.0, 400.0], [1.0, -250.0]], [1, 0], 2, 1e-5, 0.0),
        ([[1.0, 4.0], [1.0, 3.0], [1.0, 2.5]], [1, 0, 1], 3, 2.0, 0.1),
    ]
    assert_matches(student.fit, cases, tolerance=TRAINED)


@points(3)
def test_fit_defaults(student, rng):
    """fit trains with the handout's defaults"""
    data = separable(rng)
    assert_matches(student.fit, [(*data, 3, 0.5), (*data, 3), data], tolerance=TRAINED)


@points(2)
def test_fit_refuses(student, rng):
    """fit refuses bad settings and bad data"""
    rows, labels = examples(rng, 2, 1)
    cases = {
        "zero epochs": (rows, labels, 0),
        "a negative number of epochs": (rows, labels, -3),
        "a fractional number of epochs": (rows, labels, 2.5),
        "a rate of zero": (rows, labels, 1, 0),
        "a negative rate": (rows, labels, 1, -0.1),
        "a rate of nan": (rows, labels, 1, NAN),
        "an infinite rate": (rows, labels, 1, INF),
        "no rows": ([], [], 1),
        "a negative l2": (rows, labels, 1, 0.1, -0.1),
        "fewer labels than rows": (rows, labels[:1], 1),
        "a label of 2": (rows, [1, 2], 1),
        "ragged rows": ([rows[0], [1.0]], labels, 1),
        "a feature of nan": (replaced(rows, (1, 1), NAN), labels, 1),
    }
    assert_refuses(student.fit, ValueError, cases, accepts=(rows, labels, 1))


@points(1)
def test_fit_is_pure(student, rng):
    """fit leaves its arguments alone, and remembers nothing"""
    assert_pure(student.fit, [(*separable(rng), 2), (*separable(rng), 3)], TRAINED)
