"""One dispatch, from encoding to completion, for the hosts that hide Metal's objects."""

import importlib.util
import operator
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from ._default import default_device
from ._findings import KernelError, UsageError
from ._native import Buffer, Device, HostType, Library, Memory, launch
from ._shader_types import element

Math: TypeAlias = Literal["fast", "relaxed", "safe"]
Binding: TypeAlias = Memory | list[Memory] | Buffer | NDArray[Any] | bytes | tuple[NDArray[Any], HostType | None]
"""A list stands for the GPU addresses of its items, and the last three are values for `setBytes`."""

_LEAVES_NO_RESULT = {
    "api-misuse",
    "compile-error",
    "hang",
    "invalid-binding",
    "invalid-dispatch",
    "unsupported-feature",
}


class Pipeline:
    """A kernel on one device."""

    def __init__(self, device: Device, library: Library, name: str) -> None:
        function = library.make_function(name)
        self.arguments = {argument.index: argument for argument in function.arguments if argument.kind == "buffer"}
        self.elements = {index: element(argument.data_type) for index, argument in self.arguments.items()}
        self.state = device.make_compute_pipeline_state(function)
        self.max_threads = self.state.max_total_threads_per_threadgroup
        self._queue = device.make_command_queue()

    def run(self, bindings: dict[int, Binding], threads: Sequence[int], group: Sequence[int], goes_on: bool) -> None:
        """With `goes_on`, errors that leave the dispatch a result are not raised: someone else reports them."""
        if 0 in threads:
            return
        try:
            launch(self._queue, self.state, bindings, threads, group)
        except KernelError as error:
            errors = {finding.kind for finding in error._findings if finding.severity == "error"}
            if not goes_on or errors & _LEAVES_NO_RESULT:
                raise


class Program:
    """Source text, or the bytes or the path of a `.metallib`, compiled for each device that it comes to run on."""

    def __init__(
        self,
        source: str | bytes | Path,
        math: Math,
        include: Sequence[str] = (),
        device: Device | None = None,
        alias: str = "",
        functions: Literal["fast", "precise"] = "fast",
    ) -> None:
        """`alias` is the name that the user gave its kernel, if the source has another."""
        self._alias, self._functions = alias, functions
        self._source, self._math, self._include, self._device = source, math, include, device
        self._libraries: dict[Device, Library] = {}
        self._pipelines: dict[tuple[Device, str], Pipeline] = {}

    def library(self) -> Library:
        device = self._device or default_device()
        if device not in self._libraries:
            self._libraries[device] = self._open(device)
        return self._libraries[device]

    def _open(self, device: Device) -> Library:
        if isinstance(self._source, bytes):
            return device.make_library(data=self._source)
        if isinstance(self._source, Path):
            return device.make_library(files=[self._source])
        return device.make_library(self._source, include=self._include, math=self._math, math_functions=self._functions)

    def compile_all(self) -> None:
        """Raises the compile errors of every kernel now, as Metal does, and not at each one's first use."""
        _ = self.library().function_constants

    def pipeline(self, name: str) -> Pipeline:
        key = self._device or default_device(), name
        if pipeline := self._pipelines.get(key):
            return pipeline
        if self._alias:
            key[0]._alias_kernel(name, self._alias)
        return self._pipelines.setdefault(key, Pipeline(key[0], self.library(), name))


def extent(name: str, value: Any) -> tuple[int, ...]:
    """One to three numbers of threads."""
    if type(value) is int and value >= 0:
        return (value,)
    try:
        numbers = tuple(map(operator.index, value if isinstance(value, (tuple, list, Sequence)) else [value]))
    except TypeError:
        raise TypeError(f"`{name}` must be one to three whole numbers, not {value!r}") from None
    if not 1 <= len(numbers) <= 3 or min(numbers) < 0:
        raise UsageError(f"`{name}` must be one to three numbers, none of them negative, not {value!r}")
    return numbers


def package_headers(package: str, part: str) -> list[str]:
    """The include directory that has this part of an installed package, if any has. The package is not imported."""
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else importlib.util.find_spec(package)
    # conda keeps headers with those of the whole environment.
    roots = [*(spec.submodule_search_locations or ()), sys.prefix] if spec else []
    return [str(Path(root, "include")) for root in roots if Path(root, "include", part).exists()][:1]
