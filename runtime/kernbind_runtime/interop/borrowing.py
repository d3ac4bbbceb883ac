"""Another library's array as a buffer, with no copy."""

from __future__ import annotations

import numpy as np

from kernbind_contract import InvalidArgumentError
from kernbind_runtime.buffer import Buffer, label
from kernbind_runtime.device import Device
from kernbind_runtime.interop import array_interface, dlpack, pytorch
from kernbind_runtime.interop.foreign import ForeignArray
from kernbind_runtime.refusal import Refusal
from kernbind_runtime.scheduling.resource import Memory


def borrow(array: ForeignArray, device: Device) -> Buffer[np.generic]:
    layout, driver = array.layout, device.driver
    low, nbytes = layout.extent()
    device.scheduler.take_on(nbytes)
    start = driver.borrow(low, nbytes, f"borrowed {label(array.dtype, layout.shape)}")
    memory = Memory(start, nbytes, driver.give_back, array.owner)
    placed = layout._replace(address=start + layout.address - low)
    return Buffer(device, memory, placed, array.dtype, array.readonly or layout.repeats)


def read_foreign(value: object, device: Device, stream: int) -> ForeignArray | None:
    """The array, for use on `stream`. None if `value` is no other library's array."""
    if pytorch.is_tensor(value):
        return pytorch.read_tensor(value, device)
    if isinstance(value, np.ndarray | np.generic | type):  # No GPU could take a NumPy array.
        return None
    if isinstance(value, dlpack.Producer):
        try:
            return dlpack.consume(value, device, stream)
        except Refusal as refusal:
            # The other interface has more to offer, such as structured types.
            other_way = hasattr(type(value), "__cuda_array_interface__")
            if not (other_way and refusal.kind is InvalidArgumentError):
                raise
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else array_interface.consume(value, interface, device, stream)
