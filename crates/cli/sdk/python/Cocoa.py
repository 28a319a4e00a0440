"""Cocoa, as far as it is Foundation."""

from typing import Any

import Foundation


def __getattr__(name: str) -> Any:
    return getattr(Foundation, name)


__all__ = list(Foundation.__all__)
