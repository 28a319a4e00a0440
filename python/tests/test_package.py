import re
import subprocess
import sys

import pytest


def examples(root, page):
    return re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_example_of_a_page_passes_its_own_assertion(pytestconfig, page):
    example = examples(pytestconfig.rootpath, page)[0]
    assert "assert " in example
    # In a process of its own, as the plugin fails a test for an error that plain `except` has caught.
    assert subprocess.call([sys.executable, "-c", example]) == 0


def test_the_manuals_test_passes(pytestconfig, pytester):
    [test] = [example for example in examples(pytestconfig.rootpath, "docs/python.md") if "def test_" in example]
    pytester.makepyfile(test)
    pytester.runpytest_subprocess("--assay-device=m1,a13").assert_outcomes(passed=2)


@pytest.mark.parametrize(("job", "status"), [("fixed.toml", 0), ("faulty.toml", 1), ("absent.toml", 2)])
def test_the_command_runs_a_job(pytestconfig, job, status):
    folder = pytestconfig.rootpath / "examples/indirect-accumulate"
    assert subprocess.call([sys.executable, "-m", "metal_assay", "run", job], cwd=folder) == status


def test_the_scenario_prints_what_it_does_in_every_binding(pytestconfig, monkeypatch):
    folder, printed = pytestconfig.rootpath / "tests/scenario", ""
    for device in "m2", "a14":
        monkeypatch.setenv("ASSAY_DEVICE", device)
        printed += subprocess.check_output([sys.executable, "scenario.py"], cwd=folder, text=True)
    assert printed == (folder / "expected.txt").read_text()


def test_the_stand_ins_need_no_import_of_their_own():
    subprocess.run([sys.executable, "-c", "import metal_assay; metal_assay.frameworks.enable"], check=True)
