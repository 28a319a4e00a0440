"""Finds Metal source in the Python file that holds it, so that findings point into that file."""

import functools
import os
import sys
from pathlib import Path

_PACKAGE = str(Path(__file__).parent) + os.sep
_MOST_FRAMES = 8
"""A library's own wrappers may stand between the text and the call."""
_RETURN = "#line __LINE__ __BASE_FILE__"


def line_directive(source: str) -> str:
    """What to put before `source` to give it its place in a caller's file. Empty if none has it to the letter."""
    frame = sys._getframe()
    for _ in range(_MOST_FRAMES):
        if frame.f_back is None:
            break
        frame = frame.f_back
        if directive := _in_file(source, frame.f_code.co_filename, frame.f_lineno):
            return directive
    return ""


def placed(source: str, directive: str, ending: str = "") -> str:
    """A part of a longer text, with its directive. The whole must go through `with_returns`.

    The ending counts as on the part's last line, so that a function ends in the file that has its statements.
    """
    if not directive:
        return f"{source}\n{ending}" if ending else source
    last = int(directive.split()[1]) + source.count("\n")
    return f"\n{directive}{source}\n#line {last}\n{ending}\n{_RETURN}\n"


def with_returns(text: str) -> str:
    """Gives what follows each placed part its own line in the text again."""
    lines = enumerate(text.split("\n"), start=2)
    return "\n".join(line.replace("__LINE__", str(following)) if line == _RETURN else line for following, line in lines)


@functools.lru_cache(maxsize=1024)
def _in_file(source: str, file: str, calling_line: int) -> str:
    """Finds a source in the caller's file: of several copies, the last that begins no later than the call."""
    if file.startswith(_PACKAGE) or not source.strip() or not os.path.isfile(file) or not file.isprintable():
        return ""
    try:
        text = Path(file).read_bytes()
    except OSError:
        return ""
    literal, places, start = source.encode(), [], 0
    while (start := text.find(literal, start + 1)) > 0:
        if text.startswith((b'"', b"'"), start + len(literal)):
            places.append((text.count(b"\n", 0, start) + 1, start))
    if not places:
        return ""
    line, start = max((place for place in places if place[0] <= calling_line), default=places[0])
    name = file.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line {line} "{name}"\n' + " " * (start - text.rfind(b"\n", 0, start) - 1)
