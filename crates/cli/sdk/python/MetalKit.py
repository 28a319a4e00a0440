"""MetalKit, as PyObjC offers it."""

from typing import Any

import Metal
import objc


def __getattr__(name: str) -> Any:
    return getattr(Metal, name)


__all__ = list(Metal.__all__)
__all__.extend(objc._names("MTK"))
