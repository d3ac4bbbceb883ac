"""PyTorch's tensors, read through their own attributes.

That is ten times quicker than DLPack, which also refuses parameters. It makes no stream hand-off.
"""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Sequence
from typing import Protocol, TypeGuard

from kernbind_runtime.arrays.elements import C_NAMES, DType, named
from kernbind_runtime.arrays.layout import Layout
from kernbind_runtime.device import Device
from kernbind_runtime.drivers.protocol import DLPACK_CPU, DLPACK_CUDA
from kernbind_runtime.interop.foreign import ForeignArray, elsewhere, unknown_elements
from kernbind_runtime.refusal import Refusal


class Storage(Protocol):
    def data_ptr(self) -> int: ...
    def nbytes(self) -> int: ...


class Tensor(Protocol):
    """What we use of one, so that torch is never imported."""

    device: object
    dtype: object
    layout: object
    shape: Sequence[int]
    is_cpu: bool
    is_cuda: bool
    is_nested: bool
    nbytes: int

    def data_ptr(self) -> int: ...
    def get_device(self) -> int: ...
    def is_conj(self) -> bool: ...
    def is_contiguous(self) -> bool: ...
    def is_neg(self) -> bool: ...
    def stride(self) -> Sequence[int]: ...
    def untyped_storage(self) -> Storage: ...


def is_tensor(value: object) -> TypeGuard[Tensor]:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_asking() -> bool:
    """Whether `torch.from_dlpack` is a caller. It aborts the process on a negative stride."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_globals.get("__name__") == "torch.utils.dlpack" for frame, _ in frames)


def read_tensor(tensor: Tensor, device: Device) -> ForeignArray:
    on_cpu = (DLPACK_CPU, 0) if tensor.is_cpu else None
    location = (DLPACK_CUDA, tensor.get_device()) if tensor.is_cuda else on_cpu
    if location != device.hardware.location:
        raise elsewhere(f"a tensor on {tensor.device}", device)
    if tensor.is_conj() or tensor.is_neg():
        raise Refusal(
            "a tensor whose conjugation or negation is not yet in its memory",
            "Pass tensor.resolve_conj().resolve_neg().",
        )
    dtype = _element_type(tensor.dtype)
    try:
        pointer, storage = tensor.data_ptr(), tensor.untyped_storage()
        shape, strides = tuple(tensor.shape), tuple(n * dtype.itemsize for n in tensor.stride())
    except RuntimeError:
        raise Refusal(
            f"a tensor with no plain storage (its layout is {tensor.layout})",
            "Pass a dense one, such as tensor.to_dense().",
        ) from None
    layout = Layout(pointer, shape, strides, dtype.itemsize)
    start, nbytes = layout.extent()
    if nbytes and start + nbytes > storage.data_ptr() + storage.nbytes():
        raise Refusal("a tensor whose storage has been freed or shrunk", "Restore it first.")
    # Its storage is held too, since assigning to `tensor.data` would let that go.
    return ForeignArray(layout, dtype, False, (tensor, storage))


@functools.cache
def _element_type(dtype: object) -> DType:
    name = str(dtype).removeprefix("torch.")
    if name not in C_NAMES:
        raise unknown_elements(f"a tensor of {dtype}")
    return named(name)
