"""What programs use around their kernels on MPS: random numbers, timing, memory figures, autocast and checkpoints."""

import functools
import sys
import time
from typing import Any

import torch

from .._default import default_device
from ._torch_extensions import synchronize
from ._torch_marks import mark, names_mps, tensors
from ._torch_refusals import MpsGenerator

_RealGenerator: Any = torch.Generator


class Event:
    """The work before it is done when it is recorded, so an event is a time."""

    def __init__(self, enable_timing: bool = False) -> None:
        self.record()

    def record(self) -> None:
        synchronize()
        self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        pass

    wait = synchronize

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        return 1000 * (end_event._seconds - self._seconds)


class _OfAnyGenerator(type(_RealGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _RealGenerator)


class Generator(_RealGenerator, metaclass=_OfAnyGenerator):  # type: ignore[misc]
    def __new__(cls, device: Any = "cpu") -> Any:
        return MpsGenerator("cpu") if names_mps(device) else _RealGenerator(device)


def install() -> None:
    mps, backend = torch.mps, torch.backends.mps
    backend.is_available = backend.is_built = mps.is_available = lambda: True
    backend.is_macos_or_newer = backend.is_macos13_or_newer = lambda *_, **__: True
    backend.get_name, backend.get_core_count = lambda: default_device().name, lambda: 8
    mps.device_count = lambda: 1
    mps.synchronize = torch.accelerator.synchronize = lambda *_, **__: synchronize()
    mps.empty_cache = mps.set_per_process_memory_fraction = lambda *_, **__: None
    mps.profiler.start = mps.profiler.stop = mps.empty_cache
    mps.profiler.is_metal_capture_enabled = mps.profiler.is_capturing_metal = lambda: False
    mps.current_allocated_memory = mps.driver_allocated_memory = lambda: 0
    mps.recommended_max_memory = lambda: default_device().recommended_max_working_set_size
    mps.Event, torch.Generator = Event, Generator
    for name, answer in {"is_available": True, "device_count": 1, "current_accelerator": torch.device("mps")}.items():
        setattr(torch.accelerator, name, _answering_programs(getattr(torch.accelerator, name), answer))
    _mark_unseen_constructors()

    generator = torch.default_generator
    mps._get_default_mps_generator = lambda: generator
    mps.manual_seed = lambda seed: generator.manual_seed(seed) and None

    torch.autocast.__init__ = _autocast_on_cpu(torch.autocast.__init__)
    # Before PyTorch's own, whose priorities begin at 10.
    torch.serialization.register_package(1, lambda storage: None, _restore)


def _answering_programs(function: Any, answer: object) -> Any:
    """PyTorch itself still gets the truth, as it would go on to use the device's streams and pinned memory."""

    @functools.wraps(function)
    def ask(*args: Any, **kwargs: Any) -> Any:
        is_torch = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0] == "torch"
        return function(*args, **kwargs) if is_torch else answer

    return ask


def _mark_unseen_constructors() -> None:
    """These make CPU tensors, and no mode hears of it."""

    def marking(constructor: Any) -> Any:
        @functools.wraps(constructor)
        def call(*args: Any, **kwargs: Any) -> Any:
            mark(tensor := constructor(*args, **kwargs), "cpu")
            return tensor

        return call

    def initialize(tensor: Any, *args: Any, **kwargs: Any) -> None:
        is_new = all(isinstance(value, int | list | tuple) for value in args) and not list(tensors(args))
        if type(tensor) is torch.Tensor and is_new and not kwargs:
            mark(tensor, "cpu")

    torch.from_numpy, torch.frombuffer = marking(torch.from_numpy), marking(torch.frombuffer)
    torch.Tensor.__init__ = initialize


def _autocast_on_cpu(initialize: Any) -> Any:
    @functools.wraps(initialize)
    def call(self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any) -> None:
        if device_type == "mps":
            device_type, dtype = "cpu", dtype or torch.float16
        initialize(self, device_type, dtype, *args, **kwargs)

    return call


def _restore(storage: Any, location: str) -> Any:
    if not names_mps(location):
        return None
    mark(torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage))
    return storage
