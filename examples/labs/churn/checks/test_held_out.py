from churn_inputs import customers

from grader.lab import Tolerance, assert_pure, fail, numbers, points, run_both

# The solver stops near the optimum, and exactly where depends on whether the features are sparse.
SOLVED = Tolerance(1e-4, 0)


@points(20)
def test_predictions(student, rng):
    """Each held-out customer gets a probability of leaving"""
    cases = [(customers(rng, count), customers(rng, 3, first_number=500)) for count in (4, 40)]
    assert_pure(student.predict_held_out, cases, SOLVED)


@points(20)
def test_no_leak(student, rng):
    """Changing some held-out rows does not move the others' predictions"""
    train, held_out = customers(rng, 8), customers(rng, 6, first_number=500)
    changed = held_out.copy()
    changed.iloc[3:, :2] += 1000
    changed["left"] = 1 - changed["left"]
    before, after = run_both(student.predict_held_out, [(train, held_out), (train, changed)])
    was, now = numbers(before), numbers(after)
    moved = abs(was - now)[:3]
    if moved.max() > 1e-9:
        row = moved.argmax()
        fail(
            "Your predictions depend on the held-out labels, or on other held-out rows. Learn from train alone.",
            "We added 1000 to age and spend in the last three held-out rows, and flipped every held-out label.",
            f"The prediction for customer {held_out.index[row]} moved from {was[row]:.6g} to {now[row]:.6g}.",
            function="predict_held_out",
            id="held-out-rows-leak",
            kind="leak",
        )
    if not abs(was - now)[3:].max() > 1e-9:
        fail("Your predictions ignore a customer's own age and spend.", function="predict_held_out")
