"""PyTorch's tensors, with what describes them, and the settings that a check shares with the student's code."""

import weakref
from collections.abc import Iterator
from typing import Any, NoReturn

import torch

from grader_sandbox.datatypes import arrays
from grader_sandbox.datatypes.base import MAX_SHOWN_ITEMS, Code, DataType, Items, Mutable, NotData, Part, tolerance_for
from grader_sandbox.values import CannotCross, WireError, exactly

_DTYPES = {str(value): value for value in vars(torch).values() if isinstance(value, torch.dtype)}
_QUANTISED = (torch.qint8, torch.quint8, torch.qint32, torch.quint4x2, torch.quint2x4)
_INFERRED = (torch.float32, torch.int64, torch.bool)
_NO_GRAPH = (
    "Gradients are taken through a tensor that has crossed the sandbox's boundary, and an autograd graph cannot cross. "
    "Call backward() in a probe, and return the gradients"
)

# The tensors that require gradients and have been sent. Any tensor that comes back with a graph may depend on them.
_sent: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class _LostGraph(torch.autograd.Function):  # type: ignore[misc]
    """Stands where the other side's graph was. Without it, gradients through that graph would silently be zero."""

    @staticmethod
    def forward(ctx: Any, values: Any, *sources: Any) -> Any:
        return values.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> NoReturn:
        raise CannotCross(_NO_GRAPH)


def _is_dense(tensor: Any) -> bool:
    return tensor.layout is torch.strided and tensor.is_cpu and not (tensor.is_nested or tensor.is_quantized)


def _bytes(tensor: Any) -> Any:
    """Of a copy, since a tensor that numpy has seen can no longer be resized."""
    values = tensor.detach().resolve_conj().resolve_neg()
    if values.element_size() == 1:  # Some of these dtypes cannot be copied as themselves.
        values = values.view(torch.uint8)
    return values.clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8).numpy()


def _split(tensor: Any) -> list[Any]:
    if not _is_dense(tensor):
        raise NotData
    if tensor.requires_grad:
        _sent[id(tensor)] = tensor
    grad = _grad(tensor)
    flags = [tensor.requires_grad, tensor.is_leaf, type(tensor) is torch.nn.Parameter]
    return [str(tensor.dtype), list(tensor.shape), _bytes(tensor), grad if grad is None else grad.to_dense(), *flags]


def _grad(tensor: Any) -> Any:
    return tensor.grad if tensor.is_leaf or tensor.retains_grad else None


def _build(name: str, shape: list[int], content: Any, grad: Any, *flags: bool) -> Any:
    requires_grad, is_leaf, is_parameter = exactly(bool, *flags)
    dtype, content = _DTYPES[name], arrays.checked(content, "u")
    if dtype in _QUANTISED or content.itemsize != 1 or arrays.size_of(shape) * dtype.itemsize != content.size:
        raise WireError("a tensor's bytes do not fit its shape and type")
    with torch.inference_mode(False), torch.enable_grad():
        tensor = torch.empty(shape, dtype=dtype, device="cpu")
        # Any byte but 0 and 1 in a boolean would be undefined behaviour.
        content = (content != 0).view("u1") if dtype is torch.bool else content
        tensor.view(-1).view(torch.uint8).copy_(torch.from_numpy(content))
        if is_parameter:
            tensor = torch.nn.Parameter(tensor, requires_grad)
        tensor.requires_grad_(requires_grad)
        if not is_leaf:
            tensor = _LostGraph.apply(tensor, *_sent.values())
    if grad is not None:
        if not is_leaf:
            tensor.retain_grad()
        (tensor.grad,) = exactly(torch.Tensor, grad)
    return tensor


def _copy(tensor: Any) -> Any:
    if not tensor.is_leaf:
        with torch.enable_grad():
            return tensor.clone()
    twin = tensor.detach().clone()
    twin = torch.nn.Parameter(twin, False) if type(tensor) is torch.nn.Parameter else twin
    twin.grad = None if tensor.grad is None else tensor.grad.clone()
    return twin.requires_grad_(tensor.requires_grad)


def _overwrite(tensor: Any, content: Any) -> None:
    try:
        if (content.shape, content.dtype) == (tensor.shape, tensor.dtype):
            tensor.data.copy_(content.detach())
        else:
            tensor.data = content.detach().clone()
        if not content.is_leaf:
            if not tensor.requires_grad:
                tensor.copy_(content)  # It has become part of a graph.
            return
        if not tensor.is_leaf:
            tensor.detach_()
        tensor.requires_grad_(content.requires_grad)
        tensor.grad = None if content.grad is None else content.grad.clone()
    except RuntimeError as error:
        raise ValueError(f"it changed a tensor in a way that cannot be repeated here ({error})"[:200]) from None


def _memory(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr()) if _is_dense(tensor) else id(tensor)


def _has_views(tensor: Any) -> bool:
    """The tensors of a state dict are new objects, which share their memory with the parameters."""
    # The tensor counts once, and so does the storage's Python object.
    return _is_dense(tensor) and torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) > 2


def _array(tensor: Any) -> Any:
    values = tensor.detach()
    values = values.dequantize() if values.is_quantized else values.to_dense()
    try:
        if values.is_complex():
            values = values.to(torch.complex128)
        elif values.is_floating_point() and values.dtype not in (torch.float16, torch.float64):
            values = values.to(torch.float32)
        return values.clone().numpy(force=True)
    except (TypeError, RuntimeError):  # A dtype that holds only bits, or several numbers in a byte.
        return values.view(torch.uint8 if values.element_size() == 1 else torch.uint16).numpy()


def _tolerance(dtype: Any) -> float | None:
    is_computed_in = dtype.is_complex or (dtype.is_floating_point and dtype.itemsize > 1)
    return tolerance_for(torch.finfo(dtype).eps) if is_computed_in else None


def _parts(actual: Any, expected: Any) -> Iterator[Part]:
    if type(actual) in TENSOR.types:
        yield Part(".shape", tuple(actual.shape), tuple(expected.shape), is_form=True)
        yield Part(".dtype", actual.dtype, expected.dtype, is_form=True)
    yield Part("", actual, _array(expected), tolerance=_tolerance(expected.dtype))


def _code(tensor: Any) -> Code | None:
    if tensor.numel() > MAX_SHOWN_ITEMS or not _is_dense(tensor):
        return None
    options: dict[str, Any] = {} if tensor.dtype in _INFERRED and tensor.numel() else {"dtype": tensor.dtype}
    options |= {"requires_grad": True} if tensor.requires_grad else {}
    if not tensor.numel():
        return Code("torch.empty", [tuple(tensor.shape)], options)
    return Code("torch.tensor", [arrays.listed(_array(tensor))], options)


TENSOR = DataType(
    "tensor",
    (torch.Tensor, torch.nn.Parameter),
    _split,
    _build,
    _code,
    Items(
        lambda tensor: f"a tensor of shape {tuple(tensor.shape)}",
        _array,
        _parts,
        lambda tensor, array: tensor.new_tensor(array, requires_grad=tensor.requires_grad),
    ),
    Mutable(_copy, _overwrite, _memory, _has_views),
)
DATA_TYPES = [
    TENSOR,
    DataType(
        "torch.Size",
        (torch.Size,),
        list,
        lambda *sizes: torch.Size(exactly(int, *sizes)),
        lambda size: Code("torch.Size", [list(size)]),
    ),
    DataType("torch.dtype", (torch.dtype,), lambda dtype: [str(dtype)], _DTYPES.__getitem__, lambda d: Code(str(d))),
    DataType(
        "torch.device",
        (torch.device,),
        lambda device: [str(device)],
        lambda name: torch.device(*exactly(str, name)),
        lambda device: Code("torch.device", [str(device)]),
    ),
]

USUAL_MODES = [True, torch.float32]


def modes() -> list[Any]:
    """What `torch.no_grad` and `torch.set_default_dtype` have set."""
    return [torch.is_grad_enabled(), torch.get_default_dtype()]


def set_modes(grad_enabled: bool, dtype: Any) -> None:
    torch.set_grad_enabled(grad_enabled)
    torch.set_default_dtype(dtype)


def seed(number: int) -> None:
    torch.default_generator.manual_seed(number % 2**64)


def generator_state(generator: Any = torch.default_generator) -> bytes:
    return bytes(generator.get_state().numpy())


def with_state(state: bytes, generator: Any = torch.default_generator) -> Any:
    return generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
