"""Follows a page of the manual in an empty directory, with the programs that are on the path.

Usage: manual.py PAGE[#HEADING]...    With a heading, only the start of the page and that section are followed.

A code block is saved as a file if the line before it ends with the file's name in backticks and a colon. In a `console`
block each line that begins with `$` is run. The lines after it must appear in its output in that order, where `…` stands
for any text. It must fail if they show an error or a failed test, and succeed otherwise.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"(?:`(?P<file>[^`\n]+)`:\n\n)?^```(?P<language>\w*)\n(?P<text>.*?)^```$", re.DOTALL | re.MULTILINE)


def check(command: str, shown: str, directory: Path) -> None:
    done = subprocess.run(
        command, shell=True, check=False, cwd=directory, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    transcript = f"$ {command}\n{done.stdout}[status {done.returncode}]"
    lines = iter(done.stdout.splitlines())
    for line in filter(str.strip, shown.splitlines()):
        pattern = ".*".join(map(re.escape, line.rstrip().split("…")))
        assert any(re.fullmatch(pattern, got.rstrip()) for got in lines), f"{transcript}\nlacks: {line}"
    assert bool(done.returncode) == bool(re.search(r"error[\[: ]|[1-9] failed", shown)), transcript


def follow(text: str, directory: Path) -> int:
    """Returns the number of commands."""
    count = 0
    for block in BLOCK.finditer(text):
        if block["language"] == "console":
            for step in re.split(r"^\$ ", block["text"], flags=re.MULTILINE)[1:]:
                check(*step.split("\n", 1), directory)
                count += 1
        elif block["file"]:
            file = directory / block["file"]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block["text"])
    return count


if __name__ == "__main__":
    for name in sys.argv[1:]:
        page, _, heading = name.partition("#")
        start, *sections = Path(page).read_text().split("\n## ")
        chosen = [section for section in sections if not heading or section.startswith(heading + "\n")]
        with tempfile.TemporaryDirectory() as scratch:
            commands = follow("\n".join([start, *chosen]), Path(scratch))
        assert commands, f"{name} has no commands"
        print(f"{name}: {commands} commands did as shown")
