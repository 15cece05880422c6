"""What authors meet when they give shares and fill a leaderboard."""

import contextlib
import json

import pytest

from grader import bundled
from grader.judge.authoring.verify import verify_lab
from grader.judge.labs import Lab
from tests.support.judging import check, make_lab, source

pytestmark = pytest.mark.slow

HEADER = """
    import functools
    import numpy as np
    from gradescope_utils.autograder_utils.decorators import leaderboard, partial_credit
    from grader.lab import credit, metric, public, ranked, score_held_out
"""


def verdicts_of(lab):
    _, verdicts = verify_lab(lab, "local", 2, lambda _: contextlib.nullcontext(lambda: None))
    return {verdict.claim: verdict.problems for verdict in verdicts}


def test_verify_refuses_a_leaderboard_that_would_be_unfair_or_empty(tmp_path):
    checks = """
    @ranked("beatable")
    def test_sound(student):
        credit(student.one() * 0.8), metric("beatable", 1), metric("beatable", 2, private=True)
    @ranked("drawn")
    def test_global_draws(student):
        metric("drawn", student.one() * np.random.random()), metric("drawn", 1, private=True)
    @public
    @ranked("own", private=False)
    def test_rng(student, rng): metric("own", student.one())
    @ranked("half")
    def test_no_private(student): metric("half", student.one())
    @leaderboard("stars")
    def test_text(student, set_leaderboard_value=None): set_leaderboard_value("*" * student.one())
    def test_same_name(student): metric("half", student.one())
    def wrapped(test): return functools.wraps(test)(lambda student: test(student))
    @wrapped
    @partial_credit(2)
    def test_lost(student, set_score=None): set_score(student.one())
    """
    verdicts = verdicts_of(make_lab(tmp_path, HEADER + checks, "def one(): return 1"))
    problems = [problem for listed in verdicts.values() for problem in listed]
    words = ["another drawn", "rng gives", "Remove @public", "no private value", "Text cannot", "2 checks", "is lost"]
    assert [sum(word in problem for problem in problems) for word in words] == [1] * len(problems), problems
    assert "solution.py gets full marks, but 80.0% of work.sound, on 2 seeds" in verdicts


def test_only_a_ranked_check_may_give_the_solution_less_than_all(tmp_path, run):
    checks = """
    def test_part(student): credit(student.one() / 4), metric("loss", 0.5), metric("loss", 0.75, private=True)
    """
    lab = make_lab(tmp_path / "lab", HEADER + checks, "def one(): return 1")
    (problem,) = verdicts_of(lab)["solution.py gets full marks, on 2 seeds"]
    assert "25% of the check's points" in problem
    assert "plain pytest" not in problem

    status, output = run("pytest", lab.path)
    assert status == 1
    assert "work.part: 25.0% of its points\nwork.part: loss = 0.5\nwork.part: private loss = 0.75" in output

    _, output = run("grader", "grade", lab.path / "solution.py", "--lab", lab.path, "--format", "json")
    assert (json.loads(output)["metrics"], json.loads(output)["private_metrics"]) == ({"loss": 0.5}, {})


def test_the_example_is_sound_and_the_same_for_every_file(slot):
    lab = Lab.load(bundled.LEADERBOARD_LAB)
    assert not any(verdicts_of(lab).values())
    first, second = (slot.grade(lab, source(lab.solution.replace("= 9", "= 1")), seed) for seed in (1, 2))
    assert (first.metrics, first.private_metrics) == (second.metrics, second.private_metrics)
    assert first.metrics != first.private_metrics


def test_predictions_are_plain_data_before_they_meet_a_label(slot, tmp_path):
    checks = """
    @ranked("accuracy")
    def test_numbers(student):
        credit(score_held_out("accuracy", student.numbers(), [0, 1, 1, 0], lambda y, p: np.mean(y == p)))
    @ranked("names")
    def test_names(student):
        credit(score_held_out("names", student.names(), ["cat", "dog"], lambda y, p: np.mean(y == p)))
    """
    solution = "def numbers(): return [0, 1, 1, 0]\ndef names(): return ['cat', 'dog']"
    lab = make_lab(tmp_path, HEADER + checks, solution, "public = true")
    assert slot.grade(lab, source(solution), 1).metrics == {"accuracy": 1, "names": 1}
    for numbers, names in [("[Same()] * 4", "[Same()] * 2"), ("[[0], [1], [1], [0]]", "['cat']")]:
        text = f"class Same:\n    def __eq__(self, other): return True\ndef numbers(): return {numbers}\n"
        report = slot.grade(lab, source(f"{text}def names(): return {names}"), 1)
        assert (report.score, report.metrics, report.fault) == (0, {}, None)
        assert "secret" in check(report, "numbers").feedback


def test_verify_refuses_our_own_names_in_inside_tests(tmp_path):
    checks = """
    import work
    from grader.lab import credit, metric, ranked
    def test_share(): credit(work.one())
    @ranked("accuracy")
    def test_ranked(): metric("accuracy", work.one())
    """
    verdicts = verdicts_of(make_lab(tmp_path, checks, "def one(): return 1", "inside = true"))
    problems = "\n".join(problem for listed in verdicts.values() for problem in listed)
    for said in ("credit works only in a check that", "metric works only", "labels must stay outside"):
        assert said in problems
