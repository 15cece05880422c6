"""Assertions that know nothing of the grader still show the call, and where and by how much the result differs."""

import pytest

from tests.support.judging import check, make_lab, source
from tests.support.libraries import needs_torch

pytestmark = pytest.mark.slow

SOLUTION = """
    import numpy as np
    def halves(values, by=2): return [value / by for value in values]
    def array(values): return np.array(halves(values))
    def both(values): return len(values), halves(values)
    def first(values): return halves(values)[0]
    def table(values):
        import pandas as pd
        return pd.DataFrame({"x": halves(values)}, index=["a", "b"])
    def tensor(values):
        import torch
        return torch.tensor(halves(values))
"""
WRONG = SOLUTION.replace("value / by for", "value // by for")
LIST, ARRAY = (f"{name}([4, 3])\nresult[1]: expected 1.5, got 1" for name in ("halves", "array"))
NUMBER = "first([3])\nresult: expected 1.5, got 1"
CASES = {
    "assert halves([4, 3]) == [2, 1.5]": LIST,
    "assert [2, 1.5] == halves([4, 3])": LIST,
    "got = halves([4, 3]); assert len(got) == 2; assert got == pytest.approx([2, 1.5])": LIST,
    "one, other = halves([4, 3]), halves([2]); assert one == [2, 1.5]": LIST,
    "assert halves([4, 3]) == [2, 1.5], 'Mind the division'": f"{LIST}\nMind the division",
    "assert halves([4, 3], by=2) == [2, 1.5]": "halves([4, 3], by=2)\nresult[1]: expected 1.5, got 1",
    "_, rest = both([4, 3]); assert rest == [2, 1.5]": "both([4, 3])\nresult[1][1]: expected 1.5, got 1",
    "assert sum(halves([4, 3])) == 3.5": "halves([4, 3])\nvalue: the check compares 3, with 3.5",
    "first([6]); assert 2 * sum(halves([3])) == 3": "halves([3])\nvalue: the check compares 2, with 3",
    "assert np.allclose(array([4, 3]), [2.01, 1.5], atol=0.1)": ARRAY,
    "assert (array([4, 3]) == np.array([2, 1.5])).all()": ARRAY,
    "assert abs(first([3]) - 1.5) < 1e-6": NUMBER,
    "assert math.isclose(first([3]), 1.5)": NUMBER,
    "np.testing.assert_allclose(array([4, 3]), [2, 1.5])": ARRAY,
    "np.testing.assert_array_almost_equal([2, 1.5], array([4, 3]), decimal=2)": ARRAY,
    "np.testing.assert_array_equal(halves([4, 3]), [2, 1.5], err_msg='Look again')": f"{LIST}\nLook again",
    "unittest.TestCase().assertEqual(halves([4, 3]), [2, 1.5])": LIST,
    "unittest.TestCase().assertAlmostEqual(first([3]), 1.5, places=3)": NUMBER,
    "first([4.0]); assert first([3]) + 0.5 == 2.0": "first([3])\nvalue: the check compares 1.5, with 2",
    "one, other = halves([4, 3]), halves([2]); assert [2, 1.5] == one": LIST,
    "assert np.abs(array([4, 3]) - [2, 1.5]).max() < 0.1": ARRAY,
    "assert float(2 - first([3])) < 0.75": "assert 1.0 < 0.75",
    "unittest.TestCase().assertGreaterEqual(first([3]), 1.25)": "1 not greater than or equal to 1.25",
    "unittest.TestCase().assertLessEqual(1.25, first([3]))": "1.25 not less than or equal to 1",
    "assert first([3]) > 1": "first([3])\nreturned 1\nassert 1 > 1",
}


def feedback_for(slot, folder, statements, imports, packages="numpy"):
    tests = "".join(f"def test_{number}():\n    {statement}\n" for number, statement in enumerate(statements))
    suite = f"{imports}\nfrom work import halves, array, both, first, table, tensor\n{tests}"
    lab = make_lab(folder, suite, SOLUTION, f'public = true\npackages = ["{packages}"]')
    report = slot.grade(lab, source(WRONG), 1)
    assert report.fault is None
    return [check(report, str(number)).feedback for number in range(len(statements))]


def test_each_kind_of_assertion(slot, tmp_path):
    said = feedback_for(slot, tmp_path, CASES, "import math, unittest, pytest, numpy as np")
    assert {case: text for case, text in zip(CASES, said, strict=True) if not text.endswith(CASES[case])} == {}


def test_pandas(slot, tmp_path):
    statement = "pd.testing.assert_frame_equal(table([4.0, 3.0]), pd.DataFrame({'x': [2, 1.5]}, index=['a', 'b']))"
    (feedback,) = feedback_for(slot, tmp_path, [statement], "import pandas as pd", "pandas")
    assert "table([4.0, 3.0])\nresult['x']" in feedback and feedback.endswith("expected 1.5, got 1")


@needs_torch
def test_torch(slot, tmp_path):
    statement = "torch.testing.assert_close(tensor([4.0, 3.0]), torch.tensor([2, 1.5]))"
    (feedback,) = feedback_for(slot, tmp_path, [statement], "import torch", "torch")
    assert feedback.endswith("tensor([4.0, 3.0])\nresult[1]: expected 1.5, got 1")
