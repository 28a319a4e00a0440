"""Findings as Python values, exceptions and warnings."""

import html
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Location:
    """A position in Metal or Python source, and the part that it plays in a finding."""

    file: str
    line: int
    column: int
    label: str


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong or suspect, with the fields of the JSON report. `str` gives its full text."""

    kind: str
    severity: Literal["error", "warning", "note"]
    message: str
    help: str = field(repr=False)
    notes: list[str] = field(repr=False)
    kernel: str | None
    buffer: str | None
    count: int
    locations: list[Location] = field(repr=False)
    _text: str = field(repr=False)

    @classmethod
    def _from_json(cls, fields: dict[str, Any], text: str) -> Self:
        known = {key: value for key, value in fields.items() if key in cls.__dataclass_fields__}
        known["locations"] = [Location(**place) for place in fields["locations"]]
        return cls(**known, _text=text)

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        color = {"error": "#d1242f", "warning": "#bf8700", "note": "#0969da"}[self.severity]
        heading, _, body = html.escape(self._text).partition("\n")
        style = f"border-left: 3px solid {color}; padding-left: 1em; white-space: pre; overflow-x: auto"
        return f'<pre style="{style}"><b style="color: {color}">{heading}</b>\n{body}</pre>'


@dataclass(frozen=True)
class Dispatch:
    """A dispatch that ran. `seconds` is wall time with checks, without compiling."""

    kernel: str
    threads: int
    seconds: float
    engine: Literal["cpu", "cuda"]
    """Where its results come from. The CUDA engine leaves a dispatch to the CPU if that must explain it."""
    is_binary: bool = False
    """Whether the kernel is from one of Apple's binary libraries, in which some faults can no longer be found."""
    reuses_buffer: bool = False
    """Whether it overwrote an untracked buffer that was used before, which may hide unwritten values."""


class KernelError(Exception):
    """Errors in a kernel or in the host calls. The device stays usable."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._findings = list(findings)
        super().__init__(self._findings)

    @property
    def findings(self) -> list[Finding]:
        """The errors, in the order in which they were found."""
        self._acknowledge()
        return self._findings

    def _acknowledge(self) -> None:
        for ledger in ledgers:
            ledger.handled.update(map(_identity, self._findings))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self._findings))

    def _repr_html_(self) -> str:
        return "".join(finding._repr_html_() for finding in self._findings)


class KernelWarning(UserWarning):
    """A finding that is legal or harmless here, but suspect."""

    finding: Finding


class UsageError(ValueError):
    """The call, an option or the installation is wrong."""


class UnsupportedError(NotImplementedError):
    """Valid Metal that assay cannot run yet. It is no verdict on the code."""


class InternalError(RuntimeError):
    """A fault of assay itself."""


for _public in (Location, Finding, Dispatch, KernelError, KernelWarning, UsageError, UnsupportedError, InternalError):
    _public.__module__ = "metal_assay"


@dataclass(eq=False)
class Ledger:
    """What all devices find while it is in `ledgers`, and which of the errors somebody has looked at."""

    expects: Callable[[Finding], bool]
    found: list[Finding] = field(default_factory=list)
    handled: set[object] = field(default_factory=set)

    def unhandled(self) -> list[Finding]:
        """One error for each kind and position."""
        errors = {_identity(found): found for found in self.found if found.severity == "error"}
        return [error for key, error in errors.items() if key not in self.handled and not self.expects(error)]


ledgers: list[Ledger] = []


def _identity(finding: Finding) -> object:
    return finding.kind, *((place.file, place.line, place.column) for place in finding.locations[:1])


def report_html(findings: list[Finding], summary: str) -> str:
    """A report, for a notebook."""
    return "".join(finding._repr_html_() for finding in findings) + f"<pre>{html.escape(summary)}</pre>"


def announce(findings: list[Finding], file: str, line: int) -> None:
    """Hands on what the host call at this line found."""
    for ledger in ledgers:
        ledger.found += findings
    for finding in findings:
        if finding.severity == "warning" and not any(ledger.expects(finding) for ledger in ledgers):
            _warn(finding, file, line)


def _warn(finding: Finding, file: str, line: int) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and (frame.f_code.co_filename, frame.f_lineno) != (file, line):
        level, frame = level + 1, frame.f_back
    warning = KernelWarning(str(finding))
    warning.finding = finding
    warnings.warn(warning, stacklevel=level)
