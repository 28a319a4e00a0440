"""The device of code that names none."""

import os

from ._native import Device, option_variables

_devices: dict[bytes, Device] = {}

# The threads of a device do not survive a fork.
os.register_at_fork(after_in_child=_devices.clear)


def default_device() -> Device:
    """The device that `compile_shader` and `metal_kernel` use: one for each setting of the `ASSAY_*` variables."""
    variables = option_variables()
    return _devices.get(variables) or _devices.setdefault(variables, Device())
