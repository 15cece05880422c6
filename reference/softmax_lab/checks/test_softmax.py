import numpy as np
from softmax_inputs import batch, pixels, signed

from grader.lab import assert_matches, assert_pure, hint, points


@points(4)
def test_vector(student, rng):
    """softmax is right for a vector"""
    assert_matches(student.softmax, [(signed(rng, 2),), (signed(rng, 1),), (signed(rng, 5),), (np.array([1, 2, 4]),)])


@points(4)
def test_matrix(student, rng):
    """softmax works along each row of a matrix"""
    assert_matches(student.softmax, [(signed(rng, *shape),) for shape in ((2, 2), (1, 3), (3, 1), (2, 3), (4, 3))])


@points(5)
@hint("Adding one number to all of a row's scores does not change their softmax.")
def test_stability(student, rng):
    """softmax is stable for large scores"""
    size, gaps = float(rng.integers(1500, 2000)), signed(rng, 2)
    rows = [size + gaps, gaps - size, np.array([-size, size]), np.array([9e5, -9e5])]
    assert_matches(student.softmax, [(np.round(scores, 2),) for scores in ([rows[0]], [rows[1]], [rows[2]], rows)])


@points(1)
def test_softmax_is_pure(student, rng):
    """softmax leaves its argument alone, and remembers nothing"""
    assert_pure(student.softmax, [(signed(rng, 2, 3),), (signed(rng, 2, 3),)])


@points(5)
def test_predict(student, rng):
    """predict picks the class with the highest score"""
    order = rng.permutation(3)
    spread = 2 * np.eye(3)[order] + pixels(rng, 3, 3) / 10
    cases = [
        (np.round(spread, 3), np.zeros(3), np.eye(3)[[2, 0, 1, 0]]),
        # Here the bias decides, and then every score is negative.
        (np.array([[0.5], [-0.5]]), np.array([0.0, 2.0]), pixels(rng, 1, 1)),
        (np.array([[-3.0], [-1.0], [-2.0]]), np.array([-0.1, 0.0, -0.2]), pixels(rng, 2, 1)),
        (rng.normal(size=(4, 5)), rng.normal(size=4), rng.normal(size=(30, 5))),
    ]
    assert_matches(student.predict, cases)


@points(1)
def test_predict_is_pure(student, rng):
    """predict leaves its arguments alone, and remembers nothing"""
    cases = [(W, b, X + rng.random(X.shape)) for W, b, X, _ in (batch(rng, 3, 2, 4), batch(rng, 3, 2, 4))]
    assert_pure(student.predict, [*cases, (np.array([[0.5], [-0.5]]), np.array([0.0, 2.0]), pixels(rng, 2, 1))])
