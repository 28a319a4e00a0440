"""`device="mps"` on the CPU: a tensor with a mark says that it is on MPS, and so do those computed from it."""

from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device as defaults

from .._native import Unwritten
from .._shader import UNWRITTEN
from . import _torch_extensions as extensions
from . import _torch_overrides as overrides
from . import _torch_refusals as refusals
from ._torch_extensions import Caller
from ._torch_marks import (
    EITHER,
    MPS,
    Place,
    any_marked,
    is_marked,
    mark,
    mark_new,
    names_mps,
    place_named,
    place_of,
    tensors,
)
from ._torch_outputs import check_reads

_Mode: Any = torch.overrides.TorchFunctionMode

_DEVICE = torch.Tensor.device.__get__
_ANSWERS = {_DEVICE: MPS, torch.Tensor.is_mps.__get__: True, torch.Tensor.is_cpu.__get__: False}
_MAKE_NO_TENSOR = {torch.device, torch._C._nn._parse_to, torch.Tensor.tolist, torch.Tensor.untyped_storage}
_TO_NUMPY = {torch.Tensor.numpy, torch.Tensor.__array__}
_FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray}
_EMPTY = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
_NEED_NO_ELEMENTS = _EMPTY | {"dim", "element_size", "get", "is_contiguous", "len", "numel", "size", "stride"}


class PretendMps(_Mode):  # type: ignore[misc]
    """Sees every call of PyTorch on the thread that entered it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _ANSWERS:
            if (place := place_of(args[0])) == "mps":
                return _ANSWERS[func]
            return EITHER if func == _DEVICE and not place and args[0].is_cpu else func(*args)
        if extensions.library is None:
            return _imitate(func, args, kwargs)
        caller = _caller_inside(func)
        if (
            caller is Caller.PYTHON
            and refusals.operator_name(func) not in _NEED_NO_ELEMENTS
            and any_marked([args, kwargs])
        ):
            # On a Mac it would be later in the stream.
            extensions.synchronize()
        return extensions.call_as(caller, _imitate, func, args, kwargs)


def _caller_inside(func: Any) -> Caller:
    if func in (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad):
        return Caller.AUTOGRAD
    return Caller.PYTHON if refusals.operator_name(func) else Caller.EXTENSION


def _imitate(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    check_reads(func, args, kwargs)
    if func in _MAKE_NO_TENSOR:
        return func(*args, **kwargs)
    if func is torch.Tensor.to or func is torch.Tensor.type_as:
        return _to(*args, **kwargs)
    if func is torch.Tensor.type:
        return _type(*args, **kwargs)
    if func is torch.Tensor.cpu and is_marked(args[0]):
        mark(result := args[0].clone(**kwargs), "cpu")
        return result
    if func in _TO_NUMPY and is_marked(args[0]):
        return refusals.to_numpy(func, *args, **kwargs)
    if func == torch.Tensor.grad.__get__:
        return _gradient(func(*args), args[0], is_own=True)
    if func is torch.autograd.grad:
        return tuple(map(_gradient, func(*args, **kwargs), args[1]))
    return _call(func, args, kwargs)


def _call(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Any function whose results may be new tensors."""
    if kwargs.get("device") is None and names_mps(defaults.CURRENT_DEVICE):
        # PyTorch itself would fill in the default only after this.
        kwargs = kwargs | {"device": MPS} if func in defaults._device_constructors() else kwargs
    # A copy's second argument holds all that was copied so far.
    inputs = list(tensors(args[0] if func is torch.Tensor.__deepcopy__ else [args, kwargs]))
    device = kwargs.get("device")
    place = _place_of_results(func, args, kwargs, inputs) if device is None else place_named(device)
    if place and kwargs.get("generator") is not None:
        refusals.check_generator(kwargs["generator"], place == "mps")
    if place != "mps":
        result = func(*args, **kwargs)
    else:
        result = overrides.call(func, args, kwargs if device is None else kwargs | {"device": "cpu"})
    if func in (torch.as_tensor, torch.asarray) and device is not None:
        # These may share the memory of a NumPy array or a tensor, which a move between devices does not.
        result = _to(result, device)
    name = refusals.operator_name(func)
    if name in ("pack_padded_sequence", "pad_packed_sequence"):
        # Their lengths stay on the CPU.
        mark(result[1], "cpu")
    if place:
        mark_new(result, inputs, place)
    if place == "mps":
        for tensor in filter(is_marked, tensors(result)):
            refusals.check_dtype(tensor.dtype)
        if name in _EMPTY and kwargs.get("out") is None:
            _start_unwritten(result)
    return result


def _place_of_results(func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Any]) -> Place:
    """Where a Mac would put them, if the call names no device."""
    if func in defaults._device_constructors() and kwargs.get("out") is None:
        # Tensors among their arguments are sizes or elements, unless one is the whole of the data.
        is_copy = func in _FROM_DATA and inputs and inputs[0] is next(iter([*args, *kwargs.values()]))
        return place_of(inputs[0]) if is_copy else "cpu"
    places = [place_of(tensor) for tensor in inputs]
    if "mps" not in places:
        return "cpu" if all(places) else None
    if "cpu" in places:
        refusals.check_mixed(func, args, kwargs)
        if places[0] == "cpu" and inputs[0].ndim and inputs[0].numel() and refusals.operator_name(func):
            # As in `x.new_zeros(n)`, where only a size is on MPS.
            return None
    return "mps"


def _start_unwritten(tensor: Any) -> None:
    is_filled = torch.are_deterministic_algorithms_enabled() and torch.utils.deterministic.fill_uninitialized_memory
    if is_marked(tensor) and type(tensor) is torch.Tensor and not is_filled:
        storage = tensor.untyped_storage()
        setattr(storage, UNWRITTEN, Unwritten(storage.data_ptr(), storage.nbytes()))


def _gradient(gradient: Any, of: Any, is_own: bool = False) -> Any:
    """Puts it where its tensor is, though it may have come back through a move that copied nothing."""
    place = place_of(of) if isinstance(of, torch.Tensor) else None
    if gradient is not None and (found := place_of(gradient)) != place:
        gradient = gradient.clone() if found and not is_own else gradient
        mark(gradient, place)
    return gradient


def pretending(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, for callers that lack the mode: other threads, and whatever runs inside a call that it has seen."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(mode, PretendMps) for mode in torch.overrides._get_current_function_mode_stack()):
            return extensions.call_as(Caller.EXTENSION, function, *args, **kwargs)
        with PretendMps():
            return extensions.call_as(Caller.EXTENSION, function, *args, **kwargs)

    return call


def _type(tensor: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`Tensor.type`. A type such as `torch.FloatTensor` or `"torch.mps.FloatTensor"` names a device too."""
    if dtype is None:
        return tensor.type().replace("torch.", "torch.mps.") if is_marked(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    if isinstance(dtype, str) and ".mps." in dtype:
        return _to(tensor, MPS, torch.empty(0, device="cpu").type(dtype.replace(".mps.", ".")).dtype)
    tensor = _to(tensor, "cpu") if is_marked(tensor) else tensor
    mark_new(result := tensor.type(dtype, *args, **kwargs), tensor, place_of(tensor))
    return result


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """`Tensor.to`, which copies when the device changes."""
    source, copies = place_of(tensor), kwargs.pop("copy", False)
    like = kwargs.pop("other", args[0] if args else None)
    is_unsure = place_of(like) is None if isinstance(like, torch.Tensor) else kwargs.get("device", like) is EITHER
    if isinstance(like, torch.Tensor):
        args = (MPS if is_marked(like) else like.device, like.dtype, *args[1:])
    if len(args) > 1 and isinstance(args[-1], bool) and isinstance(args[-2], bool):
        *args, copies = args  # type: ignore[assignment]
    device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
    place = source if device is None else None if is_unsure else place_named(device)
    on_mps = place == "mps"
    # A tensor with a mark cannot share its storage with one that may be elsewhere.
    copies = copies or on_mps != (source == "mps") or (is_unsure and source == "cpu")
    options = {"device": "cpu" if on_mps else device, "dtype": dtype, "copy": copies, "memory_format": memory_format}
    if on_mps or source == "mps":
        result = overrides.call(torch.Tensor.to, [tensor], options, destination=MPS if on_mps else device)
    else:
        result = tensor.to(**options)
    if on_mps:
        refusals.check_dtype(result.dtype)
    if result is not tensor:
        mark(result, place)
    return result
