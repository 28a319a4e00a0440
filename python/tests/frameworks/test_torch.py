"""PyTorch programs as they are written for a Mac, and PyTorch's tensors given to assay's own functions."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import metal_assay as assay
import pytest
import torch

SOURCE = """
#include <c10/metal/error.h>
#include <c10/metal/special_math.h>

kernel void twice(device float* x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }
kernel void twice_bfloat(device bfloat* x, uint i [[thread_position_in_grid]]) { x[i] = x[i] + x[i]; }
kernel void twice_strided(device float* x, constant long& step, uint i [[thread_position_in_grid]]) { x[i * step] *= 2; }
kernel void erf(device float* x, uint i [[thread_position_in_grid]]) { x[i] = c10::metal::erf(x[i]); }
kernel void complain(constant long& n, device c10::metal::ErrorMessages* errors) {
    TORCH_REPORT_ERROR(errors, "index ", n, " is too large");
}
"""


@pytest.fixture(scope="module")
def lib() -> Any:
    return torch.mps.compile_shader(SOURCE)


def test_a_kernel_writes_a_tensor_in_place(lib: Any) -> None:
    x = torch.arange(6.0, device="mps")
    lib.twice(x[1:5])
    assert x.tolist() == [0, 2, 4, 6, 8, 5]
    lib.twice_bfloat(y := x.bfloat16())
    assert torch.equal(y.float(), 2 * x)


def test_the_headers_of_pytorch_and_its_error_buffer(lib: Any) -> None:
    x = torch.linspace(-3, 3, 50, device="mps")
    lib.erf(y := x.clone())
    torch.testing.assert_close(y, torch.erf(x))
    with pytest.raises(RuntimeError, match="index 17 is too large"):
        lib.complain(17, threads=1, error_buf_idx=1)


def test_a_strided_tensor_is_its_storage_with_a_warning_or_else_an_error(lib: Any) -> None:
    x = torch.ones(2, 2, device="mps")
    with pytest.warns(UserWarning, match="`x` is not contiguous"):
        lib.twice_strided(x[:, 1], 2)
    assert x.tolist() == [[1, 2], [1, 2]]
    with pytest.raises(assay.UsageError, match=r"call `.contiguous\(\)`"):
        assay.compile_shader(SOURCE).twice(x[:, 1])


def test_mps_tensors_say_where_they_are_and_moves_copy(lib: Any) -> None:
    assert torch.backends.mps.is_available()
    host = torch.ones(3)
    x = host.to("mps")
    lib.twice(x)
    back = x.cpu()
    lib.twice(x)
    torch.mps.synchronize()
    assert (host.tolist(), back.tolist(), x.tolist()) == ([1] * 3, [2] * 3, [4] * 3)
    on_mps = [x[1:], x + 1, x.half(), torch.empty_like(x), torch.ones(1, device=x.device), host.to(x), x.to(torch.int8)]
    on_mps.append(torch.as_tensor(host.numpy(), device="mps"))
    with torch.device("mps"):
        on_mps.append(torch.ones(1))
    assert [(tensor.device.type, tensor.is_mps) for tensor in on_mps] == [("mps", True)] * len(on_mps)
    on_cpu = [host, back, x.to("cpu"), torch.zeros_like(x, device="cpu"), host.copy_(x), x.to(host)]
    assert [tensor.device.type for tensor in on_cpu] == ["cpu"] * len(on_cpu)


def test_a_model_trains_on_mps() -> None:
    torch.manual_seed(0)
    model = torch.nn.Linear(2, 1).to("mps")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    x = torch.randn(32, 2, device="mps")
    for _ in range(100):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), x[:, :1] - x[:, 1:]).backward()
        optimizer.step()
    assert model.weight.device.type == model.weight.grad.device.type == "mps"
    assert model.weight[0].tolist() == pytest.approx([1, -1], abs=1e-2)


def test_metal_kernel_gives_tensors_for_tensors() -> None:
    kernel = assay.metal_kernel("same", ["a"], ["b"], "b[thread_position_in_grid.x] = a[thread_position_in_grid.x];")
    a = torch.nn.Parameter(torch.arange(12.0).bfloat16().reshape(3, 4)).T
    [b] = kernel(inputs=[a], output_shapes=[a.shape], output_dtypes=[a.dtype], grid=(12, 1, 1), threadgroup=(32, 1, 1))
    assert torch.equal(a, b)


FILL = "kernel void fill(device int* y, uint i [[thread_position_in_grid]]) { y[i] = 1; }"


@pytest.mark.assay_expect("uncovered")
@pytest.mark.parametrize("read", [torch.sum, torch.Tensor.cpu, str, lambda y: y.view(8, 8).T + 1])
def test_reading_what_a_kernel_left_out_of_an_empty_tensor_is_reported(read: Any) -> None:
    y = torch.empty(64, dtype=torch.int32, device="mps")
    torch.mps.compile_shader(FILL).fill(y, threads=4)
    read(y)


@pytest.mark.filterwarnings("error")
def test_an_empty_tensor_may_be_written_and_read_in_parts() -> None:
    fill, y = torch.mps.compile_shader(FILL).fill, torch.empty(64, dtype=torch.int32, device="mps")
    fill(y, threads=16)
    assert (y[:16].sum().item(), torch.zeros_like(y).shape) == (16, (64,))
    fill(y[16:48])
    y[48:] = 2
    assert y.sum().item() == 80


def doubled(lib: Any, x: Any) -> Any:
    assert x.is_mps
    result = torch.empty(x.shape, device="mps").copy_(x)
    lib.twice(result)
    return result


def test_a_backward_method_runs_on_mps(lib: Any) -> None:
    class Double(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, x: doubled(lib, x))

    x = torch.arange(3.0, requires_grad=True)
    Double.apply(x.to("mps")).square().sum().backward()
    assert (x.grad.tolist(), x.grad.device.type) == ([0, 8, 16], "cpu")


@pytest.mark.parametrize("other", ["cpu", None])
def test_a_custom_operator_runs_the_implementation_for_its_tensors(lib: Any, other: str | None) -> None:
    @torch.library.custom_op(f"test::scale_{other}", mutates_args=(), device_types=other)
    def scale(x: torch.Tensor) -> torch.Tensor:
        return 3 * x

    scale.register_kernel("mps", lambda x: doubled(lib, x))
    on_mps, on_cpu = scale(torch.ones(1, device="mps")), scale(torch.ones(1))
    assert (on_mps.item(), on_mps.is_mps, on_cpu.item(), on_cpu.is_mps) == (2, True, 3, False)


def test_another_thread_has_mps_too(lib: Any) -> None:
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: doubled(lib, torch.ones(1, device="mps"))).result().item() == 2


def test_an_override_of_an_aten_operator_runs_on_mps_alone_and_ends_with_its_library(lib: Any) -> None:
    library = torch.library.Library("aten", "IMPL")
    library.impl("neg", lambda x: doubled(lib, x), "MPS")
    x = torch.tensor([3.0], device="mps", requires_grad=True)
    y = -(x + 1)
    y.backward()
    # The gradient of a negation is a negation.
    assert (y.item(), y.is_mps, x.grad.item(), (-torch.tensor(3.0)).item()) == (8, True, 2, -3)
    del library
    assert (-x).item() == -3


@pytest.mark.parametrize("name", ["mm", "matmul"])
def test_an_override_can_fall_back_on_pytorchs_own(lib: Any, name: str) -> None:
    def product(keyset: Any, a: Any, b: Any) -> Any:
        plain = getattr(torch.ops.aten, name).default.redispatch(keyset.remove(torch._C.DispatchKey.MPS), a, b)
        return doubled(lib, plain)

    library = torch.library.Library("aten", "IMPL")
    library.impl(name, product, "MPS", with_keyset=True)
    on_mps, on_cpu = torch.ones(1, 3, device="mps"), torch.ones(1, 3)
    assert ((on_mps @ on_mps.T).item(), (on_cpu @ on_cpu.T).item()) == (6, 3)


def test_an_override_can_call_the_kernel_that_it_replaces() -> None:
    original, library = torch.library.get_kernel("aten::abs", "MPS"), torch.library.Library("aten", "IMPL")
    library.impl("abs", lambda keyset, x: original.call_boxed(keyset, x) + 1, "MPS", with_keyset=True)
    assert torch.tensor(-3.0, device="mps").abs().item() == 4


def test_an_override_of_copying_sees_both_devices() -> None:
    def copy(keyset: Any, x: Any, **options: Any) -> Any:
        moves.append((x.device.type, options["device"].type))
        return torch.ops.aten._to_copy.default.redispatch(keyset, x, **options)

    moves, library = [], torch.library.Library("aten", "IMPL")
    library.impl("_to_copy", copy, "MPS", with_keyset=True)
    back = torch.ones(1).double().float().to("mps").half().to("cpu")
    assert moves == [("cpu", "mps"), ("mps", "mps"), ("mps", "cpu")]
    assert (back.item(), back.dtype, back.is_mps) == (1, torch.float16, False)


def test_random_numbers_on_mps_follow_their_seed() -> None:
    expected = torch.rand(3, generator=torch.Generator().manual_seed(5)).tolist()
    generator = torch.Generator(device="mps").manual_seed(5)
    assert isinstance(generator, torch.Generator)
    assert torch.rand(3, device="mps", generator=generator).tolist() == expected
    torch.mps.manual_seed(5)
    with torch.random.fork_rng(device_type="mps"):
        assert torch.rand(3, device="mps").tolist() == expected
    assert torch.rand(3, device="mps").tolist() == expected


def test_timing_autocast_and_checkpoints(tmp_path: Path) -> None:
    start, end = torch.mps.Event(enable_timing=True), torch.mps.Event(enable_timing=True)
    start.record()
    with torch.mps.profiler.profile(), torch.autocast("mps"):
        x = torch.ones(2, 2, device="mps") @ torch.ones(2, 2, device="mps")
    end.record()
    assert x.dtype == torch.float16 and start.elapsed_time(end) > 0
    torch.save(x, tmp_path / "x.pt")
    loaded = torch.load(tmp_path / "x.pt", map_location="mps")
    assert loaded.is_mps and torch.equal(loaded, x) and torch.ones(1).type_as(x).is_mps


def test_load_metallib_runs_a_binary_library(reverse_air: Path) -> None:
    values = torch.arange(64.0, device="mps")
    torch.mps.load_metallib(reverse_air).reverse(values, 2.0)
    assert values.tolist() == list(range(126, -1, -2))
