"""Runs the extension, which is built in this folder, on MLX's Metal back end. `ASSAY` names the command."""

import json
import os
import subprocess
import sys
from typing import Any


def run(program: str, status: int) -> Any:
    program = f"import mlx.core as mx, numpy as np, shifted\nx = np.arange(64, dtype='f') ** 2\n{program}"
    command = [os.environ["ASSAY"], "exec", "--as-mac", "--format=json", sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr + result.stdout
    return json.loads(result.stdout)


def test_it_runs_between_operations_of_mlx() -> None:
    report = run("assert (np.array(shifted.difference(mx.array(x) + 1, 1, 63) * 2) == 2 * np.diff(x)).all()", 0)
    assert report["findings"] == []


def test_its_overrun_is_found_at_its_line() -> None:
    [finding] = run("mx.eval(shifted.difference(mx.array(x), 1, 64))", 1)["findings"]
    place = finding["locations"][0]
    assert (finding["kind"], os.path.basename(place["file"]), place["line"]) == ("out-of-bounds", "shifted.metal", 4)
