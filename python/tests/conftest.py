import os
import subprocess
from pathlib import Path

import metal_assay as assay
import pytest
from gpu import Gpu

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True, scope="session")
def shared_cache(pytestconfig):
    """Kernels compile once for all processes, although pytester gives each a home of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASSAY_CACHE_DIR", os.environ.get("ASSAY_CACHE_DIR") or str(pytestconfig.cache.mkdir("kernels")))
        yield


@pytest.fixture
def gpu() -> Gpu:
    return Gpu(assay.Device())


@pytest.fixture
def reverse_air(tmp_path):
    """A module of AIR, which serves as a binary library."""
    clang, assembly = os.environ.get("ASSAY_CLANG", "clang-22"), Path(__file__).parents[2] / "tests/air/reverse.ll"
    flags = ["-cc1", "-triple", "nvptx64", "-x", "ir", "-emit-llvm-bc", "-w"]
    subprocess.run([clang, *flags, assembly, "-o", tmp_path / "reverse.air"], check=True)
    return tmp_path / "reverse.air"
