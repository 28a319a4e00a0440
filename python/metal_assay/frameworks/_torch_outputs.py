"""Reports a tensor from `torch.empty` that kernels wrote only in part, once PyTorch reads the rest.

Until then another dispatch or an operator may complete it, or the program may use only a slice.
"""

import functools
from typing import Any

import torch

from .._shader import UNWRITTEN
from . import _torch_extensions as extensions
from ._torch_marks import is_marked, tensors

_READERS = {
    *("array", "bool", "cpu", "float", "format", "int", "item", "numpy", "repr", "tolist"),
    *("allclose", "equal", "isclose", "all", "any", "argmax", "argmin", "max", "mean", "min", "norm", "sum"),
    *("bmm", "cumsum", "linear", "matmul", "mm", "softmax", "sort", "topk"),
}
"""These use every element, and so do the operators that PyTorch tags as pointwise or as reductions."""
_SELECTORS = {"clone", "copy", "fill", "masked_fill", "where", "zero"}
"""These may be tagged so, but copy, replace or discard elements."""


def check_reads(func: Any, args: Any, kwargs: dict[str, Any]) -> None:
    """Comes before each call of PyTorch."""
    leaves_mps = func is torch.Tensor.to and any(_is_cpu(given) for given in (*args[1:], kwargs.get("device")))
    if not leaves_mps and not _reads_all(getattr(func, "__name__", "")):
        return
    for tensor in filter(is_marked, tensors(args)):
        storage = tensor.untyped_storage()
        unwritten = getattr(storage, UNWRITTEN, None)
        if not (extensions.library or unwritten and unwritten.is_incomplete) or not _is_dense(tensor):
            continue
        first = tensor.data_ptr() - storage.data_ptr()
        if unwritten and unwritten.is_incomplete:
            unwritten.check_read(storage.data_ptr(), storage.nbytes(), first, first + tensor.nbytes)
        if extensions.library and tensor.numel():
            extensions.library.assay_check_storage_read(storage._cdata, first, first + tensor.nbytes)


@functools.cache
def _reads_all(name: str) -> bool:
    name = name.partition(".")[0].strip("_")
    packet: Any = getattr(torch.ops.aten, name, None) if name else None
    overloads = [getattr(packet, overload) for overload in packet.overloads()] if hasattr(packet, "overloads") else []
    is_tagged = any(tag.name in ("pointwise", "reduction") for overload in overloads for tag in overload.tags)
    return name in _READERS or (is_tagged and name not in _SELECTORS)


def _is_cpu(given: Any) -> bool:
    return isinstance(given, str | torch.device) and str(given) == "cpu"


def _is_dense(tensor: Any) -> bool:
    """Whether its elements fill the bytes from the first to the last, in any order."""
    last = sum((length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return bool(last + 1 == tensor.numel())
