"""`assay exec`, on programs that need no framework."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

ASSAY = [sys.executable, "-m", "metal_assay"]

# It fills 1,000 elements. `metalcompute` runs whole threadgroups, so 24 threads overrun unless they test for that.
FILL = """
import array, os, sys
import metalcompute

def fill(guard, name="fill"):
    device = metalcompute.Device()
    source = f"kernel void {name}(device int* out, constant int* add, uint i [[thread_position_in_grid]])"
    function = device.kernel(source + "{ %s out[i] = i + add[0]; }" % guard).function(name)
    out = device.buffer(4000)
    function(1000, out, array.array("i", [5]))
    assert memoryview(out).cast("i").tolist() == list(range(5, 1005))
    print("filled", flush=True)

GUARD = "if (i < 1000)"
"""


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def execute(*arguments: str, status: int) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([*ASSAY, "exec", *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result


def python(program: str, *options: str, status: int) -> subprocess.CompletedProcess[str]:
    Path("program.py").write_text(program)
    return execute(*options, "--", sys.executable, "program.py", status=status)


def kinds(report: Any) -> list[str]:
    return [finding["kind"] for finding in report["findings"]]


def test_a_clean_program_keeps_its_output_and_its_dispatches_are_counted() -> None:
    result = python(FILL + "fill(GUARD); fill(GUARD)", status=0)
    assert result.stdout == "filled\nfilled\n"
    assert "no findings in 2 dispatches" in result.stderr and "warning" not in result.stderr


def test_the_findings_of_children_make_one_report_however_they_end() -> None:
    program = """
if sys.argv[1:]:
    fill("", sys.argv[1])
    os.kill(os.getpid(), 9)
import subprocess
subprocess.run([sys.executable, sys.argv[0], "other"])
fill("")
"""
    result = python(FILL + program, "--format", "json", status=1)
    report = json.loads(result.stdout)
    assert result.stderr.count("filled") == 2
    assert Counter(dispatch["kernel"] for dispatch in report["dispatches"]) == {"fill": 1, "other": 1}
    places = [(finding["kind"], finding["count"], finding["locations"][0]["file"]) for finding in report["findings"]]
    assert places == [("out-of-bounds", 24, "<source 1>"), ("out-of-bounds", 24, "<source 2>")]


@pytest.mark.parametrize(("format", "part"), [("sarif", '"ruleId": "out-of-bounds"'), ("github", "::error ")])
def test_a_report_file_and_the_programs_own_status(format: str, part: str) -> None:
    result = python(FILL + "fill(''); sys.exit(7)", "--format", format, "--report", "report", status=7)
    assert part in Path("report").read_text()
    assert "error[out-of-bounds]" in result.stderr and "out[i] = i + add[0];" in result.stderr


def test_options_reach_the_program() -> None:
    Path("known.toml").write_text('version = 1\n[[suppress]]\nkind = "out-of-bounds"\n')
    program = FILL + "os.chdir('/'); fill(''); print(metalcompute.get_devices()[0].deviceName)"
    result = python(program, "--device", "m3", "--suppress", "known.toml", "--trace-thread", "2", status=0)
    assert "Apple M3" in result.stdout
    assert "(1 suppressed)" in result.stderr and "store out[2] = 7" in result.stderr
    assert "m99" in python("print('started')", "--device", "m99", status=2).stderr


def test_an_error_that_the_program_hides_still_fails_the_run() -> None:
    program = FILL + "try:\n    fill('oops;')\nexcept metalcompute.error:\n    pass"
    assert kinds(json.loads(python(program, "--format", "json", status=1).stdout)) == ["compile-error"]


@pytest.mark.parametrize("handler", ["pass", "raise"])
def test_a_gap_in_assay_is_neither_a_pass_nor_the_programs_fault(handler: str) -> None:
    program = f"""
import metal_assay
try:
    metal_assay.compile_shader("#include <metal_raytracing>\\nkernel void k(metal::raytracing::primitive_acceleration_structure s) {{}}")
except Exception:
    {handler}
"""
    assert "assay does not support" in python(program, status=3).stderr


def test_a_program_that_runs_no_kernel_gets_a_warning() -> None:
    assert "warning: the program ran no Metal kernel" in python("pass", status=0).stderr


@pytest.mark.parametrize("command", [["true"], [sys.executable, "-I", "-c", "pass"]])
def test_a_program_that_assay_cannot_reach_is_refused(command: list[str]) -> None:
    result = execute("--format", "json", "--", *command, status=3)
    assert "never reached assay" in result.stderr and result.stdout == ""


def test_a_missing_program_or_package_is_a_wrong_installation() -> None:
    assert "cannot run `./absent`" in execute("--", "./absent", status=2).stderr
    program = (
        "import sys; sys.modules['metal_assay'] = None\ntry:\n    import metalcompute\nexcept ImportError:\n    pass"
    )
    assert "install `metal-assay`" in python(program, status=2).stderr


def test_the_users_own_sitecustomize_still_runs(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("sitecustomize.py").write_text("import builtins; builtins.customized = 'yes'")
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    assert python("print(customized)", status=0).stdout == "yes\n"


def test_a_signal_ends_the_program_and_leaves_a_report() -> None:
    command = [*ASSAY, "exec", "--", sys.executable, "-c", FILL + "fill(''); import time; time.sleep(60)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout and process.stdout.readline() == "filled\n"
        process.terminate()
        assert "error[out-of-bounds]" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM


def test_the_first_interface_of_metalcompute_without_assay_exec() -> None:
    program = """
import array, metal_assay.frameworks
metal_assay.frameworks.enable("metalcompute")
import metalcompute as mc
mc.init()
mc.compile("kernel void k(const device float* x, device float* y) { y[0] = x[0] / 2; }", "k")
mc.run(array.array("f", [3]), y := array.array("f", [0]), 1)
mc.release()
assert y[0] == 1.5
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_only_the_named_packages_hear_that_this_is_a_mac(monkeypatch: pytest.MonkeyPatch) -> None:
    asks = "import platform, sys\nprint(platform.system(), platform.machine(), sys.platform)\n"
    Path("named.py").write_text(asks)
    monkeypatch.setenv("ASSAY_MAC_FOR", "other, nam*")
    assert python(asks + "import named", status=0).stdout == f"Linux {os.uname().machine} linux\nDarwin arm64 darwin\n"


def test_filters_must_match_in_some_process() -> None:
    Path("known.toml").write_text("version = 1\n[[suppress]]\nkernel = 'late'\n[[suppress]]\nkernel = 'gone'")
    Path("program.py").write_text(FILL + "fill('', sys.argv[1])")
    both = ["--", "sh", "-c", '"$0" program.py early && "$0" program.py late && "$0" program.py last', sys.executable]
    said = execute("--kernel", "late", "--suppress", "known.toml", *both, status=0).stderr
    assert "known.toml:4 matched nothing" in said and "known.toml:2" not in said
    assert "`--kernel gone`" in execute("--kernel", "gone", *both, status=2).stderr
    python("", "--kernel", "late", status=2)


@pytest.mark.parametrize(("pattern", "status"), [("fi*", 0), ("gone", 2)])
def test_a_program_by_itself_names_the_filters_that_matched_nothing(pattern: str, status: int) -> None:
    Path("known.toml").write_text("version = 1\n[[suppress]]\nkernel = 'gone'")
    program = "import metal_assay.frameworks as f; f.enable('metalcompute')" + FILL + "fill(GUARD)"
    variables = os.environ | {"ASSAY_KERNEL": pattern, "ASSAY_SUPPRESS": "known.toml"}
    result = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (status, "filled\n")
    assert "known.toml:2 matched nothing" in result.stderr and ("no kernel matches" in result.stderr) == bool(status)


def test_pyobjc_takes_an_array_whose_type_has_no_buffer_format() -> None:
    program = """
import Metal, numpy as np
for given in np.arange(3).astype("datetime64[s]"), np.arange(6)[::2] // 2:
    buffer = Metal.MTLCreateSystemDefaultDevice().newBufferWithBytes_length_options_(given, 24, 0)
    print(np.frombuffer(buffer.contents().as_buffer(24), np.int64))
"""
    assert execute("--", sys.executable, "-c", program, status=0).stdout == "[0 1 2]\n" * 2


def test_a_merge_keeps_the_source_strings_of_its_parts_apart() -> None:
    for name in ("one", "other"):
        python(FILL + f"fill('', '{name}')", "--report", f"{name}.json", status=1)
    merged = subprocess.run([*ASSAY, "merge", "one.json", "other.json"], capture_output=True, text=True, check=False)
    assert merged.returncode == 1
    assert "<source of one>" in merged.stderr and "kernel void other(" in merged.stderr


def test_an_annotation_lands_on_the_line_that_holds_a_source_string() -> None:
    program = """import metalcompute
lines = [
    "kernel void fill(device int* out, uint i [[thread_position_in_grid]]) {",
    "    out[i + 2000] = 1;",
    "}",
]
device = metalcompute.Device()
device.kernel("\\n".join(lines)).function("fill")(1, device.buffer(4000))
"""
    assert python(program, "--format", "github", status=1).stdout.startswith("::error file=program.py,line=4,")
