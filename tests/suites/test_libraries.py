"""Suites that use PyTorch, pandas and SciPy, through the real sandbox."""

import pytest

from tests.support.judging import check, make_lab, outcomes, source
from tests.support.libraries import needs_torch

pytestmark = pytest.mark.slow

TORCH = 'packages = ["torch"]\npublic = true'
TORCH_SOLUTION = """
    import torch
    def double(x): return 2 * x
    def zeros(size, dtype, device): return torch.zeros(size, dtype=dtype, device=device)
    def noise(generator=None): return torch.randn(2, generator=generator)
    def backward(x): x.square().sum().backward()
    def clip(x): return x.clamp_(max=1)
    def threads(): return torch.get_num_threads()
    def layer(): return torch.nn.Linear(2, 1)
"""
TORCH_SUITE = """
    import torch
    from work import *
    def test_values():
        torch.testing.assert_close(double(torch.eye(2)), 2 * torch.eye(2))
        assert zeros(torch.Size([2]), torch.int8, torch.device("cpu")).dtype is torch.int8
    def test_seed():
        torch.manual_seed(3)
        assert torch.equal(noise(), torch.randn(2))
        torch.manual_seed(3)
        first = noise()
        assert not torch.equal(first, noise())
    def test_generator():
        mine = torch.randn(2, generator=torch.Generator().manual_seed(1))
        assert torch.equal(noise(torch.Generator().manual_seed(1)), mine)
    def test_gradient_of_an_argument():
        x = torch.ones(2, requires_grad=True)
        backward(x)
        backward(x)
        assert x.grad.tolist() == [4, 4]
    def test_in_place():
        x = torch.tensor([[0.0, 5.0], [7.0, 7.0]])
        row = x[0]
        assert clip(row) is row and x.tolist() == [[0, 1], [7, 7]]
    def test_no_grad():
        x = torch.ones(1, requires_grad=True)
        with torch.no_grad():
            assert not double(x).requires_grad
        assert double(x).requires_grad
    def test_weights():
        model, x = layer(), torch.ones(2)
        model.load_state_dict({"weight": torch.ones(1, 2), "bias": torch.zeros(1)})
        assert model(x).item() == 2
        model.bias.data.fill_(1)
        assert model(x).item() == 3
        model.state_dict()["weight"].zero_()
        assert model(x).item() == 1
    def test_one_thread():
        assert threads() == torch.get_num_threads() == 1
"""


@needs_torch
def test_a_torch_suite_passes_as_under_plain_pytest(slot, tmp_path):
    lab = make_lab(tmp_path, TORCH_SUITE, TORCH_SOLUTION, TORCH)
    report = slot.grade(lab, source(TORCH_SOLUTION), 1)
    assert (report.fault, report.score) == (None, 8)
    report = slot.grade(lab, source(TORCH_SOLUTION.replace("2 * x", "3 * x")), 1)
    assert report.score == 7
    assert "raised" not in outcomes(report).values()


@needs_torch
def test_a_check_that_needs_a_graph_across_the_boundary_is_broken(slot, tmp_path):
    checks = """
        import contextlib, torch
        from grader.lab import assert_matches
        def leaf(): return torch.ones(2, dtype=torch.float64, requires_grad=True)
        def test_in_the_check(student):
            with contextlib.suppress(Exception):
                student.double(leaf()).sum().backward()
        def test_gradcheck(student):
            assert torch.autograd.gradcheck(student.double, leaf())
        def test_in_the_sandbox(student):
            assert_matches(student.backward, [(leaf() * 2,)])
    """
    report = slot.grade(make_lab(tmp_path, checks, TORCH_SOLUTION, TORCH), source(TORCH_SOLUTION), 1)
    assert list(outcomes(report).values()) == ["fault"] * 3
    assert report.fault.count("an autograd graph cannot cross") == 3


def test_tables_and_sparse_matrices_cross_and_changes_cost_only_where_asked(slot, tmp_path):
    solution = """
        import scipy.sparse
        def filled(frame): return frame.assign(a=frame["a"].fillna(0))
        def widen(frame): frame["c"] = 1
        def gram(matrix): return matrix.T @ matrix
    """
    checks = """
        import pandas as pd, scipy.sparse
        from grader.lab import assert_close, assert_matches, assert_pure
        def frame(): return pd.DataFrame({"a": [1.0, None]}, index=["x", "y"])
        def test_matches(student, rng): assert_matches(student.filled, [(frame(),)])
        def test_pure(student, rng): assert_pure(student.filled, [(frame(),)])
        def test_same_input(student, reference):
            given = frame()
            assert_close(student.filled(given), reference.filled(given))
        def test_in_place(student):
            student.widen(given := frame())
            assert list(given) == ["a", "c"]
        def test_sparse(student): assert_matches(student.gram, [(scipy.sparse.eye_array(3).tocsr(),)])
    """
    lab = make_lab(tmp_path, checks, solution, 'packages = ["pandas", "scipy"]')

    def graded(old, new):
        report = slot.grade(lab, source(solution.replace(old, new)), 1)
        assert report.fault is None
        return report, [name for name, outcome in outcomes(report).items() if outcome != "passed"]

    right = 'return frame.assign(a=frame["a"].fillna(0))'
    assert graded("", "")[1] == []
    assert graded(right, 'frame["a"] = frame["a"].fillna(0); return frame')[1] == ["pure"]
    report, failed = graded(right, 'frame["a"] = 0.0; return frame')
    assert failed == ["matches", "pure", "same_input"]
    feedback = check(report, "matches").feedback
    assert "filled(pd.DataFrame({'a': [1.0, None]}, index=pd.Index(['x', 'y'], dtype='str')))" in feedback
    assert "result['a'].iloc[0]: expected 1, got 0" in feedback


def test_an_estimator_can_be_cross_validated(slot, tmp_path):
    solution = """
        from sklearn.base import BaseEstimator, RegressorMixin
        class Copier(RegressorMixin, BaseEstimator):
            def fit(self, X, y): return self
            def predict(self, X): return X[:, 0]
    """
    suite = """
        import numpy as np
        from sklearn.model_selection import cross_val_score
        from work import Copier
        def test_it():
            y = np.arange(10.0)
            assert cross_val_score(Copier(), y[:, None], y, scoring="r2").mean() == 1
    """
    lab = make_lab(tmp_path, suite, solution, 'packages = ["sklearn"]')
    assert [slot.grade(lab, source(text), 1).score for text in (solution, solution.replace("0]", "0] + 1"))] == [1, 0]
