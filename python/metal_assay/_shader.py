"""`compile_shader`: whole kernels, called with the conventions of `torch.mps.compile_shader`."""

import os
import struct
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _shader_types as types
from ._arrays import DTYPES, as_array, packed
from ._findings import UsageError
from ._host_types import host_type
from ._launch import Binding, Pipeline, Program, extent, package_headers
from ._native import Memory, written_read_only
from ._origin import line_directive
from ._reflection import Argument

UNWRITTEN = "_assay_unwritten"
"""The attribute that holds the `Unwritten` of a storage from `torch.empty`."""

_ERROR_MESSAGE = np.dtype([("file", "S128"), ("function", "S128"), ("text", "S250"), ("line", "u4")], align=True)
_ERROR_BUFFER = np.dtype([("count", "u4"), ("messages", _ERROR_MESSAGE, 30)], align=True)
"""What PyTorch's `c10::metal::ErrorMessages` holds."""

_LISTED_NAMES = 40
_FLOAT = DTYPES["float"]
_pack_float = struct.Struct("<f").pack
_INTEGERS = {DTYPES[name] for name in ("int", "uint", "long", "ulong")}
_NUMBERS = (int, float, list, tuple, np.generic)
_TENSOR_DTYPES = {f"torch.{dtype.name}": dtype for dtype in [*DTYPES.values(), np.dtype(np.complex64)]} | {
    "torch.complex32": DTYPES["half"]
}


@dataclass(frozen=True)
class Manner:
    """How closely a call follows PyTorch where that would let a mistake pass."""

    as_on_mac: bool = False
    """A tensor binds its whole storage, and what looks wrong about it is a warning."""
    goes_on: bool = False
    """See `Pipeline.run`."""
    is_on_cpu: Callable[[Any], bool] = lambda _: False
    """Whether a Mac would have this tensor on the CPU, where a kernel cannot reach it."""


def compile_shader(source: str) -> "ShaderLibrary":
    """Compiles Metal source. Each kernel is an attribute of the result.

    >>> lib = compile_shader("kernel void twice(device float* x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }")
    >>> lib.twice(array)
    """
    return ShaderLibrary.of_source(source, Manner())


class ShaderLibrary:
    """The kernels of one source or `.metallib`, as attributes."""

    @classmethod
    def of_source(cls, source: str, manner: Manner) -> "ShaderLibrary":
        if not isinstance(source, str):
            raise TypeError(f"`compile_shader` takes Metal source as a string, not a {type(source).__name__}")
        is_fast = os.environ.get("PYTORCH_MPS_FAST_MATH", "0") not in ("", "0")
        include = package_headers("torch", "c10/metal") if "c10/" in source or "ATen/" in source else []
        text = line_directive(source) + source
        program = Program(text, "fast", include) if is_fast else Program(text, "safe", include, functions="precise")
        program.compile_all()
        return cls(program, manner)

    @classmethod
    def of_metallib(cls, source: bytes | bytearray | str | os.PathLike[str], manner: Manner) -> "ShaderLibrary":
        library = bytes(source) if isinstance(source, (bytes, bytearray)) else Path(source).absolute()
        return cls(Program(library, "safe"), manner)

    def __init__(self, program: Program, manner: Manner) -> None:
        vars(self).update((name, ShaderKernel(program, name, manner)) for name in program.library().function_names)

    def __getattr__(self, name: str) -> "ShaderKernel":
        names = ", ".join(list(vars(self))[:_LISTED_NAMES]) + (", …" if len(vars(self)) > _LISTED_NAMES else "")
        raise AttributeError(f"the source has no kernel named `{name}`; it has {names or 'none'}")

    def __dir__(self) -> list[str]:
        return list(vars(self))


class ShaderKernel:
    """A kernel. Calling it runs it to its end."""

    def __init__(self, program: Program, name: str, manner: Manner) -> None:
        self._program, self._name, self._manner = program, name, manner

    def __repr__(self) -> str:
        return f"<Metal kernel {self._name}>"

    @property
    def max_threads_per_threadgroup(self) -> int:
        return self._program.pipeline(self._name).state.max_total_threads_per_threadgroup

    @property
    def thread_execution_width(self) -> int:
        return self._program.pipeline(self._name).state.thread_execution_width

    @property
    def static_thread_group_memory_length(self) -> int:
        return self._program.pipeline(self._name).state.static_threadgroup_memory_length

    def __call__(
        self,
        *arguments: Any,
        threads: int | Sequence[int] | None = None,
        group_size: int | Sequence[int] | None = None,
        arg_casts: str | Mapping[int, str] | None = None,
        error_buf_idx: int | None = None,
    ) -> None:
        """Binds argument `i` to buffer index `i`. `threads` defaults to the size of the first array."""
        call = _Call(self._program.pipeline(self._name), self._manner)
        for index, value in enumerate(arguments):
            if arg_casts is not None or not call.bind_plain(index, value):
                call.bind(index, value, arg_casts.get(index) if isinstance(arg_casts, Mapping) else arg_casts)
        errors = None
        if error_buf_idx is not None:
            errors = np.zeros(1, _ERROR_BUFFER)
            call.bindings[error_buf_idx] = Memory("the error buffer", errors)

        if threads is None and call.first_size is None:
            raise UsageError("`threads` must be given, as no argument is an array whose size could stand for it")
        grid = extent("threads", call.first_size if threads is None else threads)
        group: tuple[int, ...]
        if group_size is None:
            limit = call.pipeline.max_threads
            group = (min(grid[0], limit),) if len(grid) == 1 else (limit, 1, 1)
        elif len(group := extent("group_size", group_size)) != len(grid):
            raise UsageError(f"`threads` is {grid} and `group_size` is {group}: they must have the same length")
        try:
            call.pipeline.run(call.bindings, grid, group, self._manner.goes_on)
        finally:
            if call.gathered:
                call.scatter()

        if errors is not None and errors["count"][0]:
            file, _, text, line = errors["messages"][0, 0].item()
            raise RuntimeError(f"{file.decode(errors='replace')}:{line}: {text.decode(errors='replace')}")


class _Call:
    """The arguments of one dispatch."""

    __slots__ = ("_manner", "bindings", "first_size", "gathered", "pipeline")

    def __init__(self, pipeline: Pipeline, manner: Manner) -> None:
        self.pipeline = pipeline
        self.first_size: int | None = None
        self.bindings: dict[int, Binding] = {}
        self._manner = manner
        self.gathered: list[tuple[str, NDArray[Any], NDArray[Any], bytes]] = []
        """Each strided array, with the contiguous copy that the kernel gets, and that copy's bytes beforehand."""

    def bind_plain(self, index: int, value: Any) -> bool:
        """Binds what is just as the kernel declares it. The checks of `bind` cost as much as a small dispatch."""
        kind, declared = type(value), self.pipeline.elements.get(index)
        if kind is np.ndarray and value.dtype is declared and value.flags.c_contiguous:
            self.bindings[index] = Memory(self.pipeline.arguments[index].name, value)
            if self.first_size is None:
                self.first_size = value.size
        elif kind is float and declared is _FLOAT and abs(value) < 1e38:
            self.bindings[index] = _pack_float(value)
        elif kind is int and declared in _INTEGERS and 0 <= value < 2**31:
            self.bindings[index] = value.to_bytes(8, "little")
        else:
            return False
        return True

    def bind(self, index: int, value: Any, cast: str | None) -> None:
        argument = self.pipeline.arguments.get(index)
        name = argument.name if argument else f"argument {index}"
        if getattr(value, "ndim", None) == 0 and _is_tensor(value) and self._manner.is_on_cpu(value):
            # PyTorch passes its bytes, with 64-bit floats narrowed.
            narrowed = {"torch.float64": value.float, "torch.complex128": value.cfloat}.get(str(value.dtype))
            self.bindings[index] = numbers = as_array(narrowed() if narrowed else value).reshape(1)
            if argument and (problem := types.number_mismatch(argument, numbers)):
                self._object_to(problem)
        elif not isinstance(value, _NUMBERS):
            if value is None or isinstance(value, (str, dict)):
                raise TypeError(f"argument {index} must be an array, a number or a list of either, not {value!r}")
            self.bindings[index] = self._memory(name, value, argument)
        elif isinstance(value, (list, tuple)) and value and all(getattr(item, "ndim", 0) for item in value):
            self.bindings[index] = [self._memory(f"{name}[{at}]", item, None) for at, item in enumerate(value)]
        elif isinstance(value, np.void):
            structure = packed(value).reshape(1)
            self.bindings[index] = structure, host_type(structure)
        else:
            self.bindings[index] = numbers = types.pack(value, cast)
            if argument and (problem := types.number_mismatch(argument, numbers)):
                self._object_to(problem)

    def _memory(self, name: str, value: Any, argument: Argument | None) -> Memory:
        if _is_tensor(value):
            memory, size, dtype = self._tensor(name, value), value.numel(), _tensor_dtype(value)
        else:
            array = as_array(value)
            memory, size, dtype = self._array(name, array), array.size, array.dtype
        problem = argument and types.array_mismatch(argument, dtype)
        if argument and problem and not (self._manner.as_on_mac and types.may_be_raw_bytes(argument, dtype)):
            self._object_to(problem)
        if self.first_size is None:
            self.first_size = size
        return memory

    def _tensor(self, name: str, tensor: Any) -> Memory:
        storage = tensor.untyped_storage()
        if storage.device.type != "cpu":
            raise UsageError(f"`{name}` is on the device {tensor.device}: pass a CPU tensor")
        if self._manner.is_on_cpu(tensor):
            raise RuntimeError(f'Passed CPU tensor to MPS op: move `{name}` with `.to("mps")`')
        if not tensor.is_contiguous():
            self._object_to(
                f"`{name}` is not contiguous, and PyTorch gives a kernel a tensor's storage and not its elements: "
                "call `.contiguous()` on it, unless the kernel is told the strides"
            )
        if tensor.is_conj() or tensor.is_neg():
            self._object_to(f"`{name}` is a lazy conjugate or negation: call `.resolve_conj().resolve_neg()` on it")
        address = tensor.data_ptr()
        if self._manner.as_on_mac and tensor.numel():
            unwritten = getattr(storage, UNWRITTEN, None)
            return Memory.of_storage(name, storage, storage.data_ptr(), storage.nbytes(), address, unwritten)
        return Memory.of_storage(name, storage, address, tensor.nbytes, address, None)

    def _array(self, name: str, array: NDArray[Any]) -> Memory:
        for _, known, copy, _ in self.gathered:
            if known.__array_interface__ == array.__array_interface__:
                return Memory(name, copy)
        copy = packed(array)
        if copy is not array:
            self.gathered.append((name, array, copy, copy.tobytes()))
        return Memory.of_structures(name, copy) if copy.dtype.names else Memory(name, copy)

    def scatter(self) -> None:
        """Hands what the kernel changed in the copies of strided arrays back to those."""
        for name, array, copy, before in self.gathered:
            old = np.frombuffer(before, np.uint8).reshape(*copy.shape, copy.itemsize)
            changed = (copy.reshape(*copy.shape, 1).view(np.uint8) != old).any(axis=-1)
            if not changed.any():
                continue
            is_broadcast = any(
                length > 1 and not stride for length, stride in zip(array.shape, array.strides, strict=True)
            )
            if is_broadcast or not array.flags.writeable:
                raise UsageError(written_read_only(name))
            np.copyto(array, copy, where=changed)

    def _object_to(self, problem: str) -> None:
        if not self._manner.as_on_mac:
            raise UsageError(problem)
        level, frame = 1, sys._getframe()
        while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
            level, frame = level + 1, frame.f_back
        warnings.warn(f"assay: {problem}", stacklevel=level)


def _is_tensor(value: Any) -> bool:
    return (torch := sys.modules.get("torch")) is not None and isinstance(value, torch.Tensor)


def _tensor_dtype(tensor: Any) -> np.dtype[Any]:
    """Types that Metal lacks a name for, such as 8-bit floats, count as bits."""
    name = str(tensor.dtype)
    if name in ("torch.float64", "torch.complex128"):
        raise TypeError(f"Metal has no {name.removeprefix('torch.')}: convert the tensor, as with `.float()`")
    return _TENSOR_DTYPES[name] if name in _TENSOR_DTYPES else np.dtype(f"u{tensor.element_size()}")
