"""Tensors on the wire, in comparisons and in feedback."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.judge.comparison.compare import CLOSED_FORM, EXACT, Tolerance, mismatch
from grader.judge.comparison.display import show_value
from grader_sandbox.datatypes import registry
from grader_sandbox.values import CannotCross
from grader_sandbox.wire import WireError, decode
from tests.support.libraries import needs_torch, tensors
from tests.support.wire import damaged, encoded, forged, survives

pytestmark = [pytest.mark.slow, needs_torch, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture(scope="module")
def torch():
    import torch

    registry.load([])
    return torch


def test_every_dtype_keeps_its_bits(torch):
    dtypes = {value for name, value in vars(torch).items() if isinstance(value, torch.dtype) and name[0] != "q"}
    assert len(dtypes) > 30
    for dtype in dtypes - {torch.bool}:
        bits = torch.arange(32, dtype=torch.uint8)
        back = decode(encoded(bits.view(dtype)))
        assert (back.dtype, back.view(torch.uint8).tolist()) == (dtype, bits.tolist())
        assert mismatch(back, bits.view(dtype), CLOSED_FORM) is None
        assert mismatch(torch.zeros(32, dtype=torch.uint8).view(dtype), bits.flip(0).add(64).view(dtype), EXACT)
        assert show_value(back).startswith("torch.tensor(")


def test_a_tensor_comes_back_the_same_and_can_be_pasted(torch):
    for tensor in tensors().values():
        back = decode(encoded(tensor))
        assert (type(back), back.is_leaf) == (type(tensor), tensor.is_leaf)
        assert not tensor.is_leaf or repr(back.grad) == repr(tensor.grad)
        for twin in (back, eval(show_value(tensor), {"torch": torch})):
            torch.testing.assert_close(twin, tensor, rtol=0, atol=0, equal_nan=True)
            assert twin.requires_grad == tensor.requires_grad
    assert show_value(torch.tensor([0.1])) == "torch.tensor([0.1])"
    assert show_value(torch.zeros(50, 50)) == "<a tensor of shape (50, 50)>"


def test_so_do_sizes_dtypes_devices_and_state_dicts(torch):
    values = [torch.Size([2, 3]), torch.bfloat16, torch.device("cpu"), torch.nn.BatchNorm1d(2).state_dict()]
    assert repr(decode(encoded(values))) == repr(values)
    assert mismatch(eval(show_value(values, 1000), {"torch": torch}), values, EXACT) is None


@given(st.data(), st.lists(st.tuples(st.integers(0), st.integers(0, 255)), min_size=1, max_size=3))
@settings(max_examples=1000)
def test_a_damaged_message_is_refused_or_can_be_compared_and_shown(torch, data, changes):
    samples = tensors()
    tensor = samples[data.draw(st.sampled_from(sorted(samples)))]
    for value in survives(damaged(tensor, changes)):
        mismatch(value, tensor, CLOSED_FORM)
        show_value(value)


def test_parts_that_do_not_fit_are_refused(torch):
    four = torch.zeros(4, dtype=torch.uint8).numpy()
    assert decode(forged("tensor", "torch.float32", [1], four, None, False, True, False)).tolist() == [0]
    for dtype, shape, grad in [
        ("torch.float32", [10**6, 10**6], None),
        ("torch.qint8", [4], None),
        ("torch.load", [1], None),
        ("torch.float32", [1], torch.zeros(9)),
    ]:
        with pytest.raises(WireError):
            decode(forged("tensor", dtype, shape, four, grad, False, True, False))


def test_what_has_no_plain_values_is_not_sent(torch):
    for tensor in (torch.eye(2).to_sparse(), torch.empty(2, device="meta")):
        with pytest.raises(WireError):
            encoded(tensor)


def test_no_gradient_is_silently_lost(torch):
    x = torch.ones(2, requires_grad=True)
    y = decode(encoded(decode(encoded(x)) * 2))
    with pytest.raises(CannotCross):
        y.sum().backward()
    with pytest.raises(CannotCross):
        torch.autograd.grad((y + x).sum(), x)


def test_tensors_agree_in_shape_dtype_and_values(torch):
    def difference(actual, expected, tolerance=CLOSED_FORM):
        found = mismatch(actual, expected, tolerance)
        return found and found.text

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    assert difference(x[None], x) == "result.shape: expected (2,), got (1, 2)"
    assert difference(x.double(), x) == "result.dtype: expected torch.float32, got torch.float64"
    assert difference([x + torch.tensor([0, 0.5])], [x]) == "result[0][1]: expected 2, got 2.5"
    assert not difference(x + 2e-6, x) and not difference(x.half() + 1e-3, x.half())
    assert (
        difference(x + 2e-6, x, Tolerance()) and difference(x + 1e-4, x) and difference(x.double() + 2e-6, x.double())
    )
    assert not difference(x + 0.05, x, Tolerance(0.1, 0))
    assert difference(torch.tensor([2**60 + 1]), torch.tensor([2**60]))
    assert not difference([1, 2], x) and not difference(x, [1, 2]) and not difference(x.sum(), 3.0)
