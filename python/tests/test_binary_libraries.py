"""Binary libraries in Python. One module of AIR serves as a library."""

from pathlib import Path

import numpy as np
import pytest
from metal_assay import Device, KernelError, UsageError
from metal_assay._shader import Manner, ShaderLibrary


def test_a_library_is_made_of_a_file_or_of_its_bytes(reverse_air):
    device = Device()
    for library in (device.make_library(files=[reverse_air]), device.make_library(data=reverse_air.read_bytes())):
        assert [argument.name for argument in library.make_function("reverse").arguments] == ["values", "factor", "id"]
    with pytest.raises(UsageError, match="not a Metal library"):
        device.make_library(data=b"text")


@pytest.mark.parametrize("given", [str, Path, lambda path: bytearray(path.read_bytes())])
def test_what_load_metallib_gives_runs_with_checks(reverse_air, given):
    library = ShaderLibrary.of_metallib(given(reverse_air), Manner())
    values = np.arange(64, dtype=np.float32)
    library.reverse(values, 2.0)
    assert values.tolist() == list(range(126, -1, -2))
    with pytest.raises(KernelError, match="out-of-bounds"):
        library.reverse(np.zeros(60, np.float32), 2.0, threads=64)
