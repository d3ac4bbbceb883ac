"""The one path by which a kernel is queued. All that can be planned is planned at look-up."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from kernbind_contract import StreamLike, WorkgroupCountLike, WorkgroupSizeLike
from kernbind_runtime.compiler.image import Entry
from kernbind_runtime.device import Device
from kernbind_runtime.event import Event, submit
from kernbind_runtime.launch.arguments import Launch
from kernbind_runtime.launch.block import Block
from kernbind_runtime.launch.encoders import ArgumentEncoder
from kernbind_runtime.launch.limits import Limits
from kernbind_runtime.launch.unrolled import Queue, unrolled
from kernbind_runtime.scheduling.resource import Resource
from kernbind_runtime.scheduling.work import Work, sequence
from kernbind_runtime.stream import timeline_of


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What each launch of a kernel involves, besides its arguments."""

    held: tuple[Resource, ...]
    """Its module, and the variables that it can reach."""
    before: tuple[Work, ...] = ()
    after: tuple[Work, ...] = ()


class Launcher:
    def __init__(
        self, device: Device, module: Resource, entry: Entry, surroundings: Surroundings
    ) -> None:
        function = device.driver.function(module.handle, entry)
        self.device = device
        self.module = module
        self.entry = entry
        self.resources = entry.resources or function.resources
        self.limits = Limits(entry, function, device.hardware)
        self._surroundings = surroundings
        self._types = [parameter.type for parameter in entry.parameters]
        self._encoder = ArgumentEncoder(entry)
        self._start = function.launch
        # Weakly, so that no cycle delays the module's unloading.
        self.queue: Queue = partial(Launcher.queue_generally, weakref.proxy(self))
        if not surroundings.before:
            launch, held = function.inline_launch, surroundings.held
            self.queue = unrolled(self.queue, self._types, device, self.limits, launch, held)

    def prepare(
        self,
        arguments: Sequence[object],
        workgroups: WorkgroupCountLike,
        workgroup_size: WorkgroupSizeLike | None,
        shared_bytes: int,
        launch: Launch,
    ) -> Work:
        """The checked launch. Other libraries' arrays are made ready for its stream."""
        grid, size = self.limits.grid(workgroups), self.limits.block(workgroup_size)
        self.limits.admit_shared(shared_bytes)
        block, around, start = Block(self._types), self._surroundings, self._start
        encoded = b"".join(self._encoder.encode(arguments, launch))
        block.data[: len(encoded)] = encoded

        def enqueue(stream: int) -> None:
            if all(grid):
                start(*grid, *size, shared_bytes, stream, block.address)

        work = Work(enqueue, [*around.held, *launch.held], around.held)
        return sequence(*around.before, work, *around.after) if around.before else work

    def queue_generally(
        self,
        arguments: Sequence[object],
        workgroups: WorkgroupCountLike,
        workgroup_size: WorkgroupSizeLike | None,
        stream: StreamLike | None,
        shared_bytes: int,
    ) -> Event:
        self.device.check_usable()
        timeline = timeline_of(stream, self.device)
        launch = Launch(self.device, timeline.handle)
        work = self.prepare(arguments, workgroups, workgroup_size, shared_bytes, launch)
        return submit(self.device, timeline, work)
