"""Queueing work on a device's streams, ordering them, and waiting for them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Collection, Iterable

from kernbind_contract import EventStatus
from kernbind_runtime.drivers.protocol import DEFAULT_STREAM, Driver
from kernbind_runtime.scheduling.faults import Faults
from kernbind_runtime.scheduling.resource import Memory, Resource
from kernbind_runtime.scheduling.timeline import Batch, Timeline
from kernbind_runtime.scheduling.work import Work

_PER_THREAD_STREAM = 2
# A caller is made to wait once queued work is all that keeps this much memory alive.
_RUN_AHEAD_BYTES = 256 << 20
# That is looked into each time this much has been taken on, with any array counted as 1 MiB.
_LOOK_BYTES = 64 << 20
_LEAST_BYTES = 1 << 20


class Scheduler:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._audited = driver.hardware.audited
        self._faults = Faults()
        self.default = Timeline(driver, DEFAULT_STREAM, self._faults.note)
        self._timelines = {self.default}
        self._foreign = weakref.WeakValueDictionary[tuple[int, int], Timeline]()
        self._membership = threading.RLock()
        self._arrivals: Timeline | None = None
        self._first_arrival = threading.Lock()
        self._taken_on = 0
        self._captured: set[object] = set()
        # Only where the driver audits: the batches that used each resource, done or not.
        self._last_uses = weakref.WeakKeyDictionary[object, dict[Timeline, Batch]]()

    def add_timeline(self) -> Timeline:
        self.reclaim()
        stream = Resource(self._driver.create_stream(), self._driver.destroy_stream)
        timeline = Timeline(self._driver, stream.handle, self._faults.note, stream)
        self._timelines.add(timeline)
        return timeline

    def foreign_timeline(self, handle: int, owner: object) -> Timeline | None:
        """The timeline of another library's stream; None if that is not on this device."""
        key = (handle, threading.get_ident() if handle == _PER_THREAD_STREAM else 0)
        if timeline := self._foreign.get(key):
            return timeline
        if not self._driver.owns_stream(handle):
            return None
        timeline = Timeline(self._driver, handle, self._faults.note, owner)
        timeline.shared = timeline.eager = timeline.abandoned = True
        return self._foreign.setdefault(key, timeline)

    @property
    def arrivals(self) -> Timeline:
        """A stream for the hand-off of arrays that may then be used on any other."""
        with self._first_arrival:  # With two, a thread could hand off on one and wait on the other.
            self._arrivals = self._arrivals or self.add_timeline()
            return self._arrivals

    def abandon(self, timeline: Timeline) -> None:
        """Forget a stream once its work is done. Finalisers call this."""
        timeline.abandoned = True
        with self._membership:
            if timeline.idle:
                self._timelines.discard(timeline)

    def submit(self, timeline: Timeline, work: Work) -> Batch | None:
        """Queue the work. It has no batch if it was captured into another library's graph."""
        if timeline.capturing:
            self._captured.update(work.private)  # Nothing tells us when that graph is gone.
            work.enqueue(timeline.handle)
            return None
        try:
            work.enqueue(timeline.handle)
        finally:
            batch = self.commit(timeline, (*work.held, *work.private))
        return batch

    def commit(self, timeline: Timeline, resources: Collection[object]) -> Batch:
        """The batch of work that has just been queued, and that uses these."""
        batch = self.hold(timeline, resources)
        if timeline.eager:
            timeline.seal_now(batch)
        if self._audited:
            for resource in (each for each in resources if isinstance(each, Memory)):
                self._last_uses.setdefault(resource, {})[timeline] = batch
        return batch

    def hold(self, timeline: Timeline, resources: Iterable[object]) -> Batch:
        """Keep these until what the stream has now is done. Finalisers call this."""
        with self._membership:
            batch = timeline.open
            batch.held.update(resources)
            self._timelines.add(timeline)
        return batch

    def order(self, follower: Timeline, timeline: Timeline, batch: Batch) -> None:
        """Make a stream's later work wait for a batch, which may be another device's."""
        self._order(follower.handle, timeline, batch)
        follower.follow(timeline)

    def order_after_users(self, stream: int, memory: Memory) -> None:
        if self._driver.capturing(stream):  # A capture may not wait for anything outside it.
            return
        for timeline in self._timelines.copy():
            if batch := timeline.latest([memory]):
                self._order(stream, timeline, batch)

    def _order(self, stream: int, timeline: Timeline, batch: Batch) -> None:
        if timeline.poll(batch) is not EventStatus.COMPLETED or self._audited:
            self._driver.order_after(stream, timeline.seal(batch).handle)
        timeline.reap()

    def take_on(self, nbytes: int) -> None:
        """Make room before more memory is held, so that a loop that never waits stays bounded."""
        self._taken_on += max(nbytes, _LEAST_BYTES)
        if self._taken_on < _LOOK_BYTES:
            return
        self._taken_on = 0
        self.reclaim()
        for timeline in self._timelines.copy():
            self._block(timeline, timeline.overdue(_RUN_AHEAD_BYTES))
        self.reap()

    def reclaim(self) -> None:
        """Release what finished work holds, and arrange to learn when the rest finishes."""
        for timeline in self._timelines.copy():
            if (batch := timeline.open).held:
                timeline.poll(batch)
        self.reap()

    def reap(self) -> None:
        for timeline in self._timelines.copy():
            timeline.reap()
            if timeline.abandoned:
                self.abandon(timeline)

    def wait(self, timeline: Timeline, batch: Batch) -> None:
        """Block until the batch is done. Raises its fault, or an untold one from before it."""
        self._block(timeline, batch)
        self.reap()
        self._faults.report(timeline.lineage, batch.fault)

    def wait_for_arrivals(self) -> None:
        self.wait(self.arrivals, self.arrivals.open)

    def wait_for_users(self, resources: Collection[object], but: Timeline | None = None) -> None:
        """Block until no queued work uses these resources, but for that on one timeline."""
        for timeline in self._timelines - {but}:
            self._block(timeline, timeline.latest(resources))
        for resource in resources:
            for timeline, batch in self._last_uses.pop(resource, {}).items():
                self._block(timeline, batch)
        self.reap()
        self._faults.report(resources)

    def wait_for_transfer(self, memory: Memory) -> None:
        """Block until a copy on the default stream comes after all that uses this memory."""
        self._block(self.default, self.default.open if self._audited else self.default.latest())
        self.wait_for_users([memory])
        self._faults.report(self.default.lineage)

    def synchronize(self) -> None:
        self.drain()
        try:
            self._driver.synchronize()
        finally:
            self._faults.report(None)

    def drain(self) -> None:
        """Block until all queued work is done, and leave any fault for the next wait."""
        for timeline in self._timelines.copy():
            self._block(timeline, timeline.latest())
        self.reap()

    def _block(self, timeline: Timeline, batch: Batch | None) -> None:
        if batch is None:
            return
        try:
            timeline.wait(batch)
        except KeyboardInterrupt:
            if self._driver.interrupt():
                self.drain()
                self._faults.forget()  # The KeyboardInterrupt is the report.
            raise
