"""Each test of a generated suite gets plain pytest's verdict, or `grader lab verify` refuses the lab and says why.

For a wide run, name more seeds: SUITE_SEEDS=200 scripts/test tests/suites/test_differential.py
"""

import contextlib
import importlib
import json
import multiprocessing
import os
import random
import sys

import pytest

from grader.judge.authoring.verify import verify_lab
from grader.judge.checks.check_specs import by_id
from grader.judge.intake import Source
from grader.judge.labs import Lab
from tests.suites import generated

pytestmark = pytest.mark.slow


FAULTY_FILES = 4
SEEDS = [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, int(os.environ.get("SUITE_SEEDS", "8"))))]


class Verdicts:
    """A pytest plugin. A test passes if nothing of it failed or was skipped."""

    def __init__(self, only):
        self.only, self.ids, self.passed = only, {}, {}

    @staticmethod
    @pytest.fixture(scope="session")
    def student():
        return importlib.import_module("hw")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        self.ids = {item.nodeid: id for id, item in by_id(items).items()}
        items[:] = [item for item in items if self.only is None or self.ids[item.nodeid] in self.only]

    def pytest_runtest_logreport(self, report):
        id = self.ids[report.nodeid]
        self.passed[id] = self.passed.get(id, True) and report.passed and not hasattr(report, "wasxfail")


def run_pytest(folder, only):
    os.chdir(folder)
    sys.dont_write_bytecode = True
    verdicts = Verdicts(only)
    pytest.main(["--disable-plugin-autoload", "--tb=no", "-qq", "-pno:cacheprovider"], plugins=[verdicts])
    (folder / "verdicts.json").write_text(json.dumps(verdicts.passed))


def write(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def under_plain_pytest(folder, only=None):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=run_pytest, args=[folder, only])
    process.start()
    process.join()
    return json.loads((folder / "verdicts.json").read_text())


@pytest.mark.parametrize("seed", SEEDS)
def test_same_verdicts_or_a_refusal(slot, tmp_path, seed):
    rng = random.Random(seed)
    suite = generated.suite(rng)
    settings = f'id = "hw"\nsolution = "hw.py"\npublic = {rng.choice(["true", "false"])}'
    lab = Lab.load(write(tmp_path / "lab", suite | {"hw.py": generated.SOLUTION, "lab.toml": settings}))
    graded = {check.id for check in slot.warm(lab).checks()}
    # Only a test that the solution does not pass may be left out. It is then not run at all.
    whole = under_plain_pytest(write(tmp_path / "whole", suite | {"hw.py": generated.SOLUTION}))
    differences = [(0, id) for id, passed in whole.items() if passed and id not in graded]
    for number in range(1, FAULTY_FILES + 1):
        text = generated.faulty_solution(rng)
        expected = under_plain_pytest(write(tmp_path / str(number), suite | {"hw.py": text}), graded)
        checks = slot.grade(lab, Source(text), seed, reveal=True).checks()
        differences += [(number, c.id, c.feedback or "passed") for c in checks if c.passed != expected.get(c.id)]

    if differences:
        _, verdicts = verify_lab(lab, "local", 2, lambda _: contextlib.nullcontext(lambda: None))
        refusal = [problem for verdict in verdicts for problem in verdict.problems]
        assert refusal, differences
        print(f"Seed {seed} differs at {differences[:3]}, and is refused: {refusal[0]}")
