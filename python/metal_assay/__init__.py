"""Runs Apple Metal compute code without a Mac, and explains its silent failures.

`compile_shader` and `metal_kernel` follow PyTorch and MLX. `Device` is Metal's host API, in snake case.
"""

import importlib as _importlib
import typing as _typing

from ._default import default_device
from ._findings import (
    Dispatch,
    Finding,
    InternalError,
    KernelError,
    KernelWarning,
    Location,
    UnsupportedError,
    UsageError,
)
from ._native import (
    ArgumentEncoder,
    BlitCommandEncoder,
    Buffer,
    CommandBuffer,
    CommandQueue,
    ComputeCommandEncoder,
    ComputePipelineState,
    Device,
    DynamicLibrary,
    Event,
    Fence,
    Function,
    FunctionHandle,
    Heap,
    IndirectCommandBuffer,
    IndirectComputeCommand,
    Library,
    Metal4ArgumentTable,
    Metal4CommandAllocator,
    Metal4CommandBuffer,
    Metal4CommandQueue,
    Metal4CommitFeedback,
    Metal4ComputeCommandEncoder,
    Region,
    Report,
    ResidencySet,
    Resource,
    SamplerState,
    SharedEvent,
    Tensor,
    Texture,
    TextureDescriptor,
    VisibleFunctionTable,
    __version__,
    device_names,
)
from ._reflection import Argument, DataType, FunctionConstant, Member

if _typing.TYPE_CHECKING:
    from . import frameworks as frameworks
    from ._mlx_kernel import metal_kernel
    from ._shader import compile_shader
else:

    def __getattr__(name: str) -> object:
        if name == "frameworks":
            return _importlib.import_module(".frameworks", __name__)
        # These import NumPy, without which the command and pytest start sooner.
        if module := {"compile_shader": "._shader", "metal_kernel": "._mlx_kernel"}.get(name):
            return globals().setdefault(name, getattr(_importlib.import_module(module, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Argument",
    "ArgumentEncoder",
    "BlitCommandEncoder",
    "Buffer",
    "CommandBuffer",
    "CommandQueue",
    "ComputeCommandEncoder",
    "ComputePipelineState",
    "DataType",
    "Device",
    "Dispatch",
    "DynamicLibrary",
    "Event",
    "Fence",
    "Finding",
    "Function",
    "FunctionConstant",
    "FunctionHandle",
    "Heap",
    "IndirectCommandBuffer",
    "IndirectComputeCommand",
    "InternalError",
    "KernelError",
    "KernelWarning",
    "Library",
    "Location",
    "Member",
    "Metal4ArgumentTable",
    "Metal4CommandAllocator",
    "Metal4CommandBuffer",
    "Metal4CommandQueue",
    "Metal4CommitFeedback",
    "Metal4ComputeCommandEncoder",
    "Region",
    "Report",
    "ResidencySet",
    "Resource",
    "SamplerState",
    "SharedEvent",
    "Tensor",
    "Texture",
    "TextureDescriptor",
    "UnsupportedError",
    "UsageError",
    "VisibleFunctionTable",
    "__version__",
    "compile_shader",
    "default_device",
    "device_names",
    "metal_kernel",
]
