"""A whole kernel: its functions, and `sweep`, which runs the ready lanes of one warp."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import sizeof
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from kernbind_ptx.errors import Unsupported
from kernbind_ptx.syntax import Function, Operand

from . import jit
from .abi import WARP_SIZE, Extent, Status, Warp, Worker
from .ir import Code
from .outline import Gangs, Native
from .resumable import ResumableThread, Translation
from .translate.bounds import window
from .translate.plan import RECURSION_FRAME_BYTES, Plan, function_addresses
from .translate.sites import Site

if TYPE_CHECKING:
    from .lockstep.thread import GangThread

# Optimising takes time that grows faster than the code; past this, a launch rarely repays it.
_MAX_OPTIMISED_IR_BYTES = 1 << 20
_MAX_LOCAL_BYTES, _MAX_STATIC_SHARED_BYTES = 512 << 10, 48 << 10


class Model(NamedTuple):
    """What instructions are written against, if more is wanted than to run them."""

    thread: Callable[[Translation, Function], ResumableThread]
    gang: type[GangThread]


@dataclass(frozen=True, slots=True)
class Layout:
    """What it takes to run a translated kernel and to explain its faults."""

    plan: Plan
    sites: list[Site]
    frame_bytes: dict[Function, int]
    frame_stride: int
    gang_stride: int


def compile_kernel(plan: Plan, gangs: Gangs | None, model: Model | None = None) -> bytes:
    ir, layout = translate_kernel(plan, gangs, model)
    image = jit.compile_object(ir, len(ir) <= _MAX_OPTIMISED_IR_BYTES or bool(gangs), bool(gangs))
    return Native.pack(layout.frame_stride, layout.gang_stride, image)


def translate_kernel(
    plan: Plan, gangs: Gangs | None, model: Model | None = None
) -> tuple[str, Layout]:
    if plan.unit.address_bits != 64:
        raise Unsupported("the emulator runs only PTX with `.address_size 64`")
    if plan.deepest(lambda function: function.frame_bytes) > _MAX_LOCAL_BYTES:
        raise Unsupported(f"CUDA gives a thread {_MAX_LOCAL_BYTES >> 10} KiB of local memory")
    if plan.static_shared_bytes > _MAX_STATIC_SHARED_BYTES and not plan.unit.is_specific:
        raise Unsupported(
            f"CUDA gives a kernel {_MAX_STATIC_SHARED_BYTES >> 10} KiB of static shared memory, "
            "and more only if it is built for one GPU, such as sm_90a"
        )
    if gangs and not model:
        from .inlining import inlined

        plan = inlined(plan)
    addresses: dict[Operand, int] = dict(function_addresses(plan.unit).items())
    translation = Translation(plan, addresses)
    gang_stride = 0
    for function in plan.order:
        thread = (model.thread if model else ResumableThread)(translation, function)
        thread.write_body(enterable=function.is_kernel and bool(gangs))
        if function.is_kernel and gangs:
            from .lockstep.block import translate_block
            from .lockstep.thread import GangThread

            gang_stride = translate_block(thread, gangs, model.gang if model else GangThread)
        else:
            thread.write_entries_and_exits()
    frames = translation.frame_bytes
    frame_stride = plan.deepest(frames.__getitem__)
    if plan.recursive:
        frame_stride = RECURSION_FRAME_BYTES + 3 * max(frames.values())
    layout = Layout(plan, translation.sites, frames, frame_stride, gang_stride)
    _write_sweep(translation, layout)
    return str(translation.assembly), layout


def _write_sweep(translation: Translation, layout: Layout) -> None:
    code = Code(translation.assembly, "sweep", "i32", ("ptr", "i32"), exported=True)
    (worker, number), plan = code.arguments, layout.plan
    warp = worker + Worker.warps.offset + number * sizeof(Warp)
    ready = warp.item(Warp.lanes, "i32", Status.READY)
    lanes, resuming = ready.get(), warp.field(Warp.started).get().ne(0)
    ready.set(0)
    warp.field(Warp.started).set(1)
    frames, locals_ = (worker.field(each, "ptr").get() for each in (Worker.frames, Worker.locals))
    # Gathered in registers: updating memory for each lane would chain them all together.
    last = Status.RETURNED if plan.uses_grid or plan.uses_cluster_barrier else Status.AWAITING
    outcomes = {status: code.variable("i32", 0) for status in Status if status < last}
    failed = code.label()
    with code.each_bit(lanes) as lane:
        index = number * WARP_SIZE + lane
        frame = frames + index.resize(64) * layout.frame_stride
        local = locals_ + index.resize(64) * plan.local_stride
        if plan.local_stride:
            window(worker, "local").field(Extent.host, "ptr").set(local)
        kernel = translation.symbol(plan.kernel)
        status = code.call(
            "i32", kernel, worker, index, local, code.constant("i64", 0), frame, resuming, warp
        )
        cases, done = {int(each): code.label() for each in outcomes}, code.label()
        code.switch(status, cases, failed)
        code.begin(failed)
        worker.field(Worker.thread).set(index)
        code.finish(status)
        for outcome, mask in outcomes.items():
            code.begin(cases[outcome])
            mask.update("or", lane.like(1) << lane)
            code.jump(done)
        code.begin(done)
    for outcome, mask in outcomes.items():
        warp.item(Warp.lanes, "i32", outcome).update("or", mask.get())
    code.finish(Status.EXITED)
