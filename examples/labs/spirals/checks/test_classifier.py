import numpy as np

from grader.lab import assert_matches, credit, points, ranked, score_held_out

# Whoever knows this can work out the labels. For a real course, choose another long number and keep it secret.
SECRET_SEED = 81730492658107349265


def spirals(rng, count):
    labels, turns = rng.integers(2, size=count), rng.uniform(0.25, 2, count)
    angles = 2 * np.pi * turns + np.pi * labels
    return turns[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.13, (count, 2)), labels


@points(20)
def test_clusters(student, rng):
    """Two clusters that lie far apart are told apart"""
    labels = np.arange(44) % 2
    cloud = 10.0 * labels[:, None] + rng.uniform(-1, 1, (44, 2))
    assert_matches(student.fit_predict, [(cloud[:40], labels[:40], cloud[40:])])


@points(80)
@ranked("accuracy")
def test_spirals(student):
    """Held-out accuracy on the spirals is at least 0.85"""
    cloud, labels = spirals(np.random.default_rng(SECRET_SEED), 2600)
    predictions = student.fit_predict(cloud[:600], labels[:600], cloud[600:])
    accuracy = score_held_out("accuracy", predictions, labels[600:], lambda truth, given: np.mean(truth == given))
    credit(np.clip((accuracy - 0.5) / 0.35, 0, 1))
