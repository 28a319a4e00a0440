"""Gives PyTorch for Linux the parts of `torch.mps` that custom kernels need."""

import os

import torch

from .._shader import Manner, ShaderLibrary
from . import _is_collected, _torch_callbacks, _torch_services
from ._torch_device import PretendMps
from ._torch_marks import place_of


def install() -> None:
    manner = Manner(as_on_mac=True, goes_on=_is_collected(), is_on_cpu=lambda tensor: place_of(tensor) == "cpu")
    torch.mps.compile_shader = lambda source: ShaderLibrary.of_source(source, manner)
    torch.mps.load_metallib = lambda source: ShaderLibrary.of_metallib(source, manner)
    _torch_services.install()
    _torch_callbacks.install()
    PretendMps().__enter__()
    # `torch.compile` would generate code for a device that is not there.
    os.environ["TORCHDYNAMO_DISABLE"] = "1"
