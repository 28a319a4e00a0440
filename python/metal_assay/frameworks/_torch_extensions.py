"""The library that `assay cc` links into PyTorch's extensions, which has the MPS stream. It calls `attach` as it is loaded.

From then on it keeps the marks of storages, as an extension asks for them without Python's lock.
"""

import atexit
import ctypes
import enum
import gc
import os
from collections.abc import Callable
from typing import Any

import torch

MARK = "_assay_place"
"""The attribute of a storage that holds its place until then."""
PLACES = (None, "cpu", "mps")
"""By the library's numbers."""

library: Any = None


class Caller(enum.IntEnum):
    """Who calls the operators of a thread. The library sees those of all but Python."""

    PYTHON = 0
    EXTENSION = 1
    AUTOGRAD = 2


def attach(path: bytes) -> None:
    global library
    # Its calls keep Python's lock, which is all that orders the threads of many extensions.
    loaded = ctypes.PyDLL(os.fsdecode(path))
    loaded.assay_place_of.argtypes = [ctypes.c_void_p]
    loaded.assay_set_place.argtypes = [ctypes.c_void_p, ctypes.c_int]
    loaded.assay_check_storage_read.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    for storage in gc.get_objects():
        if type(storage) is torch.UntypedStorage and MARK in vars(storage):
            loaded.assay_set_place(storage._cdata, PLACES.index(vars(storage)[MARK]))
    library = loaded
    # Kernels whose results nobody reads are checked too.
    atexit.register(synchronize)


def synchronize() -> None:
    """Runs what extensions have encoded on the stream."""
    if library is not None:
        library.assay_synchronize()


def call_as(caller: Caller, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    outer = Caller.EXTENSION if library is None else library.assay_set_caller(caller)
    try:
        return function(*args, **kwargs)
    finally:
        if library is not None:
            library.assay_set_caller(outer)
