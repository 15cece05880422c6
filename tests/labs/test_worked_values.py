"""The references give the figures that the handouts print."""

import math
import runpy

import numpy as np
import pytest

from grader.judge.intake import Source
from grader.judge.labs import builtin_labs


@pytest.fixture(scope="module")
def solutions():
    return {id: runpy.run_path(str(lab.path / "solution.py")) for id, lab in builtin_labs().items()}


def test_ml_lab(solutions):
    ml = solutions["ml_lab"]
    assert ml["loss_grad"]([0, 0], [[1, 2]], [1]) == (pytest.approx(math.log(2)), [-0.5, -1])
    assert ml["fit"]([[1, 2]], [1], 1, 0.1) == pytest.approx([0.05, 0.1])
    assert ml["tiny_network"]([0] * 5, [2, -1], 1)[1] == [0, 0, 0, 0, -0.5]
    assert ml["attention"]([[0, 0]], [[1, 0], [0, 1]], [[2, 4], [6, 8]]) == [[4, 6]]
    assert ml["experiment"]() == {
        "weights": pytest.approx([0.0244245757, 2.6743374769, 1.3021249634], abs=1e-10),
        "validation_loss": pytest.approx(0.1858900076, abs=1e-10),
        "test_accuracy": 32 / 36,
        "test_count": 36,
        "split_sizes": [108, 36, 36],
        "seed": 20260905,
    }


def test_softmax_lab(solutions):
    softmax = solutions["softmax_lab"]
    W, x = np.array([[0.3, -0.1, 0.4], [-0.2, 0.5, 0.1]]), np.array([[0.8, 0.2, 0.5]])
    assert softmax["predict"](W, np.zeros(2), x).tolist() == [0]
    for p, cost in ((0.95, 0.05), (0.10, 2.30), (0.01, 4.61)):
        loss = softmax["loss_grad"](np.zeros((2, 3)), np.log([p, 1 - p]), x, np.array([0]))[0]
        assert round(loss, 2) == cost
    assert len(softmax["train"](np.zeros((60_000, 1)), np.zeros(60_000, int), 2)[2]) == 469


@pytest.mark.parametrize("lab", builtin_labs().values(), ids=builtin_labs())
def test_the_solution_scores_100_and_the_starter_0(slot, lab):
    solved, started = (slot.grade(lab, Source(text), 7) for text in (lab.solution, lab.starter))
    assert (solved.score, solved.diagnoses, started.score) == (100, [], 0)
    assert [section.max_score for section in solved.sections] == [20] * 5
