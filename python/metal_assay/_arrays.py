"""Between Python's arrays and the bytes of resources."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._findings import UsageError
from ._reflection import FunctionConstant

Layout: TypeAlias = tuple[np.dtype[Any], tuple[int, ...]]

DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    "char": np.dtype(np.int8),
    "uchar": np.dtype(np.uint8),
    "short": np.dtype(np.int16),
    "ushort": np.dtype(np.uint16),
    "int": np.dtype(np.int32),
    "uint": np.dtype(np.uint32),
    "long": np.dtype(np.int64),
    "ulong": np.dtype(np.uint64),
    "half": np.dtype(np.float16),
    "bfloat": np.dtype(ml_dtypes.bfloat16),
    "float": np.dtype(np.float32),
}
"""By the name of the scalar type in the shading language."""

_PLAIN = frozenset(DTYPES.values())


def as_array(data: Any) -> NDArray[Any]:
    """A NumPy view of an array, a CPU tensor of PyTorch or MLX, or an object with the buffer protocol."""
    if isinstance(data, (np.ndarray, np.generic)):
        return np.asarray(data)
    if isinstance(data, int | float | str | list | tuple | range | None):
        raise TypeError(
            f"a Python {type(data).__name__} has no size in bytes: "
            "pass a NumPy value, such as np.uint32(3) or np.array([1, 2], np.float32)"
        )
    match type(data).__module__.partition(".")[0], str(getattr(data, "dtype", "")):
        case _, dtype if dtype.startswith("torch."):
            import torch

            if dtype == "torch.bfloat16":
                return as_array(data.detach().view(torch.int16)).view(DTYPES["bfloat"])
            # Under `assay exec`, a tensor that stands for one on MPS would refuse.
            with torch._C.DisableTorchFunction():
                return np.asarray(data.detach().numpy())
        case "mlx", "mlx.core.bfloat16":
            import mlx.core as mx

            return as_array(data.view(mx.uint16)).view(DTYPES["bfloat"])
    return np.asarray(data if hasattr(data, "__array__") else memoryview(data))


def packed(data: Any) -> NDArray[Any]:
    """The elements of `data` in row-major order. Only what is not contiguous is copied."""
    array = as_array(data)
    if array.dtype not in _PLAIN:
        _check_dtype(array.dtype)
    return array if array.flags.c_contiguous else array.copy()


def shared(data: Any) -> NDArray[Any]:
    """A view of `data` whose memory kernels can write in place."""
    array = as_array(data)
    if not array.flags.c_contiguous or not array.flags.writeable:
        problem = "read-only" if array.flags.c_contiguous else "not contiguous"
        raise UsageError(f"the array is {problem}, so a buffer cannot share its memory: pass it as `bytes`, to copy it")
    return packed(array)


def _check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.subdtype:
        _check_dtype(dtype.subdtype[0])
    for name in dtype.names or ():
        _check_dtype(dtype[name])
    if dtype.hasobject:
        raise TypeError("an array of Python objects cannot be given to a kernel")
    if dtype in (np.float64, np.complex128, np.longdouble, np.clongdouble):
        raise TypeError(f"Metal has no {dtype}: convert the array, as with `.astype(np.float32)`")
    if not dtype.isnative:
        raise TypeError(f"the array is big-endian ({dtype}): convert it with `.astype(array.dtype.newbyteorder())`")


def layout(length: int, dtype: DTypeLike | None, shape: Any, made_from: Layout | None) -> Layout:
    """The type and shape in which to show up to `length` bytes. By default, those that the buffer was made from."""
    if dtype is None and shape is None and made_from and size(made_from) == length:
        return made_from
    element = np.dtype(dtype) if dtype is not None else made_from[0] if made_from else np.dtype(np.uint8)
    _check_dtype(element)
    if element.itemsize == 0:
        raise TypeError(f"{element} has no size")
    count = length // element.itemsize
    axes = (count,) if shape is None else tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if axes.count(-1) == 1 and (rest := -math.prod(axes)) > 0:
        axes = tuple(count // rest if axis == -1 else axis for axis in axes)
    if min(axes, default=0) < 0 or math.prod(axes) > count:
        raise UsageError(f"an array of {element} with the shape {axes} does not fit in {length} bytes")
    return element, axes


def size(layout: Layout) -> int:
    """Bytes in an array."""
    return layout[0].itemsize * math.prod(layout[1])


def view(memory: Any, layout: Layout) -> NDArray[Any]:
    """An array over `memory`, which it keeps alive."""
    return np.frombuffer(memory, layout[0], math.prod(layout[1])).reshape(layout[1])


def pixels(memory: bytearray, dtype: DTypeLike, axes: Sequence[int]) -> NDArray[Any]:
    """An array with these axes, and a last one for the elements of a pixel if it has several."""
    per_pixel, rest = divmod(len(memory), max(1, math.prod(axes)) * np.dtype(dtype).itemsize)
    if rest:
        raise UsageError(f"a pixel of this texture is not a whole number of {np.dtype(dtype)}")
    return view(memory, layout(len(memory), dtype, [*axes, per_pixel] if per_pixel > 1 else axes, None))


def tensor_elements(memory: bytearray, name: str, dimensions: Sequence[int]) -> NDArray[Any]:
    """The elements of a tensor whose type has this name in a kernel. Those that NumPy lacks come as bytes."""
    return np.frombuffer(memory, DTYPES.get(name, np.uint8)).reshape(*reversed(dimensions[1:]), -1)


def constant_bytes(values: Mapping[str | int, Any], declared: list[FunctionConstant]) -> list[tuple[int, bytes]]:
    """The values of function constants, each in the type that it is declared with. Metal ignores the others."""
    return [
        (constant.index, _constant(value, constant))
        for key, value in values.items()
        for constant in declared
        if key in (constant.name, constant.index)
    ]


def _constant(value: Any, constant: FunctionConstant) -> bytes:
    declared, given = constant.data_type, np.asarray(value).ravel()
    dtype = DTYPES[declared.scalar or "uchar"]
    if given.size == declared.count and given.dtype.kind in "biufV":
        with np.errstate(all="ignore"):
            converted = given.astype(dtype)
        if dtype.kind not in "biu" or converted.tolist() == given.tolist():
            return converted.tobytes().ljust(declared.size, b"\0")
    raise UsageError(f"{value!r} is not a value of the function constant `{constant.name}`, a `{declared.name}`")
