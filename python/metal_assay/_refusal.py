"""Refusals that `assay exec` hears of, even if the program catches them and falls back."""

import json
import os
import warnings

from ._findings import KernelWarning, UnsupportedError

JOURNAL = "ASSAY_JOURNAL"
"""The variable that names the file from which `assay exec` makes its report."""

if os.environ.get(JOURNAL):
    # That report has each warning, after the errors. The program's own filters come first.
    warnings.filterwarnings("ignore", category=KernelWarning, append=True)


def refuse(message: str) -> UnsupportedError:
    """The error to raise."""
    if path := os.environ.get(JOURNAL):
        with open(path, "a") as journal:
            journal.write(json.dumps({"refused": message}) + "\n")
    return UnsupportedError(message)
