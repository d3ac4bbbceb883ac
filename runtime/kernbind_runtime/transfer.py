"""Reading, writing, copying and filling any view."""

from __future__ import annotations

from functools import partial

import numpy.typing as npt

from kernbind_contract import InvalidArgumentError, InvalidStateError, StreamLike
from kernbind_runtime.arrays import host
from kernbind_runtime.arrays.elements import interchangeable
from kernbind_runtime.buffer import Buffer, T, allocate, from_array, read_compact
from kernbind_runtime.builtins import moves, operations
from kernbind_runtime.event import Event, event_wait, submit
from kernbind_runtime.launch.elements import encode_element
from kernbind_runtime.scheduling.timeline import Timeline, capture_error
from kernbind_runtime.scheduling.work import Work, sequence, through, using
from kernbind_runtime.stream import create_stream, timeline_of


def buffer_read(buffer: Buffer[T]) -> npt.NDArray[T]:
    return read_compact(buffer if buffer.compact else duplicate(buffer, None))


def duplicate(buffer: Buffer[T], memo: object) -> Buffer[T]:
    device = buffer.device
    device.scheduler.wait_for_users([buffer.open_memory()])
    copy, gather = moves.compacted(buffer)
    event_wait(submit(device, device.scheduler.default, gather))
    return copy


def buffer_write(buffer: Buffer[T], values: npt.ArrayLike) -> None:
    device, memory, array = buffer.device, buffer.writable_memory(), _values_for(buffer, values)
    device.scheduler.wait_for_transfer(memory)
    if not buffer.compact:
        scatter = moves.copy(buffer, from_array(device, array, buffer.dtype))
        event_wait(submit(device, device.scheduler.default, scatter))
    elif array.size:
        device.driver.write(buffer.address, host.bytes_of(array))


def buffer_write_async(
    buffer: Buffer[T], values: npt.ArrayLike, stream: StreamLike | None
) -> Event:
    device, memory, array = buffer.device, buffer.writable_memory(), _values_for(buffer, values)
    timeline = timeline_of(stream, device)
    if array.size == 0:
        return submit(device, timeline, sequence())
    device.scheduler.reclaim()
    landing, scatter = _landing(buffer)
    enqueue, staged = device.driver.upload(landing.address, host.bytes_of(array))
    return submit(device, timeline, sequence(Work(enqueue, [memory], [staged]), scatter))


def _values_for(buffer: Buffer[T], values: npt.ArrayLike) -> host.HostArray:
    array = host.as_lossless(values, buffer.dtype)
    if array.shape != buffer.layout.shape:
        raise InvalidArgumentError(
            f"The values have shape {array.shape}, and the buffer has {buffer.layout.shape}.\n"
            "  Reshape or broadcast them first, or use fill."
        )
    return array


def _landing(target: Buffer[T]) -> tuple[Buffer[T], Work]:
    """Where a plain copy can put the target's new contents, and the work that then places them."""
    if target.compact:
        return target, using([target.writable_memory()])
    spare = allocate(target.device, target.layout.shape, target.dtype)
    return spare, through(spare.memory, moves.copy(target, spare))


def buffer_copy_to(source: Buffer[T], target: Buffer[T], stream: StreamLike | None) -> Event:
    if source.layout.shape != target.layout.shape or not interchangeable(
        source.dtype, target.dtype
    ):
        raise InvalidArgumentError(
            f"A {source.label} cannot be copied to a {target.label}.\n"
            "  They must agree: copy_to neither converts nor broadcasts."
        )
    timeline = timeline_of(stream, source.device)
    if target.device is source.device:
        return submit(source.device, timeline, moves.copy(target, source))
    return _copy_between_devices(source, target, timeline)


def _copy_between_devices(source: Buffer[T], target: Buffer[T], near: Timeline) -> Event:
    """The copy runs on `near`. A stream of the target's device follows it, to hold the target."""
    here, there = source.device, target.device
    if not here.can_reach(there):
        raise InvalidStateError(
            f"{here.selector} cannot copy to {there.selector}.\n  Use target.write(source.read())."
        )
    if near.capturing:
        raise capture_error()
    held = [source.open_memory(), target.writable_memory()]
    if source.layout.size == 0:
        return submit(here, near, sequence())
    if near is here.scheduler.default:  # Then it is meant to be in order on both devices.
        far = there.scheduler.default
        here.scheduler.order(near, far, far.open)
    else:
        far = create_stream(there).timeline
    compact, gather = (source, sequence()) if source.compact else moves.compacted(source)
    landing, scatter = _landing(target)
    _, index = there.hardware.location
    copy = partial(here.driver.copy_to_peer, index, landing.address, compact.address, source.nbytes)
    sent = submit(here, near, sequence(gather, Work(copy, held, [landing.memory])))
    there.scheduler.order(far, near, sent.queued())
    here.scheduler.order(near, far, submit(there, far, scatter).queued())
    return submit(here, near, using(held))


def buffer_fill(buffer: Buffer[T], value: object, stream: StreamLike | None) -> Event:
    timeline = timeline_of(stream, buffer.device)
    element = encode_element("fill", buffer, value)
    return submit(buffer.device, timeline, moves.fill(buffer, element))


def buffer_fill_zero(buffer: Buffer[T], stream: StreamLike | None) -> Event:
    timeline = timeline_of(stream, buffer.device)
    return submit(buffer.device, timeline, moves.zero(buffer))


def buffer_scale(buffer: Buffer[T], factor: object, stream: StreamLike | None) -> Event:
    timeline = timeline_of(stream, buffer.device)
    return submit(buffer.device, timeline, scaling(buffer, factor))


def scaling(buffer: Buffer[T], factor: object) -> Work:
    operations.check_scalable(buffer)
    return operations.scale(buffer, encode_element("scale", buffer, factor))
