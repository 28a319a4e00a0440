"""The pytest plugin: an error fails the test that caused it, and tests can run on several chips."""

import functools
import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from ._default import default_device
from ._findings import Finding, KernelError, Ledger, UsageError, ledgers
from ._native import Device, Report, device_names, kind_names
from ._refusal import JOURNAL

_FOUND_KINDS = pytest.StashKey[set[str]]()
_NEEDS_STAND_IN = ("No Metal back-end", "not linked with support for mps", "'MPS' backend", "_mps_compileShader")
"""What MLX and PyTorch say where they have no Metal."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("assay")
    group.addoption("--assay-engine", choices=["cpu", "cuda"], help="run kernels on the CPU, or on an NVIDIA GPU")
    group.addoption(
        "--assay-device",
        action="append",
        default=[],
        metavar="NAMES",
        help="run each test on each of these GPUs: names separated by commas, or `all`",
    )
    group.addoption("--assay-coverage", metavar="FILE", help="write the kernels' lines and branches that ran, as LCOV")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "assay_expect(*kinds, devices=None): the test must cause a finding of each kind, on these devices"
    )
    # The workers of pytest-xdist inherit the variables.
    if (file := config.getoption("assay_coverage")) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Coverage(config, file), "assay-coverage")
    if engine := config.getoption("assay_engine"):
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        patch.setenv("ASSAY_ENGINE", engine)
        try:
            Device()
        except UsageError as error:
            # Once, and not in every test.
            raise pytest.UsageError(str(error)) from None
    if given := config.getoption("assay_device"):
        config.pluginmanager.register(_Chips(_profiles(",".join(given).split(","))), "assay-chips")


@pytest.fixture
def assay_device() -> Device:
    """The device that this test models, which `compile_shader` and `metal_kernel` use too."""
    return default_device()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    with _watching(item):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    with _watching(item):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    expected = _expected_kinds(item)
    with _watching(item):
        try:
            yield
        except KernelError as error:
            if not {finding.kind for finding in error.findings} <= expected:
                raise
    if missing := expected - item.stash[_FOUND_KINDS]:
        pytest.fail(f"assay did not find what the test expects: {', '.join(sorted(missing))}", pytrace=False)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = [report for key in ("failed", "error") for report in terminalreporter.stats.get(key, [])]
    if JOURNAL not in os.environ and any(sign in report.longreprtext for report in reports for sign in _NEEDS_STAND_IN):
        terminalreporter.write_line("assay: these tests need Metal; run them as `assay exec -- pytest`", yellow=True)


@contextmanager
def _watching(item: pytest.Item) -> Iterator[None]:
    """Fails on errors that the test never saw: those that nothing raised, or that something swallowed."""
    __tracebackhide__ = True
    ledger = Ledger(expects=lambda finding: finding.kind in _expected_kinds(item))
    ledgers.append(ledger)
    try:
        with _raises_handles_errors():
            yield
    except (AssertionError, pytest.fail.Exception) as failure:
        # Wrong values are most likely the error's doing.
        if unhandled := ledger.unhandled():
            failure.add_note(_describe(unhandled))
        raise
    finally:
        ledgers.remove(ledger)
        item.stash.setdefault(_FOUND_KINDS, set()).update(finding.kind for finding in ledger.found)
    if unhandled := ledger.unhandled():
        pytest.fail(_describe(unhandled), pytrace=False)


@contextmanager
def _raises_handles_errors() -> Iterator[None]:
    """`pytest.raises` has no hook, but hands what it caught to this method."""
    original = pytest.ExceptionInfo.fill_unfilled

    def fill_unfilled(info: pytest.ExceptionInfo[Any], caught: tuple[Any, Any, Any]) -> None:
        error = caught[1]
        while error and not isinstance(error, KernelError):
            error = error.__context__
        if error:
            error._acknowledge()
        original(info, caught)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pytest.ExceptionInfo, "fill_unfilled", fill_unfilled)
        yield


def _describe(errors: list[Finding]) -> str:
    advice = "If it is meant to, use `pytest.raises(KernelError)` or `@pytest.mark.assay_expect(KIND)`."
    return "\n\n".join([*map(str, errors), f"The test caused this error, and did not handle it. {advice}"])


def _expected_kinds(item: pytest.Item) -> set[str]:
    expected: set[str] = set()
    for marker in item.iter_markers("assay_expect"):
        if not marker.args or not set(marker.args) <= set(kind_names()) or marker.kwargs.keys() - {"devices"}:
            pytest.fail(f"`assay_expect` takes `devices`, and one or more of: {', '.join(kind_names())}", pytrace=False)
        devices = marker.kwargs.get("devices") or "all"
        if default_device().profile in _profiles(devices.split(",") if isinstance(devices, str) else devices):
            expected.update(marker.args)
    return expected


def _profiles(names: list[str]) -> list[str]:
    names = [name.strip().lower() for name in names]
    if unknown := set(names) - {"all", *device_names()}:
        raise pytest.UsageError(f"assay has no device `{min(unknown)}`: there are {', '.join(device_names())}")
    return device_names() if "all" in names else list(dict.fromkeys(names))


class _Coverage:
    """Gathers the counts of this process and of those that it starts. It is registered only under `--assay-coverage`."""

    def __init__(self, config: pytest.Config, file: str) -> None:
        self._file = config.invocation_params.dir / file
        if self._file.suffix in (".py", ".metal") or self._file.is_dir():
            raise pytest.UsageError(f"`--assay-coverage {file}` names a source or a folder; give it a file of its own")
        handle, self._journal = tempfile.mkstemp(prefix="assay-journal-")
        os.close(handle)
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        config.add_cleanup(functools.partial(os.remove, self._journal))
        patch.setenv("ASSAY_COVERAGE", str(self._file))
        patch.setenv("ASSAY_PYTEST_JOURNAL", self._journal)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        try:
            Report._of_journal(self._journal).write_coverage(self._file)
        except OSError as error:
            pytest.exit(f"assay: {error}", pytest.ExitCode.USAGE_ERROR)


class _Chips:
    """Repeats each test for each chip. It is registered only under `--assay-device`."""

    def __init__(self, profiles: list[str]) -> None:
        self._profiles = profiles
        self._current: pytest.FixtureRequest | None = None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        metafunc.parametrize("_assay_profile", self._profiles, indirect=True, scope="session")

    @pytest.fixture(autouse=True, scope="session")
    @staticmethod
    def _assay_profile(request: pytest.FixtureRequest) -> Iterator[None]:
        # pytest does not want a method here, as it takes a plugin for a class of tests.
        [chips] = (plugin for plugin in request.config.pluginmanager.get_plugins() if isinstance(plugin, _Chips))
        with pytest.MonkeyPatch.context() as patch:
            # pytest cannot repeat the tests of a `unittest.TestCase`.
            patch.setenv("ASSAY_DEVICE", getattr(request, "param", chips._profiles[0]))
            chips._current = request
            yield
            chips._current = None

    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: Any) -> None:
        """A fixture that outlives a test may hold a device, so it must not outlive its chip."""
        if self._current and fixturedef.scope != "function":
            self._current.addfinalizer(functools.partial(fixturedef.finish, request))
