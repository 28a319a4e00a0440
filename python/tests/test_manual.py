"""The manual's first steps, and what the command does for someone at a terminal."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def activated(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


# The pages for MLX and Swift are followed by the suites that install those.
@pytest.mark.parametrize("page", ["job", "python", "native", "ci", "wrong-output"])
def test_first_steps(page: str) -> None:
    subprocess.run([sys.executable, ROOT / "tests/manual.py", ROOT / f"docs/start/{page}.md"], check=True)


@pytest.mark.parametrize("system", ["make", "CMake", "cargo", "Python", "Xcode"])
def test_bring_your_project(system: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("ASSAY_CLONE", str(ROOT))
    subprocess.run([sys.executable, ROOT / "tests/manual.py", f"{ROOT}/docs/start/project.md#{system}"], check=True)


def test_a_long_run_shows_progress_on_a_terminal_only(tmp_path: Path) -> None:
    (tmp_path / "k.metal").write_text("kernel void k(device uint* x) { for (;;) *x += 1; }")
    (tmp_path / "job.toml").write_text(
        "source = 'k.metal'\nbuffers.x = { type = 'uint', count = 1 }\n"
        "step = [{ dispatch = 'k', threads = [1], threads_per_threadgroup = [1], bind = { x = 'x' } }]"
    )
    command = ["assay", "run", tmp_path / "job.toml", "--timeout", "2"]
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(command, stderr=terminal, env=environment):
        piped = subprocess.run(command, check=False, capture_output=True, env=environment)
        shown = b""
        while b"error[hang]" not in shown:
            shown += os.read(screen, 4096)
    # The line is erased before the report, and the cursor goes back up if a long path made it wrap.
    assert b" s: running" in shown and re.search(rb"\x1b\[2K(\x1b\[\d+A)?error\[hang]", shown)
    assert piped.stderr.startswith(b"error[hang]")


def test_bash_completes_commands_and_options() -> None:
    script = """eval "$(assay completions bash)"
        COMP_WORDS=(assay run --trace-t) COMP_CWORD=2; _assay assay --trace-t run; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", script], text=True) == "--trace-thread\n"
