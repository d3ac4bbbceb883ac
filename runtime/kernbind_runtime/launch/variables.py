"""A program's `__constant__` and `__device__` variables, as buffers."""

from __future__ import annotations

from functools import partial

import numpy as np

from kernbind_runtime.arrays.elements import dtype_of
from kernbind_runtime.arrays.layout import Layout
from kernbind_runtime.buffer import Buffer
from kernbind_runtime.compiler.image import Entry, Image, Symbol
from kernbind_runtime.device import Device
from kernbind_runtime.launch.launcher import Surroundings
from kernbind_runtime.scheduling.resource import Memory, Resource
from kernbind_runtime.scheduling.work import Work


class Variables:
    """Those of one loaded module."""

    def __init__(self, device: Device, image: Image, module: Resource) -> None:
        self._device = device
        self._symbols = {each.symbol: each for each in image.symbols}
        self._module = module
        self._memories: dict[str, Memory] = {}

    def buffer(self, symbol: Symbol) -> Buffer[np.generic]:
        dtype = dtype_of(symbol.type)
        if dtype is None:
            dtype = np.dtype((np.uint8, (symbol.type.size,)))
        memory = self._memory(symbol.symbol)
        layout = Layout.compact_at(memory.handle, dtype.shape, dtype.base.itemsize)
        return Buffer(self._device, memory, layout, dtype.base)

    def around(self, entry: Entry) -> Surroundings:
        """Holding its variables is what makes a read of one wait for the kernel."""
        return Surroundings((self._module, *map(self._memory, entry.variables)))

    def mirroring(self, original: Variables, entry: Entry) -> Surroundings:
        """For a template instance that was compiled later, into a module of its own.

        That has its own copy of each variable, so each launch copies in the original's, and
        copies back those that a kernel can write.
        """
        copy, before, after = self._device.driver.copy, [], []
        # By source name, since a static variable is mangled anew in each compile.
        originals = {each.name: each.symbol for each in original._symbols.values()}
        for symbol in (self._symbols[each] for each in entry.variables):
            if symbol.name not in originals:  # It came with the instance.
                continue
            mine, theirs = self._memory(symbol.symbol), original._memory(originals[symbol.name])
            size = symbol.type.size
            before.append(Work(partial(copy, mine.handle, theirs.handle, size), [theirs], [theirs]))
            if not symbol.constant:
                after.append(Work(partial(copy, theirs.handle, mine.handle, size)))
        return Surroundings(self.around(entry).held, tuple(before), tuple(after))

    def _memory(self, symbol: str) -> Memory:
        if symbol not in self._memories:
            size = self._symbols[symbol].type.size
            address = self._device.driver.variable(self._module.handle, symbol)
            self._memories.setdefault(symbol, Memory(address, size, None, self._module))
        return self._memories[symbol]
