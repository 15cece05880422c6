import numpy as np
from softmax_inputs import pixels, signed

from grader.lab import assert_matches, assert_pure, points


def state(rng, *shape):
    """theta, grad, m and v in the middle of training."""
    return signed(rng, *shape), signed(rng, *shape), signed(rng, *shape), pixels(rng, *shape)


@points(4)
def test_first_step(student, rng):
    """The first step, from zero moments, is right"""
    cases = [
        (signed(rng, *shape), signed(rng, *shape), np.zeros(shape), np.zeros(shape), 1) for shape in ((2,), (2, 3))
    ]
    assert_matches(student.adam_step, cases)


@points(6)
def test_later_steps(student, rng):
    """Later steps carry the moments, and correct them for t"""
    assert_matches(student.adam_step, [(*state(rng, 2), 2), (*state(rng, 3), 10), (*state(rng, 2, 3), 500)])


@points(4)
def test_settings(student, rng):
    """rate, beta1, beta2 and eps are used as given"""
    settings = [(0.0005,), (0.0005, 0.5), (0.0005, 0.5, 0.8), (0.1, 0.5, 0.8, 0.3)]
    assert_matches(student.adam_step, [(*state(rng, 2), 3, *chosen) for chosen in settings])


@points(4)
def test_tiny_gradients(student, rng):
    """eps guards the division as the handout says"""
    tiny = np.array([round(rng.uniform(1, 3), 2) * 1e-8, 0.0, -1e-5])
    assert_matches(student.adam_step, [(signed(rng, 3), tiny, np.zeros(3), np.zeros(3), t, 0.1) for t in (1, 4)])


@points(2)
def test_is_pure(student, rng):
    """adam_step leaves its arguments alone, and remembers nothing"""
    assert_pure(student.adam_step, [(*state(rng, 2), 2), (*state(rng, 2), 5)])
