"""Slips and tracing change a function only for as long as they are asked to."""

import ast

import numpy as np
import pytest

from grader_sandbox.inspection.definitions import definitions_in
from grader_sandbox.inspection.slips import slips_of
from grader_sandbox.inspection.tracing import tracing
from tests.support import ROOT

TEXT = (ROOT / "tests/solutions/softmax_lab_stepwise.py").read_text()


@pytest.fixture
def module():
    names = {}
    exec(compile(TEXT, "work.py", "exec"), names)
    return names, {one.name: one for one in definitions_in([names], {"work.py": TEXT})}


def test_each_slip_compiles_and_is_undone(module):
    definition = module[1]["train"]
    original, slips = ast.unparse(definition.tree), slips_of(definition.tree)
    for slip in slips:
        with slip.applied():
            definition.install(definition.tree)
    assert len(slips) > 100 and ast.unparse(definition.tree) == original


@pytest.mark.parametrize("seed", range(3))
def test_tracing_changes_no_result(module, seed):
    (names, definitions), rng = module, np.random.default_rng(seed)
    arguments = rng.normal(size=(7, 3)), rng.integers(2, size=7), 2, 2, 3
    with tracing(list(definitions.values()), left_out=["adam_step"]) as trace:
        traced = names["train"](*arguments)
    np.testing.assert_equal(traced, names["train"](*arguments))
    functions = {frame.function for one in trace for frame in one.stack}
    assert functions == {"train", "loss_grad", "logits", "softmax"}
