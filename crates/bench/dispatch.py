"""The cost of a small warm dispatch from Python, beside pyopencl on PoCL. The target is at most twice as much."""

import statistics
import time
from collections.abc import Callable

import metal_assay as assay
import numpy as np
import pyopencl as cl

THREADS, TURNS, CALLS_PER_TURN = 256, 40, 50
WARMING_CALLS = 5000
"""assay interprets a kernel at first, and compiles one as small as these after some thousand calls."""

METAL = "kernel void add(device float* x, constant float& step, uint i [[thread_position_in_grid]]) { x[i] += step; }"
OPENCL = """
kernel void add(global float* x, float step) { x[get_global_id(0)] += step; }
kernel void next(global const float* x, global float* y) { y[get_global_id(0)] = x[get_global_id(0)] + 1; }
"""
STEP = np.float32(1)

Contestant = tuple[Callable[[], object], Callable[[], np.ndarray]]
"""What dispatches once and waits, and what gives the values afterwards."""


def zeros() -> np.ndarray:
    return np.zeros(THREADS, np.float32)


def pocl_kernel(name: str) -> tuple[cl.Context, cl.CommandQueue, cl.Kernel]:
    [platform] = [platform for platform in cl.get_platforms() if platform.name == "Portable Computing Language"]
    context = cl.Context(platform.get_devices()[:1])
    return context, cl.CommandQueue(context), cl.Kernel(cl.Program(context, OPENCL).build(), name)


def pocl() -> Contestant:
    context, queue, kernel = pocl_kernel("add")
    kernel.set_scalar_arg_dtypes([None, np.float32])
    x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=zeros())

    def read() -> np.ndarray:
        cl.enqueue_copy(queue, values := zeros(), x)
        return values

    return lambda: kernel(queue, (THREADS,), (THREADS,), x, STEP).wait(), read


def pocl_to_new_array() -> Contestant:
    """It works in the arrays' own memory, and so copies nothing."""
    (context, queue, kernel), last = pocl_kernel("next"), [zeros()]

    def dispatch() -> None:
        result = np.empty(THREADS, np.float32)
        x = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=last[0])
        y = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=result)
        kernel(queue, (THREADS,), (THREADS,), x, y)
        cl.enqueue_copy(queue, result, y)
        last[0] = result

    return dispatch, lambda: last[0]


def host_api() -> Contestant:
    device = assay.Device()
    pipeline = device.make_compute_pipeline_state(device.make_library(METAL).make_function("add"))
    queue, x = device.make_command_queue(), device.make_buffer(zeros())

    def dispatch() -> None:
        commands = queue.make_command_buffer()
        with commands.make_compute_command_encoder() as encoder:
            encoder.set_compute_pipeline_state(pipeline)
            encoder.set_buffer(x, 0, 0)
            encoder.set_bytes(STEP, 1)
            encoder.dispatch_threads(THREADS, THREADS)
        commands.commit()
        commands.wait_until_completed()

    return dispatch, x.read


def compile_shader() -> Contestant:
    kernel, x = assay.compile_shader(METAL).add, zeros()
    return lambda: kernel(x, 1.0, threads=THREADS, group_size=THREADS), lambda: x


def metal_kernel() -> Contestant:
    body = "uint i = thread_position_in_grid.x; y[i] = x[i] + 1;"
    kernel, last = assay.metal_kernel("add", ["x"], ["y"], body), [zeros()]
    sizes = {"grid": (THREADS, 1, 1), "threadgroup": (THREADS, 1, 1)}

    def dispatch() -> None:
        last[:] = kernel(inputs=last, output_shapes=[(THREADS,)], output_dtypes=[np.float32], **sizes)

    return dispatch, lambda: last[0]


def compare(title: str, contestants: dict[str, Contestant]) -> None:
    """They take turns, so that a busy machine slows all alike. The first is the peer."""
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for dispatch, _ in contestants.values():
        for _ in range(WARMING_CALLS):
            dispatch()
    for _ in range(TURNS):
        for name, (dispatch, _) in contestants.items():
            for _ in range(CALLS_PER_TURN):
                start = time.perf_counter()
                dispatch()
                seconds[name].append(time.perf_counter() - start)

    peer = statistics.median(next(iter(seconds.values())))
    print(f"\n| {title:27} | Microseconds | Over pyopencl |\n|{'-' * 29}|{'-' * 13}:|{'-' * 14}:|")
    for name, (_, read) in contestants.items():
        np.testing.assert_array_equal(read(), WARMING_CALLS + TURNS * CALLS_PER_TURN)
        median = statistics.median(seconds[name])
        print(f"| {name:27} | {median * 1e6:12.1f} | {median / peer:13.2f} |")


if __name__ == "__main__":
    in_place = {"pyopencl on PoCL": pocl(), "assay, host API": host_api(), "assay, compile_shader": compile_shader()}
    compare("From Python, in place", in_place)
    compare(
        "From Python, to a new array", {"pyopencl on PoCL": pocl_to_new_array(), "assay, metal_kernel": metal_kernel()}
    )
