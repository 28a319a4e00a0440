"""A tensor on MPS is an ordinary one whose storage bears a mark, which views, parameters and `.data` thus share.

A tensor that a Mac too would have on the CPU bears another. One with neither came from native code, as a gradient in a
hook does, and may be on either device. Nothing is refused on its account.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import torch

from . import _torch_extensions as extensions

Place: TypeAlias = Literal["mps", "cpu"] | None

MPS = torch.device("mps", 0)
EITHER = torch.device("cpu")
"""The device of a tensor without a mark. What is made on this very object gets no mark either."""


def mark(tensor: Any, place: Place = "mps") -> None:
    if (storage := storage_of(tensor)) is not None:
        _set_place(storage, place)


def _set_place(storage: Any, place: Place) -> None:
    if extensions.library is None:
        setattr(storage, extensions.MARK, place)
    else:
        extensions.library.assay_set_place(storage._cdata, extensions.PLACES.index(place))


def _place(storage: Any) -> Any:
    if extensions.library is None or storage is None:
        return getattr(storage, extensions.MARK, None)
    return extensions.PLACES[extensions.library.assay_place_of(storage._cdata)]


def mark_new(results: Any, inputs: Any, place: Place = "mps", replaces: bool = False) -> None:
    """Marks the results that are no view of an input. One that has a mark keeps it, unless this `replaces` it."""
    for result in tensors(results):
        storage = storage_of(result)
        if storage is None or (_place(storage) and not replaces) or storage.device.type != "cpu":
            continue
        if not any(storage_of(tensor) is storage for tensor in tensors(inputs)):
            _set_place(storage, place)


def names_mps(device: Any) -> bool:
    return str(device).partition(":")[0] == "mps"


def place_named(device: Any) -> Place:
    name = str(device).partition(":")[0]
    return "mps" if name == "mps" else "cpu" if name == "cpu" and device is not EITHER else None


def storage_of(tensor: Any) -> Any:
    """None for a tensor that has none, such as a sparse or a batched one."""
    try:
        return tensor.untyped_storage()
    except RuntimeError:
        return None


def place_of(tensor: Any) -> Place:
    place: Place = _place(storage_of(tensor))
    return place


def is_marked(tensor: Any) -> bool:
    return place_of(tensor) == "mps"


def any_marked(value: Any) -> bool:
    return any(map(is_marked, tensors(value)))


def tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors(item)
    elif isinstance(value, dict):
        yield from tensors(list(value.values()))
