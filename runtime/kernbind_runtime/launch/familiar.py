"""The values that a kernel's quick packer recognises: a part of what the encoders accept."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from kernbind_runtime.buffer import Buffer, kind_of
from kernbind_runtime.device import Device
from kernbind_runtime.drivers.protocol import DEFAULT_STREAM
from kernbind_runtime.interop.pytorch import Storage, Tensor, is_tensor
from kernbind_runtime.launch.aggregates import attributes_of
from kernbind_runtime.launch.arguments import Encoder, Launch
from kernbind_runtime.launch.pointers import has_whole_steps, view_fields
from kernbind_runtime.scheduling.resource import Memory

_INTEGERS = frozenset({bool, int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])})
_REALS = _INTEGERS | {float, np.float16, np.float32, np.float64}
_BOOLEANS = frozenset({bool, np.bool})


class Unfamiliar(Exception):
    """The value is left to the encoders."""


def number_types(element: str) -> frozenset[object]:
    return _BOOLEANS if element == "bool" else _REALS if "float" in element else _INTEGERS


class Arrays:
    """The kinds of array that one pointer or view takes, learnt by asking its encoder."""

    def __init__(self, encoder: Encoder, device: Device) -> None:
        self.kinds: set[object] = set()
        """Those of buffers, and the classes and element types of tensors."""
        self._encoder = encoder
        self._device = device

    def learn(self, array: object, *kinds: object) -> None:
        self._encoder(array, Launch(self._device, DEFAULT_STREAM))
        self.kinds.update(kinds)

    def learn_tensor(self, value: object) -> None:
        # The emulator gives each array an address of its own, to check its bounds.
        if not (self._device.hardware.shares_cuda and is_tensor(value)):
            raise Unfamiliar
        self.learn(value, type(value), value.dtype)


def note_view(buffer: Buffer[np.generic]) -> tuple[object, bytes]:
    """Its kind, the same for all that a view parameter cannot tell apart, and its bytes."""
    layout = buffer.layout
    kind = kind_of(buffer.kind, len(layout.shape), layout.size == 0, has_whole_steps(layout))
    buffer.as_view = kind, view_fields(layout)
    return buffer.as_view


class Storages:
    """PyTorch's storages on one device that queued work holds, so that each is taken on once."""

    def __init__(self, device: Device) -> None:
        self.known: dict[Storage, Callable[[], Memory | None]] = {}
        """Weak references, each of which takes its entry with it."""
        self._device = device

    def add(self, tensor: Tensor, storage: Storage) -> Memory:
        if not tensor.is_cuda or tensor.get_device() != self._device.hardware.location[1]:
            raise Unfamiliar
        self._device.scheduler.take_on(storage.nbytes())
        memory = Memory(storage.data_ptr(), storage.nbytes(), None, storage)
        self.known[storage] = weakref.ref(memory, functools.partial(self.known.pop, storage))
        return memory


storages_on = functools.cache(Storages)


def field_reader(names: Sequence[str]) -> Callable[[object], Sequence[object]]:
    """A function that gives the fields of a dict, a dataclass or a named tuple, in order."""
    attributes: dict[type, list[str]] = {}

    def read(value: object) -> Sequence[object]:
        if type(value) is dict and len(value) == len(names):
            return [value[name] for name in names]
        if type(value) not in attributes:
            found = attributes_of(value, names)
            if found is None or len(found) != len(names):
                raise Unfamiliar
            attributes[type(value)] = [found[name] for name in names]
        return [getattr(value, each) for each in attributes[type(value)]]

    return read
