from ml_inputs import INF, NAN, large, matrix, replaced, vector

from grader.lab import assert_matches, assert_pure, assert_refuses, hint, points


def inputs(rng, queries, keys, d, d_v):
    return matrix(rng, queries, d), matrix(rng, keys, d), matrix(rng, keys, d_v)


@points(4)
def test_values(student, rng):
    """Each query gets a weighted mean of the values"""
    cases = [inputs(rng, 2, 2, 1, 1), inputs(rng, 2, 2, 2, 2), inputs(rng, 3, 3, 3, 3)]
    assert_matches(student.attention, [*cases, ([[0, 0], [1, 2]], [[1, 0], [0, 1]], [[2, 4], [6, 8]])])


@points(4)
def test_shapes(student, rng):
    """The result is n_q by d_v, whichever sizes differ or are 1"""
    sizes = [(1, 1, 1, 1), (1, 2, 1, 2), (2, 1, 2, 1), (1, 3, 2, 1), (3, 2, 1, 4), (2, 3, 4, 5), (5, 4, 3, 2)]
    assert_matches(student.attention, [inputs(rng, *size) for size in sizes])


@points(3)
def test_scaling(student, rng):
    """Scores are divided by the square root of d"""
    assert_matches(student.attention, [inputs(rng, 1, 2, 3, 1), inputs(rng, 2, 3, 4, 2), inputs(rng, 2, 3, 5, 5)])


@points(4)
@hint("Adding one number to all of a query's scores does not change their softmax.")
def test_stability(student, rng):
    """The softmax is stable for large scores"""
    size, gap = large(rng, 2000), abs(vector(rng, 1)[0])
    keys, values = [[size], [size + gap]], matrix(rng, 2, 1)
    cases = [
        ([[1.0]], keys, values),
        ([[-1.0]], keys, values),
        ([[1.0], [-1.0]], keys, values),
        ([[1.0]], [[-size], [size]], values),
        ([[large(rng, 1000)]], [[900.0], [-900.0]], values),
    ]
    assert_matches(student.attention, cases)


@points(3)
def test_refuses(student, rng):
    """attention refuses matrices that are empty, ragged, mismatched or not finite"""
    q, k, v = valid = inputs(rng, 2, 2, 2, 2)
    cases = {
        "an empty Q": ([], k, v),
        "an empty K and V": (q, [], []),
        "empty rows in Q and K": ([[]], [[], []], v),
        "empty rows in V": (q, k, [[], []]),
        "fewer values than keys": (q, k, v[:1]),
        "more values than keys": (q, k[:1], v),
        "a Q narrower than K": ([q[0][:1]], k, v),
        "a Q wider than K": ([[*q[0], 0.5]], k, v),
        "a ragged Q": ([q[0], q[1][:1]], k, v),
        "a ragged K": (q, [k[0], [*k[1], 0.5]], v),
        "a ragged V": (q, k, [v[0], [*v[1], 0.5]]),
        "nan in Q": (replaced(q, (1, 0), NAN), k, v),
        "inf in K": (q, replaced(k, (1, 1), INF), v),
        "nan in V": (q, k, replaced(v, (0, 1), NAN)),
        "inf in V": (q, k, replaced(v, (1, 0), -INF)),
    }
    assert_refuses(student.attention, ValueError, cases, accepts=valid)


@points(1)
def test_refuses_overflow(student, rng):
    """attention refuses a score that overflows"""
    _, _, v = valid = inputs(rng, 2, 2, 2, 2)
    cases = {
        "a score that overflows": ([[1e200]], [[1e200], [1.0]], v),
        "a score that overflows below zero": ([[1e200]], [[1.0], [-1e200]], v),
    }
    assert_refuses(student.attention, ArithmeticError, cases, accepts=valid)


@points(1)
def test_is_pure(student, rng):
    """attention leaves its arguments alone, and remembers nothing"""
    assert_pure(student.attention, [inputs(rng, 2, 2, 2, 2), inputs(rng, 2, 2, 2, 2)])
