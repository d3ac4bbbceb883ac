"""The statements that test a kernel's arguments and pack them, with one `pack_into`.

They refuse nothing. For all that they do not recognise they raise one of `UNFAMILIAR`, and the
launch goes to the encoders, which hold the rules.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence

from kernbind_contract import Handle
from kernbind_runtime.buffer import KIND_ALIGNMENT
from kernbind_runtime.compiler import ctype
from kernbind_runtime.device import Device
from kernbind_runtime.drivers.protocol import DEFAULT_STREAM
from kernbind_runtime.launch import familiar
from kernbind_runtime.launch.arguments import Encoder, Launch
from kernbind_runtime.launch.numbers import STRUCT_CODES, number_encoder
from kernbind_runtime.launch.pointers import pointer_encoder, view_encoder
from kernbind_runtime.launch.untyped import may_point, untyped_encoder
from kernbind_runtime.refusal import Refusal

UNFAMILIAR = (
    *(AttributeError, KeyError, OverflowError, RuntimeError, TypeError, ValueError),
    *(familiar.Unfamiliar, Refusal, struct.error),
)

_MOST_VALUES = 512  # Past this, compiling the statements would cost more than it is likely to save.

# Filled only with numbers, so none of the user's text gets into them. Each leaves in its variable
# what `pack_into` takes for that value. A test by identity comes first, as it is the quickest.
_NUMBER = "if type({v}) is not {usual} and type({v}) not in {v}_types: raise Unfamiliar"
_ARRAY = """\
if type({v}) is last_handle or (
    type({v}) not in {v}_kinds and isinstance({v}, Handle) and (last_handle := type({v}))
):
    {v} = {v}._core
    if ({v}_memory := {v}.memory) is None: raise Unfamiliar
    {of_buffer}
else:
    if type({v}) not in {v}_kinds or {v}.dtype not in {v}_kinds: {v}_learn_tensor({v})
    if not {v}.is_contiguous() or {v}.is_nested or {v}.is_neg(): raise Unfamiliar
    if {may_be_complex} and {v}.is_conj(): raise Unfamiliar
    address, storage = {v}.data_ptr(), {v}.untyped_storage()
    if address & {low_bits} or address + {v}.nbytes > storage.data_ptr() + storage.nbytes():
        raise Unfamiliar
    {v}_memory = known_storages.get(storage, nothing)() or add_storage({v}, storage)
    {v} = {v}_pack(address, {of_tensor})"""
_BUFFER_AS_POINTER = """\
global {v}_last
    if {v}.kind is not {v}_last:
        if {v}.kind not in {v}_kinds: {v}_learn({v}, {v}.kind)
        {v}_last = {v}.kind
    {v} = {v}.as_pointer
elif {v} is None:
    {v}, {v}_memory = b"", module"""
_BUFFER_AS_VIEW = """\
kind, fields = {v}.as_view or note_view({v})
    if kind not in {v}_kinds: {v}_learn({v}, kind)
    {v} = fields"""
_NUMBER_OR = """\
if type({v}) in {v}_types: {v}, {v}_memory = {v}_encode({v}), module
el{otherwise}"""
_SEQUENCE = """\
if type({v}) is not tuple and type({v}) is not list: raise Unfamiliar
[{members}] = {v}"""
_STRUCT = "[{members}] = {v} if type({v}) is tuple or type({v}) is list else {v}_fields({v})"


class Packing:
    """Raises `Unfamiliar` for types that only the encoders can pack."""

    def __init__(self, types: Sequence[ctype.CType], device: Device) -> None:
        storages = familiar.storages_on(device)
        self.scope: dict[str, object] = {
            "Handle": Handle,
            "Unfamiliar": familiar.Unfamiliar,
            "add_storage": storages.add,
            "known_storages": storages.known,
            "last_handle": None,
            "note_view": familiar.note_view,
            "nothing": type(None),
        }
        """The names that the statements read, besides `arguments`, `block` and `module`."""
        self.held: list[str] = []
        """The variables in which they leave what the launch must keep alive."""
        self.steps = ["global last_handle"]
        self._device = device
        self._values: list[str] = []
        self._format = "<"
        self._serials = itertools.count()

        self._add_sequence("arguments", types)
        self.steps.append(f"pack_into(block.data, 0, {', '.join(self._values)})")
        self.scope["pack_into"] = struct.Struct(self._format).pack_into

    def _variables(self, count: int) -> list[str]:
        serials = list(itertools.islice(self._serials, count))
        if serials and serials[-1] >= _MOST_VALUES:
            raise familiar.Unfamiliar
        return [f"v{serial}" for serial in serials]

    def _add(self, v: str, declared: ctype.CType) -> None:
        match declared:
            case ctype.Scalar(element=element) | ctype.Enum(element=element):
                self._add_number(v, element, declared.size)
            case ctype.Pointer(target=target):
                self._add_array(v, pointer_encoder(declared, v), target)
            case ctype.View():
                self._add_array(v, view_encoder(declared, v), declared.element, declared)
            case ctype.Untyped():
                self._add_untyped(v, declared)
            case ctype.Array():
                self._add_sequence(v, [declared.element] * declared.length)
            case ctype.Struct():
                self._add_struct(v, declared)
            case _:
                raise familiar.Unfamiliar

    def _add_sequence(self, v: str, types: Sequence[ctype.CType]) -> None:
        members = self._variables(len(types))
        self.steps.append(_SEQUENCE.format(v=v, members=", ".join(members)))
        for member, declared in zip(members, types, strict=True):
            self._add(member, declared)

    def _add_number(self, v: str, element: str, size: int) -> None:
        if element in STRUCT_CODES:  # `struct` checks the range.
            self.scope[f"{v}_types"] = familiar.number_types(element)
            usual = "float" if "float" in element else "bool" if element == "bool" else "int"
            self._emit(_NUMBER.format(v=v, usual=usual), v, STRUCT_CODES[element])
        else:
            self.scope[f"{v}_encode"] = number_encoder(element)
            self._emit(f"{v} = {v}_encode({v})", v, f"{size}s")

    def _add_untyped(self, v: str, declared: ctype.Untyped) -> None:
        encoder = untyped_encoder(declared)
        launch = Launch(self._device, DEFAULT_STREAM)  # Only arrays change it, and none gets here.
        self.scope[f"{v}_encode"] = lambda value: encoder(value, launch)
        if not may_point(declared):
            self._emit(f"{v} = {v}_encode({v})", v, f"{declared.size}s")
            return
        self.scope[f"{v}_types"] = familiar.number_types("float64")
        self._add_array(v, encoder, None)
        self.steps[-1] = _NUMBER_OR.format(v=v, otherwise=self.steps[-1])

    def _add_array(
        self, v: str, encoder: Encoder, element: ctype.CType | None, view: ctype.View | None = None
    ) -> None:
        alignment = max(element.alignment, 1) if element else 1
        if alignment > KIND_ALIGNMENT:
            raise familiar.Unfamiliar
        size, of_buffer, of_tensor = 8, _BUFFER_AS_POINTER, ""
        if view:
            size, of_buffer, of_tensor = view.size, _BUFFER_AS_VIEW, f"*{v}.shape, *{v}.stride()"
            of_tensor += "" if view.rank else ", 1, 0"
        arrays = familiar.Arrays(encoder, self._device)
        self.scope[f"{v}_kinds"] = arrays.kinds
        self.scope[f"{v}_last"] = None
        self.scope[f"{v}_learn"] = arrays.learn
        self.scope[f"{v}_learn_tensor"] = arrays.learn_tensor
        # A view's takes as many numbers as a tensor of its rank has, and so checks that rank.
        self.scope[f"{v}_pack"] = struct.Struct(f"<Q{size // 8 - 1}q").pack
        self.held.append(f"{v}_memory")
        step = _ARRAY.format(
            v=v,
            of_buffer=of_buffer.format(v=v),
            of_tensor=of_tensor,
            low_bits=alignment - 1,
            may_be_complex=not isinstance(element, ctype.Scalar) or "complex" in element.element,
        )
        self._emit(step, v, f"{size}s")  # Even for a pointer, as "Q" is slower.

    def _add_struct(self, v: str, declared: ctype.Struct) -> None:
        members, end = self._variables(len(declared.fields)), 0
        self.scope[f"{v}_fields"] = familiar.field_reader([each.name for each in declared.fields])
        self.steps.append(_STRUCT.format(v=v, members=", ".join(members)))
        for member, field in zip(members, declared.fields, strict=True):
            if field.bits or field.offset < end:  # Bit-fields and unions share bytes.
                raise familiar.Unfamiliar
            self._format += f"{field.offset - end}x"
            self._add(member, field.type)
            end = field.offset + field.type.size
        self._format += f"{declared.size - end}x"

    def _emit(self, step: str, v: str, code: str) -> None:
        self.steps.append(step)
        self._values.append(v)
        self._format += code
