"""Builds this package outside the checkout, with assay from a git URL, and tests what its programs do.

Usage: run.py DIRECTORY [OPTIONS OF UNITTEST]    The directory holds `assay` and `libassay.so`.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCENARIO = HERE.parent.parent / "tests/scenario"
WORK = Path(tempfile.mkdtemp(prefix="assay-swift-"))
PACKAGE = WORK / "Programs"
BUILT = PACKAGE / ".build/debug"


def run(*command: str | Path, cwd: Path = PACKAGE, **variables: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | variables
    return subprocess.run(command, check=False, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)


def succeed(*command: str | Path, cwd: Path = PACKAGE) -> subprocess.CompletedProcess[str]:
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def setUpModule() -> None:
    repository = WORK / "assay"
    shutil.copytree(HERE.parent / "Sources", repository / "swift/Sources")
    shutil.copy(HERE.parent.parent / "Package.swift", repository)
    for step in ("init -b main", "add .", "-c user.name=test -c user.email=test@invalid commit -m Snapshot"):
        succeed("git", *step.split(), cwd=repository)
    os.environ["ASSAY_PACKAGE_URL"] = repository.as_uri()
    shutil.copytree(HERE, PACKAGE, ignore=shutil.ignore_patterns(".build"))
    succeed("swift", "build", "--build-tests")


def marked_line(path: str, mark: str = "finding") -> tuple[str, int]:
    """The line whose comment says that a finding names it."""
    lines = (PACKAGE / path).read_text().splitlines()
    return str(PACKAGE / path), next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


class Manual(unittest.TestCase):
    def test_first_steps(self) -> None:
        root = HERE.parent.parent
        page = root / "docs/start/swift.md"
        done = run(sys.executable, root / "tests/manual.py", page, ASSAY_URL=os.environ["ASSAY_PACKAGE_URL"])
        self.assertEqual(done.returncode, 0, done.stderr)


class AsMac(unittest.TestCase):
    def test_bring_your_project(self) -> None:
        root = HERE.parent.parent
        succeed(sys.executable, root / "tests/manual.py", f"{root}/docs/start/project.md#Swift")

    def test_a_bridge_passes_objects_as_pointers(self) -> None:
        folder = WORK / "bridge"
        folder.mkdir()
        (folder / "clock.swift").write_text("import Foundation\nlet start = CFAbsoluteTimeGetCurrent()\n")
        (folder / "bridge.swift").write_text(
            """import Metal
            @_cdecl("make") public func make(_ length: Int32) -> UnsafeMutableRawPointer {
                Unmanaged.passRetained(MTLCreateSystemDefaultDevice()!.makeBuffer(length: Int(length))!).toOpaque()
            }
            @_cdecl("length") public func length(_ buffer: UnsafeMutableRawPointer) -> Int32 {
                Int32(Unmanaged<MTLBuffer>.fromOpaque(buffer).takeRetainedValue().length)
            }"""
        )
        (folder / "use.py").write_text(
            "import ctypes\nbridge = ctypes.CDLL('./libbridge.dylib')\nbridge.make.restype = ctypes.c_void_p\n"
            "print(bridge.length(ctypes.c_void_p(bridge.make(48))))"
        )
        build = "swiftc -emit-library -o libbridge.dylib -Xlinker -install_name -Xlinker @rpath/libbridge.dylib *.swift"
        done = succeed("assay", "exec", "--as-mac", "--", "sh", "-c", f"{build} && python3 use.py", cwd=folder)
        self.assertEqual(done.stdout, "48\n")

    def test_xcodebuild_runs_the_unit_tests_of_a_framework(self) -> None:
        project = shutil.copytree(HERE.parent.parent / "tests/xcode", WORK / "Scale")
        done = succeed(
            "assay", "exec", "--as-mac", "--", "xcodebuild", "-scheme", "Kernels", "build", "test", cwd=project
        )
        self.assertIn("Executed 3 tests, with 0 failures", done.stdout)
        self.assertIn("no findings in 2 dispatches", done.stderr)
        succeed("assay", "exec", "--as-mac", "--", "xcodebuild", "-target", "Kernels", cwd=project)
        self.assertTrue((project / "build/Release/Kernels.swiftmodule").exists())


class Programs(unittest.TestCase):
    def check(self, command: list[str | Path], kind: str, source: str, expected: object) -> None:
        fixed = succeed("assay", "exec", "--", *command, "fixed")
        self.assertEqual(json.loads(fixed.stdout), expected)
        self.assertNotIn("warning", fixed.stderr)

        faulty = run("assay", "exec", "--format", "json", "--", *command, "faulty")
        self.assertEqual(faulty.returncode, 1, faulty.stderr)
        finding = next(finding for finding in json.loads(faulty.stdout)["findings"] if finding["severity"] == "error")
        self.assertEqual(finding["kind"], kind)
        self.assertIn(marked_line(source), [(place["file"], place["line"]) for place in finding["locations"]])

    def test_the_scenario_prints_what_it_does_in_every_binding(self) -> None:
        runs = [run(BUILT / "Scenario", cwd=SCENARIO, ASSAY_DEVICE=device) for device in ("m2", "a14")]
        self.assertEqual([(done.returncode, done.stderr) for done in runs], [(0, "")] * 2)
        self.assertEqual("".join(done.stdout for done in runs), (SCENARIO / "expected.txt").read_text())

    def test_bitonic_sort(self) -> None:
        order = sorted(range(1024), key=lambda index: index * 389 % 1024)
        self.check([BUILT / "BitonicSort"], "out-of-bounds", "Sources/BitonicSort/main.swift", [[*range(1024)], order])

    def test_block_dct(self) -> None:
        def transform(values: list[int], stride: int) -> list[int]:
            def coefficient(index: int) -> int:
                frequency = index // stride % 8
                scale = 512 * math.sqrt(2 if frequency else 1)
                weights = [round(scale * math.cos((2 * k + 1) * frequency * math.pi / 16)) for k in range(8)]
                return sum(weight * values[index + (k - frequency) * stride] for k, weight in enumerate(weights)) >> 12

            return [coefficient(index) for index in range(len(values))]

        image = [index * 7 % 256 for index in range(400 * 16 * 3)]
        expected = transform(transform(image, 3), 400 * 3)
        self.check([BUILT / "BlockDCT"], "out-of-bounds", "Sources/BlockDCT/main.swift", expected)

    def test_indirect_commands_called_from_python(self) -> None:
        command: list[str | Path] = [sys.executable, "accumulate.py", BUILT / "libAccumulate.so"]
        expected = [10 * (2 * cell + cell % 5) for cell in range(16**3)]
        self.check(command, "not-resident", "Sources/Accumulate/Accumulate.swift", expected)

    def test_a_program_by_itself_prints_each_finding_once_and_fails(self) -> None:
        done = run(BUILT / "BlockDCT", "faulty")
        printed = done.stderr
        self.assertEqual((done.returncode, len(json.loads(done.stdout))), (1, 400 * 16 * 3), printed)
        self.assertEqual(printed.count("error[out-of-bounds]"), 1, printed)
        self.assertIn("Sources/BlockDCT/dct.metal", printed)

    def test_an_error_that_is_dropped_fails_a_program_and_its_own_status_stands(self) -> None:
        done = run(BUILT / "Layouts", "swallowed")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("error[compile-error]", done.stderr)
        self.assertEqual(run(BUILT / "Layouts", "padded", "exit").returncode, 7)

    def test_the_types_of_arrays_and_variables_are_compared_with_the_kernels(self) -> None:
        for choice in "packed", "imported", "vectors":
            done = succeed(BUILT / "Layouts", choice)
            self.assertEqual((json.loads(done.stdout), done.stderr), ([10, 14], ""))
        for choice, status, text in [
            ("padded", 1, "`radius` is at byte 16 on the host, and at 12"),
            ("integer", 1, "`radius` is declared as `float`"),
            ("double", 0, "the double 2"),
        ]:
            with self.subTest(choice):
                done = run(BUILT / "Layouts", choice)
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertRegex(done.stderr, rf"(?s)\[layout\].*{text}")

    def test_a_wrong_setup_stops_the_program_and_says_why(self) -> None:
        for variables, reason in [
            ({"PATH": "/usr/bin"}, "put it on PATH"),
            ({"ASSAY_LIBRARY": "/absent.so"}, "cannot use the library `/absent.so`"),
            ({"ASSAY_LIBRARY": "libm.so.6"}, "another version"),
            ({"ASSAY_DEVICE": "m0"}, "ASSAY_DEVICE"),
        ]:
            with self.subTest(variables):
                done = run(BUILT / "BitonicSort", cwd=PACKAGE, **variables)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn(reason, done.stderr)


class SwiftTest(unittest.TestCase):
    def test_the_api(self) -> None:
        printed = succeed("swift", "test", "--skip-build", "--filter", "APITests").stdout
        self.assertRegex(printed, r"Executed [1-9]\d+ tests, with 0 failures")
        self.assertRegex(printed, r"Test run with [1-9]\d* tests .*passed")

    def test_findings_fail_the_tests_that_cause_them(self) -> None:
        done = run("swift", "test", "--skip-build", "--filter", "FaultyTests")
        printed = done.stdout + done.stderr
        self.assertEqual(done.returncode, 1, printed)
        failed = re.findall(r"Test Case 'WithXCTest\.(\w+)' failed", printed)
        self.assertEqual(failed, ["testOverrun", "testOverrunAgain", "testReadBeforeWait", "testRefused"], printed)
        self.assertIn("Test Case 'BeforeAnyTest.testAfterFaultySetUp' failed", printed)
        self.assertIn("assay does not support the pixel format `astc_4x4_ldr`", printed)
        file, line = marked_line("Tests/FaultyTests/FaultyTests.swift", "hazard")
        self.assertIn(f"{file}:{line}: error: WithXCTest.testReadBeforeWait : failed - \nerror[hazard]", printed)
        file, line = marked_line("Tests/FaultyTests/FaultyTests.swift")
        self.assertEqual(printed.count(f"{file}:{line}: error: WithXCTest.testOverrun :"), 1, printed)
        self.assertEqual(printed.count(f"overrun() recorded an issue at FaultyTests.swift:{line}:"), 1, printed)
        self.assertIn("Test sound() passed", printed)


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.argv.pop(1)).resolve()}:{os.environ['PATH']}"
    try:
        unittest.main(verbosity=2)
    finally:
        shutil.rmtree(WORK)
