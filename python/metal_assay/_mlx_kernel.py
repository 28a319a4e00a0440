"""`metal_kernel`: kernel bodies, called with the conventions of `mx.fast.metal_kernel`."""

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from . import _mlx_values as values
from ._findings import UsageError
from ._launch import Binding, Math, Program, extent, package_headers
from ._mlx_source import CONSTANT_BELOW, Body, Signature, TemplateValue
from ._native import Memory
from ._origin import line_directive, with_returns

_BYTE_OF_NAN = 0xFF
_SEQUENCES = frozenset([list, tuple])
_SEQUENCE_NAMES = ("inputs", "output_shapes", "output_dtypes", "grid", "threadgroup")
_MLX_PREAMBLE = "mlx/backend/metal/kernels/utils.h"
_OWN_PREAMBLE = Path(__file__).with_name("include") / "mlx_preamble.h"


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    header: str = "",
    ensure_row_contiguous: bool = True,
    atomic_outputs: bool = False,
    compile_options: Mapping[str, str] | None = None,
) -> "MetalKernel":
    """A kernel whose body is `source`. Its signature is written for each call, from the arrays that are passed."""
    if isinstance(input_names, str) or isinstance(output_names, str):
        raise TypeError("`input_names` and `output_names` must be lists of names")
    if not output_names:
        raise UsageError("a kernel must have at least one name in `output_names`")
    options = dict(compile_options or {})
    mode: Any = options.pop("math_mode", "safe")
    if options or mode not in get_args(Math):
        raise UsageError(f"`compile_options` takes only a `math_mode` of safe, relaxed or fast, not {compile_options}")
    body = Body(name, tuple(input_names), tuple(output_names), source, header, atomic_outputs)
    return MetalKernel(body, ensure_row_contiguous, mode)


class MetalKernel:
    """A kernel body. Calling it runs it to its end."""

    def __init__(self, body: Body, ensure_row_contiguous: bool, math: Math) -> None:
        self._body, self._ensure_row_contiguous, self._math = body, ensure_row_contiguous, math
        self._directives, self._goes_on = (line_directive(body.header), line_directive(body.source)), False
        self._lengths = (len(body.input_names), len(body.output_names), len(body.output_names), 3, 3)
        self._programs: dict[tuple[Any, ...], tuple[Program, str]] = {}
        """By what a signature is made from, which is quicker to come by."""

    def __repr__(self) -> str:
        return f"<Metal kernel {self._body.name}>"

    def __call__(
        self,
        *,
        inputs: Sequence[Any],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[Any],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Sequence[tuple[str, Any]] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        stream: Any = None,
    ) -> list[Any]:
        """Returns new arrays, of the framework that the inputs or `output_dtypes` come from. `grid` counts threads."""
        body, given = self._body, (inputs, output_shapes, output_dtypes, grid, threadgroup)
        if not _SEQUENCES.issuperset(map(type, given)) or tuple(map(len, given)) != self._lengths:
            for name, sequence, length in zip(_SEQUENCE_NAMES, given, self._lengths, strict=True):
                _check_length(name, sequence, length)
        dtypes = tuple(map(values.dtype_of, output_dtypes))
        parameters = [(name, _template_value(name, value)) for name, value in template] if template else []
        is_numpy = values.are_numpy(inputs, output_dtypes)
        arrays = inputs if is_numpy else values.input_arrays(body.name, inputs, self._ensure_row_contiguous)

        # Some kernels cast `const` away, to update a cache in place, so the inputs too are shared or copied back.
        bindings: dict[int, Binding] = {}
        key: list[Any] = [dtypes]
        for index, name in enumerate(body.input_names):
            array = arrays[index]
            key += array.dtype, not array.ndim, array.size < CONSTANT_BELOW
            bindings[len(bindings)] = Memory(name, array)
            for part in body.layouts[name] if array.ndim else ():
                bindings[len(bindings)] = _layout(array, part)
        for name, value in parameters:
            key += name, type(value), value

        if verbose or (known := self._programs.get(tuple(key))) is None:
            signature = body.signature(arrays, dtypes, parameters)
            if verbose:
                print(f"Generated source code for `{body.name}`:\n```\n{body.write(signature)}\n```")
            known = self._programs[tuple(key)] = _program(body, self._directives, signature, self._math)
        pipeline = known[0].pipeline(known[1])
        try:
            threads, group = _sizes(pipeline.max_threads, *map(operator.index, (*grid, *threadgroup)))
        except TypeError:
            threads, group = extent("grid", grid), extent("threadgroup", threadgroup)

        results = []
        for index, name in enumerate(body.output_names):
            results.append(array := _make_output(dtype := dtypes[index], output_shapes[index]))
            if init_value is None:
                # On a GPU an element that the kernel skips holds old data. A zero there would let a test pass.
                bindings[len(bindings)] = Memory.of_output(name, array, 0 if dtype.kind in "biu" else _BYTE_OF_NAN)
            else:
                array[...] = np.array(init_value).astype(dtype)
                bindings[len(bindings)] = Memory.of_filled_output(name, array)
        pipeline.run(bindings, threads, group, self._goes_on)
        return results if is_numpy else values.output_arrays(body.name, results, inputs, output_dtypes)


@functools.cache
def _program(body: Body, directives: tuple[str, str], signature: Signature, mode: Math) -> tuple[Program, str]:
    """With the name of its kernel. It is shared, as many libraries make their kernel anew for every call."""
    include, header = _preamble()
    source = with_returns(f'#include "{header}"\n{body.write(signature, directives)}')
    return Program(source, mode, [include], alias=body.name), body.kernel_name(signature)


@functools.cache
def _preamble() -> tuple[str, str]:
    """An include directory, and the header in it that comes before every kernel."""
    if directories := package_headers("mlx", _MLX_PREAMBLE):
        return directories[0], _MLX_PREAMBLE
    return str(_OWN_PREAMBLE.parent), _OWN_PREAMBLE.name


@functools.lru_cache
def _sizes(max_threads: int, *sizes: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The grid and the threadgroup, from three numbers for each."""
    threads, group = extent("grid", sizes[:3]), extent("threadgroup", sizes[3:])
    # One that is too large stays as it is, and is reported: MLX tests the limit before it clamps.
    return threads, tuple(map(min, group, threads)) if math.prod(group) <= max_threads else group


def _make_output(dtype: np.dtype[Any], shape: Any) -> NDArray[Any]:
    try:
        return np.empty(shape if type(shape) is tuple else _shape(shape), dtype)
    except ValueError:
        _shape(shape)
        raise


def _layout(array: NDArray[Any], part: str) -> NDArray[Any]:
    if part == "strides":
        return np.array(array.strides, np.int64) // array.itemsize
    return np.array(array.shape if part == "shape" else [array.ndim], np.int32)


def _check_length(name: str, given: Any, expected: int) -> None:
    if not isinstance(given, (list, tuple, Sequence)):
        raise TypeError(f"`{name}` must be a list or a tuple, not a {type(given).__name__}")
    if len(given) != expected:
        raise UsageError(f"`{name}` must have a length of {expected}, not {len(given)}")


def _shape(shape: Any) -> tuple[int, ...]:
    if not hasattr(shape, "__iter__"):
        raise TypeError(f"each of `output_shapes` must be a shape, such as `({shape},)`")
    lengths = tuple(map(operator.index, shape))
    if lengths and min(lengths) < 0:
        raise UsageError(f"the output shape {lengths} has a negative length")
    return lengths


def _template_value(name: str, value: Any) -> TemplateValue:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer) and -(2**31) <= value < 2**31:
        return int(value)
    if value is None or isinstance(value, int | float | np.generic):
        raise UsageError(f"the template argument `{name}` must be a dtype, a bool or a 32-bit integer, not {value!r}")
    return values.dtype_of(value)
