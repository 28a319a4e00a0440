import dataclasses
import json
import linecache
import mmap
import os
import pickle
import signal
import threading
import time

import metal_assay as assay
import numpy as np
import pytest
from gpu import Gpu

X = np.float32([1, 2, 3, 4])


def test_an_error_has_the_report_and_the_python_line(gpu):
    x = gpu.device.make_buffer(X, label="<data>")
    with pytest.raises(assay.KernelError) as caught, gpu.encoder(gpu.pipeline("twice"), x) as encoder:
        encoder.dispatch_threads(5, 32)  # One too many.
    error, report = caught.value, gpu.device.report()
    [finding], [fields] = error.findings, json.loads(report.to_json())["findings"]
    assert (finding.kind, finding.kernel, finding.buffer) == ("out-of-bounds", "twice", "<data>")
    assert fields.items() <= dataclasses.asdict(finding).items()
    assert finding.locations[-1].file == __file__
    assert "x[i] *= 2" in str(error) and "# One too many." in str(error)
    assert pickle.loads(pickle.dumps(error)).findings == report.findings == [finding]
    for shown in error, finding, report:
        assert "&lt;data&gt;" in shown._repr_html_() and "<data>" not in shown._repr_html_()


def test_the_line_of_a_notebook_cell_is_shown(gpu, monkeypatch):
    cell = "device.make_buffer(length=0)  # In a cell.\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (len(cell), None, [cell], "<cell>"))
    with pytest.raises(assay.KernelError, match="# In a cell."):
        exec(compile(cell, "<cell>", "exec"), {"device": gpu.device})


def test_a_compile_error(gpu):
    with pytest.raises(assay.KernelError, match=r"error\[compile-error\].*missing"):
        gpu.device.make_library("kernel void k(device int* x) { *x = missing; }").make_function("k")


def test_a_warning_is_a_python_warning_at_the_callers_line(gpu):
    commands = gpu.queue.make_command_buffer()
    gpu.encode(commands, "twice", gpu.device.make_buffer(X), 4)
    with pytest.warns(assay.KernelWarning, match="without being committed") as caught:
        del commands
    assert (caught[0].filename, caught[0].message.finding.kind) == (__file__, "api-misuse")


def test_a_read_before_the_wait_is_a_hazard(gpu):
    commands, x = gpu.queue.make_command_buffer(), gpu.device.make_buffer(X)
    gpu.encode(commands, "twice", x, 4)
    commands.commit()
    with pytest.raises(assay.KernelError, match="hazard"):
        x.read()


@pytest.mark.parametrize("is_lent", [False, True])
@pytest.mark.parametrize("index", [3, 4])
def test_a_view_is_checked_where_it_is_used(gpu, tmp_path, is_lent, index):
    pages = np.frombuffer(mmap.mmap(-1, 1 << 14), np.float32)
    pages[:] = 1
    commands = gpu.queue.make_command_buffer()
    x = gpu.device.make_buffer(bytes_no_copy=pages) if is_lent else gpu.device.make_buffer(pages)
    gpu.encode(commands, "twice", x, 4)
    commands.commit()
    view = pages if is_lent else x.contents()
    view[5:] = 3
    with open(tmp_path / "saved", "wb", buffering=0) as file:
        assert file.write(view[index:]) == view[index:].nbytes  # Early.
    if index == 4:
        commands.wait_until_completed()
    else:
        with pytest.raises(assay.KernelError, match=r"(?s)hazard.*# Early\."):
            commands.wait_until_completed()
    assert view[:6].tolist() == [2, 2, 2, 2, 1, 3]


def test_ctrl_c_stops_a_kernel_while_other_threads_run():
    gpu = Gpu(assay.Device(checks="bounds", timeout=120))
    x, commands = gpu.device.make_buffer(np.uint32([0, 1])), gpu.queue.make_command_buffer()
    counter = x.contents()
    gpu.encode(commands, "spin", x, 1)

    def interrupt_once_it_runs():
        while not counter[0]:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        commands.commit()
    signal.signal(signal.SIGINT, previous)
    assert (commands.status, gpu.device.report().findings) == ("error", [])
    x = gpu.device.make_buffer(X)
    gpu.run("twice", x, 4)
    assert x.read()[3] == 8


def place_of_overrun(call):
    with pytest.raises(assay.KernelError) as caught:
        call()
    place = caught.value.findings[0].locations[0]
    return place.file, linecache.getline(place.file, place.line)[place.column - 1 :][:7]


def test_a_finding_points_into_the_python_file_that_holds_the_kernel():
    x = np.zeros(2, np.float32)
    source = """
    kernel void k(device float* x) {
        x[0]   =   1;   x[2] = 7;
    }"""
    assert place_of_overrun(lambda: assay.compile_shader(source).k(x, threads=1)) == (__file__, "= 7;\n")
    kernel = assay.metal_kernel("k", [], ["y"], "y[0]   =   1;   y[2] = 8;     ")
    sizes = {"output_shapes": [(2,)], "output_dtypes": [np.float32], "grid": (1, 1, 1), "threadgroup": (1, 1, 1)}
    assert place_of_overrun(lambda: kernel(inputs=[], **sizes)) == (__file__, "= 8;   ")
    # Text that the program puts together is in no file.
    assert place_of_overrun(lambda: assay.compile_shader(source + "// more").k(x, threads=1))[0].startswith("<source")


def test_what_is_written_around_a_body_does_not_point_into_its_file():
    kernel = assay.metal_kernel("big", [], ["y"], "threadgroup T a[9000]; a[N] = 1; y[0] = a[N];", header="#define N 1")
    sizes = {"output_shapes": [(1,)], "output_dtypes": [np.float32], "grid": (1, 1, 1), "threadgroup": (1, 1, 1)}
    with pytest.raises(assay.KernelError, match="<source of big>") as caught:
        kernel(inputs=[], template=[("T", np.float32)], **sizes)
    assert caught.value.findings[0].locations[0].file.startswith("<source")
