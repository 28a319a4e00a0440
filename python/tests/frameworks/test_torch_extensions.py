"""An extension in Objective-C++, which is built as for a Mac. Its faults each have a program with its own report."""

import importlib
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import pytest
import torch
import torch.utils.cpp_extension

SOURCES = Path(__file__).parent / "extension"
ASSAY = [sys.executable, "-m", "metal_assay", "exec"]

INLINE = """
#import <Metal/Metal.h>
void clear(torch::Tensor x) {
    id<MTLBlitCommandEncoder> blit = [torch::mps::get_command_buffer() blitCommandEncoder];
    [blit fillBuffer:(__bridge id<MTLBuffer>)x.storage().data() range:NSMakeRange(0, x.nbytes()) value:0];
    [blit endEncoding];
}
"""

# Each call, its finding's kind, and the tag of a line that this names.
FAULTS = [
    ("e.in_stream('shift', torch.zeros_like(x), x)", "out-of-bounds", "dispatch"),
    ("e.in_own_encoder('total', torch.zeros_like(x), x)", "data-race", "dispatch"),
    ("e.in_stream('add', torch.empty_like(x), x).cpu()", "uninitialized", "dispatch"),
    ("e.in_stream('twice', torch.empty(512, device='mps'), x).cpu()", "uncovered", "dispatch"),
    ("e.in_stream('twice', torch.empty_like(x), torch.ones(256))", "invalid-binding", "cpu_tensor"),
    ("e.beside_stream_encoder(x, False)", "api-misuse", "second_encoder"),
    ("e.operator_in_encoder(x)", "api-misuse", "operator_in_encoder"),
    ("e.operator_in_queue(x)", "api-misuse", "operator_in_queue"),
    ("e.first(x)", "api-misuse", "elements"),
    ("e.in_own_queue(x, True, False).cpu()", "hazard", "dispatch"),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = shutil.copytree(SOURCES, tmp_path_factory.mktemp("built") / "extension")
    subprocess.run([*ASSAY, "--as-mac", sys.executable, "setup.py", "build_ext", "--inplace"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def e(built: Path) -> Any:
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(built)
        return importlib.import_module("extension")


@pytest.fixture
def x() -> Any:
    return torch.arange(256.0, device="mps")


def values(tensor: Any) -> list[float]:
    assert tensor.is_mps
    return list(tensor.tolist())


def line(factor: float, offset: float = 0) -> list[float]:
    return [factor * index + offset for index in range(256)]


def execute(built: Path, call: str, status: int) -> Any:
    # The tensor is older than the extension, as where that is loaded at its first use.
    program = f"import torch\nx = torch.ones(256).to('mps')\nimport extension as e\n{call}"
    command = [*ASSAY, "--format=json", sys.executable, "-c", program]
    result = subprocess.run(command, cwd=built, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr + result.stdout
    return result


def test_native_code_is_told_the_device(e: Any, x: Any) -> None:
    assert [e.device(x), e.device(x.cpu()), e.has_mps()] == ["mps:0", "cpu", True]
    with pytest.raises(RuntimeError, match="must be on MPS"):
        e.scale(x.cpu(), 2)
    with pytest.raises(RuntimeError, match="same device"):
        e.sum(x, x.cpu())
    with pytest.raises(TypeError, match="float64"):
        e.moved(x.cpu().double())


def test_a_move_in_native_code_copies(e: Any, x: Any) -> None:
    back = e.moved(there := e.moved(x))
    there += 1
    assert (there.device.type, e.first(there), values(x), values(back)) == ("cpu", 1, line(1), line(1))


@pytest.mark.parametrize("way", ["in_own_encoder", "in_stream"])
def test_operators_and_kernels_keep_their_order(e: Any, x: Any, way: str) -> None:
    run = getattr(e, way)
    y = run("twice", torch.empty_like(x), x)
    x += 1
    run("add", y, x)
    assert values(run("twice", torch.empty_like(x), y + 1)) == line(6, 4)


def test_a_view_is_bound_at_its_offset(e: Any, x: Any) -> None:
    e.in_stream("add", x[:2], x[4:6])
    assert values(x[:3]) == [4, 6, 2]


def test_operators_in_native_code_keep_their_order(e: Any, x: Any) -> None:
    assert values(e.between_operators(x)) == line(4, 3)
    assert values(e.scale(x.half()[::2], 2)) == line(2)[::2]
    assert values(e.beside_stream_encoder(x, True)) == line(3)


def test_other_ways_to_run_a_kernel(e: Any, x: Any) -> None:
    assert values(e.through_function(x)) == line(-2)
    assert values(e.in_own_queue(x, True, True)) == line(2)
    assert e.first_of_contents(x + 4, True) == 8


def test_a_shader_of_python_follows_the_stream(e: Any, x: Any) -> None:
    source = "kernel void next(device float* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }"
    torch.mps.compile_shader(source).next(y := e.scale(x, 2))
    assert values(e.scale(y, 2)) == line(4, 2)


def test_a_resized_tensor_gets_a_new_buffer(e: Any, x: Any) -> None:
    y = e.scale(x[:4], 1).resize_(256)
    assert values(e.in_stream("twice", y, x)) == line(2)


def test_an_operator_runs_its_implementation_for_the_device(e: Any, x: Any) -> None:
    assert values(torch.ops.assay_tests.scale(x, 5)) == line(5)
    assert torch.ops.assay_tests.scale(x.cpu(), 5).tolist() == line(0)


@pytest.mark.parametrize("device", ["mps", "cpu"])
def test_gradients_are_on_mps(e: Any, x: Any, device: str) -> None:
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _, x: e.scale(x, 2))
        backward = staticmethod(lambda _, gradient: e.scale(gradient, 2))

    y = e.triple(Double.apply(x.requires_grad_().square()) * 5)
    y.to(device).square().sum().backward()
    # The loss is 900 x^4.
    assert values(x.grad) == pytest.approx([3600 * index**3 for index in range(256)], rel=1e-5)


def test_threads_share_the_stream(e: Any, x: Any) -> None:
    results = {}

    def work(gain: int) -> None:
        results[gain] = [values(torch.ops.assay_tests.scale(e.scale(x, gain), 2)) for _ in range(20)]

    threads = [threading.Thread(target=work, args=[gain]) for gain in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert results == {gain: [line(2 * gain)] * 20 for gain in range(4)}


def test_load_inline(x: Any, tmp_path: Path) -> None:
    options = {"extra_cflags": ["-ObjC++", "-fobjc-arc"], "extra_ldflags": ["-framework", "Metal"]}
    module = torch.utils.cpp_extension.load_inline(
        "inline", INLINE, functions="clear", build_directory=str(tmp_path), **options
    )
    module.clear(x)
    assert values(x) == line(0)


@pytest.mark.parametrize(("call", "kind", "tag"), FAULTS)
def test_a_fault_is_found_at_its_line(built: Path, call: str, kind: str, tag: str) -> None:
    [finding] = json.loads(execute(built, call, status=int(kind != "uncovered")).stdout)["findings"]
    places = [(built / place["file"], place["line"]) for place in finding["locations"]]
    lines = [path.read_text().splitlines()[number - 1] for path, number in places if path.is_file()]
    assert finding["kind"] == kind and any(text.endswith(f"// {tag}") for text in lines), finding


@pytest.mark.parametrize(("call", "name"), [("e.graph()", "`MPSGraph`"), ("e.cached_graph()", "make_mps_graph`")])
def test_a_graph_is_refused_by_name(built: Path, call: str, name: str) -> None:
    assert name in execute(built, call, status=3).stderr
