"""What scripts take from PyObjC's dispatch: the data of a library."""

from typing import Any

DISPATCH_DATA_DESTRUCTOR_DEFAULT = None


def dispatch_data_create(buffer: Any, size: int, queue: Any, destructor: Any) -> bytes:
    """The bridge turns bytes into such data wherever a method takes an object."""
    return bytes(memoryview(buffer).cast("B")[:size])
