from pathlib import Path

import pytest

PRELUDE = """
import metal_assay as assay, numpy as np, pytest
from gpu import Gpu

def run(threads, wait=True):
    gpu = Gpu(assay.default_device())
    commands = gpu.queue.make_command_buffer()
    gpu.encode(commands, "twice", gpu.device.make_buffer(np.ones(4, "f")), threads)
    commands.commit()
    if wait:
        commands.wait_until_completed()
"""

VERDICTS = """
def test_fails_raised(): run(5)
def test_passes_clean(): run(4)
def test_fails_never_waited_for(): run(5, wait=False)
def test_fails_swallowed():
    try: run(5)
    except Exception: pass
def test_passes_under_raises():
    with pytest.raises(assay.KernelError): run(5)
def test_passes_inspected():
    try: run(5)
    except assay.KernelError as error: assert error.findings
@pytest.mark.assay_expect("out-of-bounds")
def test_passes_expected(): run(5)
@pytest.mark.assay_expect("out-of-bounds")
def test_fails_not_found(): run(4)
@pytest.mark.assay_expect("data-race")
def test_fails_another_kind(): run(5)
@pytest.mark.assay_expect("out-of-bound")
def test_fails_misspelt(): run(4)
"""

CHIPS = """
@pytest.fixture(scope="module")
def shared(): return assay.Device()

def test_chip(request, shared, assay_device):
    assert request.node.name == f"test_chip[{shared.profile}]" == f"test_chip[{assay_device.profile}]"

@pytest.mark.assay_expect("unsupported-feature", devices=["a13"])
def test_managed(assay_device): assay_device.make_buffer(length=4, storage_mode="managed")
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))

    def run(tests, *options):
        pytester.makepyfile(PRELUDE + tests)
        return pytester.runpytest_subprocess("-rA", *options)

    return run


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_an_error_fails_the_test_that_caused_it(run, options):
    result = run(VERDICTS, *options)
    result.assert_outcomes(passed=4, failed=6)
    result.stdout.no_re_match_line("PASSED .*test_fails|FAILED .*test_passes")
    result.stdout.fnmatch_lines(["error[[]out-of-bounds[]]*", "The test caused this error*"])


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_each_test_runs_on_each_chip(run, options):
    run(CHIPS, "--assay-device", "m2,a13", "--assay-device=m3", *options).assert_outcomes(passed=6)


def test_an_unknown_chip_is_a_usage_error(run):
    assert run(CHIPS, "--assay-device=m99").ret == pytest.ExitCode.USAGE_ERROR


def test_the_engine_is_chosen_and_a_missing_gpu_is_a_usage_error(run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("ASSAY_ENGINE", "cuda")
    test = "def test_cpu(assay_device): run(4); assert assay_device.report().dispatches[0].engine == 'cpu'"
    run(test, "--assay-engine=cpu").assert_outcomes(passed=1)
    monkeypatch.delenv("ASSAY_ENGINE")
    result = run(test, "--assay-engine=cuda")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.re_match_lines(["(?i).*(cuda|nvidia)"])


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_coverage_is_summed_over_tests_and_workers(run, pytester, options):
    tests = '''
SOURCE = """
    uint i = thread_position_in_grid.x;
    y[i] = x[i];
    if (i >= 3)
        y[i] = 0;
"""
@pytest.mark.parametrize("count", [4, 8])
def test_clip(count):
    kernel = assay.metal_kernel("clip", ["x"], ["y"], SOURCE)
    size = (count, 1, 1)
    kernel(inputs=[np.ones(8, "f")], output_shapes=[(count,)], output_dtypes=[np.float32], grid=size, threadgroup=size)
'''
    run(tests, "--assay-coverage", "lcov.info", *options).assert_outcomes(passed=2)
    [file] = pytester.path.glob("test_*.py")
    line = file.read_text().splitlines().index("    y[i] = x[i];") + 1
    records = (pytester.path / "lcov.info").read_text().split("end_of_record")
    [record] = (record for record in records if f"SF:{file}\n" in record)
    assert {f"DA:{line},12", f"DA:{line + 2},6"} <= set(record.splitlines())


def test_a_test_that_lacks_metal_points_to_exec(run):
    result = run("def test_it(): raise RuntimeError('[metal_kernel] No Metal back-end.')")
    result.stdout.fnmatch_lines(["*run them as `assay exec -- pytest`*"])
