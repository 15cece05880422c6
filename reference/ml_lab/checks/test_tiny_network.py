import math

from ml_inputs import INF, NAN, large, replaced, vector

from grader.lab import assert_gradient, assert_matches, assert_pure, assert_refuses, hint, points


def example(rng, label, sign=1):
    """The hidden unit is neither linear nor saturated, and it and the logit have the given sign."""
    w0, w1, v = vector(rng, 3, 0.3, 0.9)
    x = vector(rng, 2)
    hidden, logit = sign * rng.uniform(0.4, 1.2), sign * rng.uniform(1.0, 1.6)
    b, c = hidden - w0 * x[0] - w1 * x[1], logit - v * math.tanh(hidden)
    return [w0, w1, round(b, 2) or 0.1, v, round(c, 2)], x, label


def examples(rng):
    return [example(rng, 1), example(rng, 0, -1), example(rng, 0), example(rng, 1, -1), ([1, -1, 0, 2, -1], [2, 1], 1)]


@points(3)
def test_loss(student, rng):
    """The loss of the network is right"""
    assert_matches(student.tiny_network, examples(rng), "loss")


@points(5)
def test_derivatives(student, rng):
    """The five derivatives are right, in the order of params"""
    assert_matches(student.tiny_network, examples(rng), "grad")


@points(2)
def test_gradient_is_slope_of_loss(student, rng):
    """The derivatives agree with central differences of your own loss"""
    assert_gradient(student.tiny_network, example(rng, 1))


@points(2)
def test_blocked_path(student, rng):
    """With v = 0 no gradient reaches the hidden layer"""
    params, x, _ = example(rng, 1)
    cases = [([0, 0, 0, 0, 0], x, 1), ([0.0] * 5, x, 0), (replaced(params, 3, 0.0), x, 1)]
    assert_matches(student.tiny_network, cases)


@points(4)
@hint("Work from the logit, not from a probability, and take the derivative of tanh from h itself.")
def test_saturation(student, rng):
    """Loss and derivatives stay exact when tanh or the sigmoid saturates"""
    params, x, _ = example(rng, 1)
    sizes = (large(rng, 60), large(rng, 1000), large(rng, 1e6))
    cases = [(replaced(params, 4, sign * size), x, label) for size in sizes for sign in (1, -1) for label in (0, 1)]
    cases += [(replaced(params, 4, 16.8), x, 1), (replaced(params, 4, -16.8), x, 0)]
    cases += [(replaced(params, 2, sign * size), x, 1) for size in sizes[:2] for sign in (1, -1)]
    assert_matches(student.tiny_network, cases)


@points(3)
def test_refuses(student, rng):
    """tiny_network refuses bad input"""
    params, x, y = valid = example(rng, 1)
    cases = {
        "four parameters": (params[:4], x, y),
        "six parameters": ([*params, 0.5], x, y),
        "one feature": (params, x[:1], y),
        "three features": (params, [*x, 0.5], y),
        "a label of 2": (params, x, 2),
        "a label of -1": (params, x, -1),
        "a label of 0.5": (params, x, 0.5),
        "a parameter of nan": (replaced(params, 4, NAN), x, y),
        "an infinite parameter": (replaced(params, 0, INF), x, y),
        "a feature of nan": (params, replaced(x, 0, NAN), y),
        "an infinite feature": (params, replaced(x, 1, -INF), y),
    }
    assert_refuses(student.tiny_network, ValueError, cases, accepts=valid)


@points(1)
def test_is_pure(student, rng):
    """tiny_network leaves its arguments alone, and remembers nothing"""
    assert_pure(student.tiny_network, [example(rng, 1), example(rng, 0, -1)])
