"""Binary libraries in Python. One module of AIR serves as a library."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from metal_assay import Device, KernelError, UsageError
from metal_assay._shader import Manner, ShaderLibrary

ASSEMBLY = Path(__file__).parents[2] / "tests/air/reverse.ll"


@pytest.fixture
def path(tmp_path):
    clang = os.environ.get("ASSAY_CLANG", "clang-22")
    flags = ["-cc1", "-triple", "nvptx64", "-x", "ir", "-emit-llvm-bc", "-w"]
    subprocess.run([clang, *flags, ASSEMBLY, "-o", tmp_path / "reverse.air"], check=True)
    return tmp_path / "reverse.air"


def test_a_library_is_made_of_a_file_or_of_its_bytes(path):
    device = Device()
    for library in (device.make_library(files=[path]), device.make_library(data=path.read_bytes())):
        assert [argument.name for argument in library.make_function("reverse").arguments] == ["values", "factor", "id"]
    with pytest.raises(UsageError, match="not a Metal library"):
        device.make_library(data=b"text")


@pytest.mark.parametrize("given", [str, Path, lambda path: bytearray(path.read_bytes())])
def test_what_load_metallib_gives_runs_with_checks(path, given):
    library = ShaderLibrary.of_metallib(given(path), Manner())
    values = np.arange(64, dtype=np.float32)
    library.reverse(values, 2.0)
    assert values.tolist() == list(range(126, -1, -2))
    with pytest.raises(KernelError, match="out-of-bounds"):
        library.reverse(np.zeros(60, np.float32), 2.0, threads=64)
