"""An array of another library, as each of the three ways to ask describes it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from kernbind_contract import InvalidStateError
from kernbind_runtime.arrays.elements import DType
from kernbind_runtime.arrays.layout import Layout
from kernbind_runtime.device import Device
from kernbind_runtime.refusal import Refusal


@dataclass(frozen=True, slots=True)
class ForeignArray:
    layout: Layout
    """Its address is the library's pointer."""
    dtype: DType
    readonly: bool
    owner: object
    """What keeps the memory alive."""
    handed_off: bool = False
    """Whether the stream that it was read for has been made to wait for its library's work."""


def layout_of(
    pointer: int, shape: Sequence[int], strides: Sequence[int] | None, itemsize: int
) -> Layout:
    """`strides` are in bytes, or None for C order."""
    address, lengths = operator.index(pointer), tuple(map(operator.index, shape))
    if not 0 <= address < 1 << 64 or min(lengths, default=0) < 0:
        raise ValueError("the pointer or a length is out of range")
    if strides is None:
        return Layout.compact_at(address, lengths, itemsize)
    if len(strides) != len(lengths):
        raise ValueError("the shape and the strides differ in length")
    return Layout(address, lengths, tuple(map(operator.index, strides)), itemsize)


def elsewhere(got: str, device: Device) -> Refusal:
    place = device.selector if device.hardware.shares_cuda else "the CPU, for the emulator"
    return Refusal(got, f"Move it to {place}.", InvalidStateError)


def unknown_elements(got: str) -> Refusal:
    return Refusal(got, "Convert it, or view it as an integer type of the same size.")
