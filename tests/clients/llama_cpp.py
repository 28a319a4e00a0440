"""Runs llama.cpp's test-backend-ops under `assay exec`, which compares its Metal back end with its CPU back end.

The cases run in batches, and a batch that has passed is not run again: delete the results to start afresh.
"""

import argparse
import csv
import hashlib
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BACKEND = "MTL0"
BATCH_SIZE = 150
MAX_SAMPLED_SIZE = 1 << 16
# The parameters whose product is the work of a matrix product or of attention.
FACTORS = ("m", "n", "k", "bs", "nr", "n_used", "hsk", "nh", "nr23", "kv", "nb")
# How the operations begin that take tensor kernels on an M5.
TENSOR_OPERATIONS = ("MUL_MAT", "FLASH_ATTN_EXT", "CONV_")


def rows(output: str) -> list[dict[str, str]]:
    return list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))


def case_of(row: dict[str, str]) -> str:
    return f"{row['op_name']}({row['op_params']})"


def supported_by(assay: Path, program: Path, backend: str) -> set[str]:
    command = [assay, "exec", "--", program, "support", "-b", backend, "--output", "csv"]
    listing = subprocess.run(command, check=False, capture_output=True, text=True)
    if listing.returncode != 0:
        sys.exit(listing.stderr)
    return {case_of(row) for row in rows(listing.stdout) if row["supported"] == "1"}


def supported_cases(assay: Path, program: Path) -> dict[str, list[str]]:
    """By operation. A case that the CPU back end lacks has no reference, and is never run."""
    cases = defaultdict(list)
    for case in sorted(supported_by(assay, program, BACKEND) & supported_by(assay, program, "CPU")):
        cases[case.partition("(")[0]].append(case)
    return cases


def size(case: str) -> float:
    """About how many elements its largest tensor has. For a product, 256 multiplications count as one."""
    values = {name: math.prod(map(int, text.split(","))) for name, text in re.findall(r"(\w+)=\[?(\d+(?:,\d+)*)", case)}
    shapes = [value for name, value in values.items() if name.startswith("ne")]
    return max([*shapes, math.prod(values.get(name) or 1 for name in FACTORS) / 256])


def small(cases: list[str]) -> list[str]:
    """Some have millions of elements, and take minutes with the checks. The smallest one is always kept."""
    return [case for case in cases if size(case) <= MAX_SAMPLED_SIZE] or [min(cases, key=size)]


def sample(cases: dict[str, list[str]], count: int, seed: int) -> list[str]:
    """Takes a random case of each operation in turn, so that those with thousands do not crowd out the others."""
    generator = random.Random(seed)
    turns = [(turn, case) for own in cases.values() for turn, case in enumerate(generator.sample(own, len(own)))]
    return sorted(case for _, case in sorted(turns)[:count])


@dataclass
class Outcome:
    problems: list[str]
    seconds: float
    """The CPU time of all its processes."""


def run_batch(assay: Path, program: Path, results: Path, checks: str, cases: list[str], sweeps: bool) -> Outcome:
    name = hashlib.sha256("\n".join(cases).encode()).hexdigest()[:16]
    report, log, mark = (results / checks / f"{name}.{kind}" for kind in ("json", "log", "seconds"))
    if mark.exists():
        return Outcome([], float(mark.read_text()))
    options = ["--checks", checks, "--timeout", "600", "--report", report]
    test = [program, "test", "-b", BACKEND, "--output", "csv", "-o", ",".join(cases)]
    # Otherwise a failed assertion attaches a debugger.
    environment = os.environ | {"GGML_NO_BACKTRACE": "1"}
    if not sweeps:
        environment["LLAMA_TEST_FA_VEC_DISABLE"] = "1"
    with log.open("w") as errors, tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen([assay, "exec", *options, "--", *test], stdout=output, stderr=errors, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        ran = [row for row in rows(output.read()) if row["supported"] == "1"]
    problems = [f"{case_of(row)}: {row['error_message']}" for row in ran if row["error_message"]]
    problems += [f"{case} did not run" for case in sorted(set(cases) - set(map(case_of, ran)))]
    # It falls back to other kernels without a word.
    if os.environ.get("ASSAY_DEVICE") == "m5" and not re.search(r"has tensor += true", log.read_text()):
        problems.append(f"tensors are off: see {log}")
    if child.returncode != 0:
        problems.append(f"status {child.returncode}: see {log}")
    seconds = usage.ru_utime + usage.ru_stime
    if not problems:
        mark.write_text(str(seconds))
    return Outcome(problems, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ("assay", "program", "results"):
        parser.add_argument(path, type=Path)
    parser.add_argument("--all", action="store_true", help="run every supported case")
    parser.add_argument("--time", action="store_true", help="run each batch unchecked too, and compare the times")
    parser.add_argument("--tensors", action="store_true", help="run only the operations that use tensors, on an M5")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    if arguments.tensors:
        os.environ["ASSAY_DEVICE"] = "m5"
        arguments.results /= "m5"
    supported = supported_cases(arguments.assay, arguments.program)
    if arguments.tensors:
        supported = {name: own for name, own in supported.items() if name.startswith(TENSOR_OPERATIONS)}
    total = sum(map(len, supported.values()))
    eligible = supported if arguments.all else {operation: small(own) for operation, own in supported.items()}
    cases = sample(eligible, total if arguments.all else arguments.count, arguments.seed)
    operations = len({case.partition("(")[0] for case in cases})
    print(f"{len(cases)} of {total} supported cases, in {operations} of {len(supported)} operations", flush=True)

    modes = ["default", "none"] if arguments.time else ["default"]
    for checks in modes:
        (arguments.results / checks).mkdir(parents=True, exist_ok=True)
    batches = [cases[start : start + BATCH_SIZE] for start in range(0, len(cases), BATCH_SIZE)]

    # Any run with a case of attention also sweeps that kernel's tunings, for minutes. Once is enough.
    sweeping = next((batch for batch in batches if any(case.startswith("FLASH_ATTN_EXT(") for case in batch)), None)
    paths = arguments.assay, arguments.program, arguments.results

    def run(batch: list[str]) -> list[Outcome]:
        return [run_batch(*paths, checks, batch, batch is sweeping) for checks in modes]

    failed, seconds = 0, Counter()
    # Compiling takes one core.
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for number, outcomes in enumerate(pool.map(run, batches), 1):
            problems = [problem for outcome in outcomes for problem in outcome.problems]
            failed += bool(problems)
            seconds.update({checks: outcome.seconds for checks, outcome in zip(modes, outcomes, strict=True)})
            times = " and ".join(f"{outcome.seconds:.0f} s" for outcome in outcomes)
            verdict = "FAILED" if problems else "ok"
            print(f"batch {number} of {len(batches)}: {verdict} in {times}", *problems, sep="\n  ", flush=True)

    reports = [json.loads(path.read_text()) for path in arguments.results.glob("default/*.json")]
    findings = Counter(f"{found['severity']}[{found['kind']}]" for report in reports for found in report["findings"])
    print(f"{sum(len(report['dispatches']) for report in reports)} dispatches; {dict(findings)}")
    print(f"{failed} batches failed" if failed else f"all {len(cases)} cases passed")
    if arguments.time and not failed:
        default, unchecked = seconds["default"], seconds["none"]
        print("\n| llama.cpp's tests | Unchecked, s | Default, s | Default / unchecked |\n|---|--:|--:|--:|")
        print(f"| {len(cases):,} cases | {unchecked:.0f} | {default:.0f} | {default / unchecked:.1f} |")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
