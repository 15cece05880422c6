from softmax_inputs import batch, confident

from grader.lab import assert_agree, assert_gradient, assert_matches, assert_pure, hint, points, run_both


def batches(rng):
    W, b, X, y = batch(rng, 2, 1, 3)
    lacking_last_class = W, b, X, 0 * y
    return [batch(rng, 1, 1, 2), lacking_last_class, batch(rng, 2, 1, 3), batch(rng, 3, 3, 3), batch(rng, 7, 3, 4)]


@points(6)
def test_weights(student, rng):
    """dW is right, in the shape of W"""
    assert_matches(student.loss_grad, batches(rng), "dW")


@points(5)
def test_bias(student, rng):
    """db is right, in the shape of b"""
    assert_matches(student.loss_grad, batches(rng), "db")


@points(4)
def test_gradients_are_slopes_of_loss(student, rng):
    """The gradients agree with central differences of your own loss"""
    case = batch(rng, 3, 2, 2)
    assert_gradient(student.loss_grad, case, part="dW", argument=0)
    assert_gradient(student.loss_grad, case, part="db", argument=1)


@points(3)
@hint("The gradients must be analytic, and built on a softmax that is stable.")
def test_extremes(student, rng):
    """The gradients are exact for very large scores"""
    calls = run_both(student.loss_grad, confident(rng))
    assert_agree(calls, "dW")
    assert_agree(calls, "db")


@points(2)
def test_is_pure(student, rng):
    """loss_grad leaves its arguments alone, and remembers nothing"""
    assert_pure(student.loss_grad, [batch(rng, 3, 2, 3), batch(rng, 3, 2, 3)])
