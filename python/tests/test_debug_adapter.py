"""`assay debug --dap`, driven by debugpy's client of the protocol."""

import queue
import subprocess
import sys

import pytest
from debugpy.common import messaging

KERNEL = """\
#include <metal_stdlib>
using namespace metal;
float twice(float value) {
    return 2 * value;
}
kernel void k(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    threadgroup float tile[64];
    tile[i] = twice(x[i]);
    float2 pair = float2(i, 0);
    if (i % 2 == 1)
        pair.y = tile[i];
    y[i + 1] = pair.y;
}
"""
JOB = """
source = "k.metal"
buffers = { x = { type = "float", count = 64, fill = "iota" }, y = { type = "float", count = 64 } }
step = [{ dispatch = "k", threads = [64], threads_per_threadgroup = [64], bind = { x = "x", y = "y" } }]
"""
PROGRAM = '''
import metal_assay, numpy as np
source = """
    uint i = thread_position_in_grid.x;
    float scaled = x[i] * factor;
    y[i] = scaled;
"""
kernel = metal_assay.metal_kernel("scale", ["x", "factor"], ["y"], source)
for factor in (2, 3):
    inputs = [np.arange(8, dtype=np.float32), np.float32(factor)]
    print(kernel(inputs=inputs, output_shapes=[(8,)], output_dtypes=[np.float32], grid=(8, 1, 1), threadgroup=(8, 1, 1)))
'''


class Editor:
    def __init__(self, folder):
        self.folder, self.events, self.printed = folder, queue.Queue(), ""
        command = [sys.executable, "-m", "metal_assay", "debug", "--dap"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        handlers = messaging.MessageHandlers(event=self.events.put)
        self.channel = messaging.JsonMessageChannel(messaging.JsonIOStream.from_process(self.process), handlers)
        self.channel.start()
        self.capabilities = self.ask("initialize", adapterID="assay")

    def ask(self, command, **arguments):
        return self.channel.request(command, arguments or None)

    def wait(self, name):
        while (event := self.events.get(timeout=120)).event == "output":
            self.printed += event.body["output"]
        assert event.event == name, self.printed
        return event.body

    def launch(self, file, breakpoints, **settings):
        self.ask("launch", cwd=str(self.folder), **settings)
        self.wait("initialized")
        made = self.ask("setBreakpoints", source={"path": str(self.folder / file)}, breakpoints=breakpoints)
        self.ask("configurationDone")
        return made["breakpoints"]

    def frames(self):
        return self.ask("stackTrace", threadId=1)["stackFrames"]

    def go(self, command):
        """Gives the reason of the stop, and the lines of the calls."""
        self.ask(command, threadId=1)
        return self.wait("stopped")["reason"], [frame["line"] for frame in self.frames()]

    def values(self, *path, **page):
        children = self.ask("scopes", frameId=self.frames()[0]["id"])["scopes"]
        for name in path:
            [reference] = (child["variablesReference"] for child in children if child["name"] == name)
            children = self.ask("variables", variablesReference=reference, **(page if name == path[-1] else {}))[
                "variables"
            ]
        return {child["name"]: child["value"] for child in children}

    def evaluate(self, text):
        return self.ask("evaluate", expression=text, context="repl")["result"]


@pytest.fixture
def editor(tmp_path):
    for name, text in {"k.metal": KERNEL, "job.toml": JOB, "program.py": PROGRAM}.items():
        (tmp_path / name).write_text(text)
    editor = Editor(tmp_path)
    try:
        yield editor
        editor.ask("disconnect")
        assert editor.process.wait(timeout=60) == 0
    finally:
        editor.process.kill()


def test_a_job_from_a_breakpoint_to_a_finding_and_back(editor):
    assert editor.capabilities["supportsStepBack"]
    made = editor.launch("k.metal", [{"line": 11, "condition": "thread.x == 37"}, {"line": 50}], program="job.toml")
    assert [breakpoint["verified"] for breakpoint in made] == [True, False]
    assert editor.wait("stopped")["hitBreakpointIds"] == [made[0]["id"]]
    assert editor.ask("threads")["threads"][0]["name"].startswith("thread (37, 0, 0) of `k`")
    assert editor.frames()[0]["source"]["path"] == str(editor.folder / "k.metal")
    assert editor.values("Locals", "pair") == {"x": "37.0", "y": "0.0"}
    assert editor.values("Lanes")["active mask"] == "0xaaaaaaaa"
    assert list(editor.values("Lanes", "i").values()) == [f"{i}" if i % 2 else f"{i} (inactive)" for i in range(32, 64)]
    assert editor.values("Buffers", "x", start=10, count=2) == {"[10]": "10.0", "[11]": "11.0"}
    assert editor.values("Threadgroup memory", "tile")["[5]"] == "10.0"

    assert editor.go("next") == ("step", [12])
    assert editor.evaluate("pair.y + 1") == "75.0"
    assert editor.go("stepBack") == ("breakpoint", [11])
    assert [editor.go("stepBack")[1] for _ in range(3)] == [[10], [9], [8]]

    assert editor.go("continue") == ("breakpoint", [11])
    assert editor.go("continue") == ("exception", [12])
    assert editor.ask("exceptionInfo", threadId=1)["exceptionId"] == "out-of-bounds"
    assert editor.values("Thread")["thread"] == "(63, 0, 0)"
    assert editor.go("reverseContinue") == ("breakpoint", [11])

    editor.ask("setExceptionBreakpoints", filters=[])
    editor.ask("continue", threadId=1)
    assert editor.wait("exited")["exitCode"] == 1
    editor.wait("terminated")


def test_steps_into_a_call_and_the_console(editor):
    editor.launch("k.metal", [], program="job.toml", stopOnEntry=True)
    assert editor.wait("stopped")["reason"] == "entry"
    editor.evaluate("thread 9")
    editor.wait("stopped")
    assert editor.go("stepIn") == ("step", [4, 8])
    assert [frame["name"] for frame in editor.frames()] == ["twice", "k"]
    assert editor.values("Locals") == {"value": "9.0"}
    assert editor.go("stepOut")[1] == [9]
    for command, arguments in [
        ("evaluate", {"expression": "nope"}),
        ("noSuchRequest", {}),
        ("variables", {"variablesReference": 99}),
    ]:
        with pytest.raises(messaging.MessageHandlingError):
            editor.ask(command, **arguments)


def test_a_dispatch_of_a_python_program_stops_in_its_own_file(editor):
    settings = {"program": sys.executable, "args": ["program.py"], "options": ["--kernel", "scale", "--dispatch", 2]}
    editor.launch("program.py", [{"line": 6, "condition": "i == 5"}], **settings)
    editor.wait("stopped")
    assert (editor.frames()[0]["source"]["name"], editor.evaluate("scaled")) == ("program.py", "15.0")
    assert "[array([ 0.,  3.," in editor.printed


def test_a_launch_that_fails_says_why(editor):
    with pytest.raises(messaging.MessageHandlingError, match="missing.toml"):
        editor.ask("launch", program="missing.toml")
