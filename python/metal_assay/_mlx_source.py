"""The kernel that MLX writes around a body, to the letter."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._origin import placed

CONSTANT_BELOW = 8
"""An input with fewer elements is in the `constant` address space."""

_ATTRIBUTES = {
    "dispatch_quadgroups_per_threadgroup": "uint",
    "dispatch_simdgroups_per_threadgroup": "uint",
    "dispatch_threads_per_threadgroup": "uint3",
    "grid_origin": "uint3",
    "grid_size": "uint3",
    "quadgroup_index_in_threadgroup": "uint",
    "quadgroups_per_threadgroup": "uint",
    "simdgroup_index_in_threadgroup": "uint",
    "simdgroups_per_threadgroup": "uint",
    "thread_execution_width": "uint",
    "thread_index_in_quadgroup": "uint",
    "thread_index_in_simdgroup": "uint",
    "thread_index_in_threadgroup": "uint",
    "thread_position_in_grid": "uint3",
    "thread_position_in_threadgroup": "uint3",
    "threadgroup_position_in_grid": "uint3",
    "threadgroups_per_grid": "uint3",
    "threads_per_grid": "uint3",
    "threads_per_simdgroup": "uint",
    "threads_per_threadgroup": "uint3",
}

_LAYOUT = {"shape": "int*", "strides": "int64_t*", "ndim": "int&"}
"""What a body may ask about an input `x`, as `x_shape` and so on."""

TemplateValue = bool | int | np.dtype[Any]


@functools.cache
def type_name(dtype: np.dtype[Any]) -> str:
    return {"float32": "float", "bool": "bool"}.get(dtype.name, f"{dtype.name}_t")


class Signature(NamedTuple):
    """All that the source takes from a call."""

    inputs: tuple[tuple[str, bool, bool], ...]
    """The type of each, whether it has no axes, and whether it is in the `constant` address space."""
    outputs: tuple[str, ...]
    template: tuple[tuple[str, str, str], ...]
    """The kind, the name and the value of each parameter."""


@dataclass(frozen=True)
class Body:
    """What is known of a kernel before it is called."""

    name: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    source: str
    header: str
    atomic_outputs: bool

    @functools.cached_property
    def layouts(self) -> dict[str, list[str]]:
        """Which of `shape`, `strides` and `ndim` follow each input among the arguments, if it has axes."""
        return {name: [part for part in _LAYOUT if f"{name}_{part}" in self.source] for name in self.input_names}

    @staticmethod
    def signature(
        inputs: Sequence[NDArray[Any]], outputs: Sequence[np.dtype[Any]], template: Sequence[tuple[str, TemplateValue]]
    ) -> Signature:
        return Signature(
            tuple([(type_name(array.dtype), not array.ndim, array.size < CONSTANT_BELOW) for array in inputs]),
            tuple(map(type_name, outputs)),
            tuple([(_kind(value), name, _spell(value)) for name, value in template]),
        )

    def kernel_name(self, signature: Signature) -> str:
        """A name that differs for any two calls that need different source."""
        parts = ["custom_kernel", self.name]
        if signature.template:
            values = ("ft"[int(value)] if kind == "bool" else value for kind, _, value in signature.template)
            parts.append("_".join(values).replace("-", "_"))
        parts += [kind + ("s" if is_scalar else "c" * is_constant) for kind, is_scalar, is_constant in signature.inputs]
        return "_".join([*parts, *signature.outputs])

    def write(self, signature: Signature, directives: tuple[str, str] = ("", "")) -> str:
        """The header, the kernel and its instantiation. The directives give the header and the body their places."""
        header, source = placed(self.header, directives[0]), placed(self.source, directives[1], "}")
        inputs, outputs, template = signature
        buffers = []
        for name, (kind, is_scalar, is_constant) in zip(self.input_names, inputs, strict=True):
            buffers.append(f"const {'constant' if is_constant else 'device'} {kind}{'&' if is_scalar else '*'} {name}")
            buffers += [f"const constant {_LAYOUT[part]} {name}_{part}" for part in self.layouts[name] if not is_scalar]
        for name, kind in zip(self.output_names, outputs, strict=True):
            buffers.append(f"device atomic<{kind}>* {name}" if self.atomic_outputs else f"device {kind}* {name}")
        parameters = [f"  {buffer} [[buffer({index})]]" for index, buffer in enumerate(buffers)]
        parameters += [f"  {kind} {name} [[{name}]]" for name, kind in _ATTRIBUTES.items() if name in self.source]

        name = self.kernel_name(signature)
        last = len(parameters) - 1
        if len(parameters) == len(buffers):
            # Without attributes, MLX forgets the layout arguments when it looks for the last parameter, and may close
            # the list too soon. Such a kernel does not compile on a Mac, so it must not here.
            last = max(len(buffers) - len(outputs), len(inputs) + len(outputs) - 1)
        listed = "".join(text + (",\n" if at < last else ") {\n") for at, text in enumerate(parameters))
        kernel = f"[[kernel]] void {name}(\n{listed}{source}\n"
        if not template:
            return header + kernel
        declared = ", ".join(f"{kind} {parameter}" for kind, parameter, _ in template)
        instance = f"{name}<{', '.join(value for *_, value in template)}>"
        instantiation = f'template [[host_name("{name}")]] [[kernel]] decltype({instance}) {instance};'
        return f"{header}template <{declared}>\n{kernel}\n{instantiation}\n"


def _kind(value: TemplateValue) -> str:
    return "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "typename"


def _spell(value: TemplateValue) -> str:
    return str(int(value)) if isinstance(value, int) else type_name(value)
