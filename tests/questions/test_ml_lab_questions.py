"""The key of each built-in question, worked out again from its wording by the lab's own solution."""

import re

import pytest

from grader.judge.labs import find_lab
from grader.judge.reference import Solution
from grader.questions import Number, draw_paper, parts_of, problems_of_questions

LAB = find_lab("ml_lab")


def numbers(pattern, text):
    plain = text.replace("\\ ", " ")
    return [float(found) for found in re.search(pattern.replace("#", r"(-?\d+(?:\.\d+)?)"), plain).groups()]


def key(question):
    return [part.answer for part in question.parts if isinstance(part, Number)]


def test_the_questions_are_sound_and_worth_100():
    assert problems_of_questions(LAB) == []
    assert sum(part.worth for part in parts_of(draw_paper(LAB, 0)).values()) == 100


@pytest.mark.parametrize("seed", range(10))
def test_the_key_agrees_with_the_solution(seed):
    lab, paper = Solution.of(LAB).module, draw_paper(LAB, seed)
    x, y, rate = numbers(r"x = \(1, #\).*y = #.*rate is #", paper["logistic"].text)
    loss, grad = lab.loss_grad([0, 0], [[1, x]], [y])
    assert key(paper["logistic"]) == pytest.approx([lab.sigmoid(0), loss, *grad, *lab.fit([[1, x]], [y], 1, rate, 0)])

    *x, y = numbers(r"x = \(#, #\).*y = #", paper["network"].text)
    assert key(paper["network"]) == pytest.approx(list(lab.tiny_network([0] * 5, x, y)[1]))

    tp, fp, tn, fn = numbers("# true pos.* # false pos.* # true neg.* # false neg", paper["metrics"].text)
    a, b, c, d = numbers(r"values \$\(#, #\).*\(#, #\)", paper["metrics"].text)
    (output,) = lab.attention([[0, 0]], [[1, 0], [0, 1]], [[a, b], [c, d]])
    figures = [(tp + tn) / (tp + fp + tn + fn), tp / (tp + fp), tp / (tp + fn)]
    assert key(paper["metrics"]) == pytest.approx([*figures, *output])
    assert fp >= tp, "the rubric says that always answering no is as accurate"
