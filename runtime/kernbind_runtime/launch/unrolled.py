"""A kernel's whole dispatch as one generated function, since a call costs more than a check."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import TypeAlias

from kernbind_contract import (
    DEFAULT_WORKGROUP_SIZE,
    StreamLike,
    WorkgroupCount,
    WorkgroupCountLike,
    WorkgroupSize,
    WorkgroupSizeLike,
)
from kernbind_runtime.compiler.ctype import CType
from kernbind_runtime.device import Device
from kernbind_runtime.drivers.protocol import InlineLaunch
from kernbind_runtime.event import Event
from kernbind_runtime.launch.block import Block
from kernbind_runtime.launch.familiar import Unfamiliar
from kernbind_runtime.launch.limits import Limits
from kernbind_runtime.launch.packing import UNFAMILIAR, Packing
from kernbind_runtime.stream import timeline_of

Queue: TypeAlias = Callable[
    [Sequence[object], WorkgroupCountLike, WorkgroupSizeLike | None, StreamLike | None, int], Event
]

_ONE_DIGIT = 2**30 - 1  # Python compares these quickest.

_SOURCE = """
def queue(arguments, workgroups, size, stream, shared):
    if device.inherited: device.check_usable()
    if stream is None:
        timeline, on = default, on_default
    else:
        timeline = timeline_of(stream, device)
        if timeline.shared and timeline.capturing: return {generally}
        on = on_stream(timeline.handle)

    if type(workgroups) is int and workgroups > 0 and workgroups <= {most_workgroups}:
        gx, gy, gz = workgroups, 1, 1
    else:
        {grid_axes}:
            gx, gy, gz = limits.grid(workgroups)
            if not (gx and gy and gz): return {generally}
    if type(size) is int and size > 0 and size <= {most_threads}:
        bx, by, bz = size, 1, 1
    elif size is None and {default_size} <= {most_threads}:
        bx, by, bz = {default_size}, 1, 1
    else:
        {block_axes} or bx * by * bz > {most_threads}:
            bx, by, bz = limits.block(size)
    if shared: limits.admit_shared(shared)

    # The driver reads a block with the GIL released, so each launch takes one for itself.
    try:
        block = free_blocks.pop()
    except IndexError:
        block = new_block()
    try:
{packing}
    except UNFAMILIAR:
        free_blocks.append(block)
    else:
        try:
{launch}
        finally:  # Ctrl-C can arrive just after the driver has taken the launch.
            if timeline.eager:
                event = Event(device, timeline, scheduler.commit(timeline, [{held}]))
            else:
                batch = timeline.open
                held = batch.held
                {holding}
                event = batch.event
                if event is None: event = batch.event = Event(device, timeline, batch)
        free_blocks.append(block)
        return event
    return {generally}
"""
# Reads a record or a tuple, and ends in the test that it is not plainly within the limits.
_AXES = """\
if type({given}) is {record}:
            {p}x, {p}y, {p}z = {given}.x, {given}.y, {given}.z
        elif type({given}) is tuple and 0 < len({given}) <= 3:
            {p}x, {p}y, {p}z = (*{given}, 1, 1)[:3]
        else:
            {p}x = None
        if not (
            type({p}x) is int and type({p}y) is int and type({p}z) is int
            and 0 < {p}x <= {0} and 0 < {p}y <= {1} and 0 < {p}z <= {2}
        )"""


def unrolled(
    generally: Queue,
    types: Sequence[CType],
    device: Device,
    limits: Limits,
    launch: InlineLaunch,
    always_held: Sequence[object],
) -> Queue:
    """What `generally` does, to which it leaves all but the usual cases."""
    try:
        packing = Packing(types, device)
    except Unfamiliar:
        return generally
    module, *variables = always_held
    always = {"module": module} | {f"variable{i}": each for i, each in enumerate(variables)}
    held = [*always, *packing.held]
    max_grid, max_block = device.hardware.max_grid, device.hardware.max_block
    source = _SOURCE.format(
        grid_axes=_AXES.format(*max_grid, p="g", given="workgroups", record="WorkgroupCount"),
        block_axes=_AXES.format(*max_block, p="b", given="size", record="WorkgroupSize"),
        generally="generally(arguments, workgroups, size, stream, shared)",
        most_workgroups=min(max_grid[0], _ONE_DIGIT),
        most_threads=limits.max_plain_size,
        default_size=DEFAULT_WORKGROUP_SIZE,
        packing=textwrap.indent("\n".join(packing.steps), " " * 8),
        launch=textwrap.indent(launch.source, " " * 12),
        held=", ".join(held),
        holding="; ".join(f"held.add({each})" for each in held),
    )
    scope = {
        **always,
        **packing.scope,
        **launch.scope,
        "Event": Event,
        "UNFAMILIAR": UNFAMILIAR,
        "WorkgroupCount": WorkgroupCount,
        "WorkgroupSize": WorkgroupSize,
        "default": device.scheduler.default,
        "device": device,
        "free_blocks": [],
        "generally": generally,
        "limits": limits,
        "new_block": functools.partial(Block, types),
        "on_default": launch.stream(device.scheduler.default.handle),
        "on_stream": launch.stream,
        "scheduler": device.scheduler,
        "timeline_of": timeline_of,
    }
    # A copy, since Python tunes code to the scope that it last ran in.
    return FunctionType(_compiled(source).replace(), scope)


@functools.lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    module = compile(source, "<kernbind dispatch>", "exec")
    return next(each for each in module.co_consts if isinstance(each, CodeType))
