"""The statements that test a kernel's arguments and pack them, with one `pack_into`.

They refuse nothing. For all that they do not recognise they raise one of `UNFAMILIAR`, and the
launch goes to the encoders, which hold the rules.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence

from kernbind_contract import Handle
from kernbind_runtime.compiler import ctype
from kernbind_runtime.device import Device
from kernbind_runtime.launch import familiar
from kernbind_runtime.launch.numbers import STRUCT_CODES, number_encoder
from kernbind_runtime.launch.pointers import pointer_encoder, view_encoder
from kernbind_runtime.refusal import Refusal

UNFAMILIAR = (
    *(AttributeError, KeyError, OverflowError, RuntimeError, TypeError, ValueError),
    *(familiar.Unfamiliar, Refusal, struct.error),
)

_MOST_VALUES = 512  # Past this, compiling the statements would cost more than it is likely to save.

# Filled only with numbers, so none of the user's text gets into them. Each leaves in its variable
# what `pack_into` takes for that value.
_NUMBER = "if type({v}) not in {v}_types: raise Unfamiliar"
_POINTER = """\
if type({v}) is last_handle or (isinstance({v}, Handle) and (last_handle := type({v}))):
    if ({v} := {v}._core).kind not in {v}_kinds: {v}_learn({v}, {v}.kind)
    if ({v}_memory := {v}.memory) is None: raise Unfamiliar
    {v} = {v}.address
elif {v} is None:
    {v}, {v}_memory = 0, module
else:
    if type({v}) not in {v}_kinds or {v}.dtype not in {v}_kinds: {v}_learn_tensor({v})
    {v}, {v}_memory = place_tensor({v}, {alignment})"""
_VIEW = """\
if type({v}) is last_handle or (isinstance({v}, Handle) and (last_handle := type({v}))):
    kind, fields = ({v} := {v}._core).as_view or note_view({v})
    if kind not in {v}_kinds: {v}_learn({v}, kind)
    if ({v}_memory := {v}.memory) is None: raise Unfamiliar
    {v} = fields
else:
    if type({v}) not in {v}_kinds or {v}.dtype not in {v}_kinds: {v}_learn_tensor({v})
    address, {v}_memory = place_tensor({v}, {alignment})
    {v} = {v}_pack(address, *{v}.shape, *{v}.stride())"""
_SEQUENCE = """\
if type({v}) is not tuple and type({v}) is not list: raise Unfamiliar
[{members}] = {v}"""
_STRUCT = "[{members}] = {v} if type({v}) is tuple or type({v}) is list else {v}_fields({v})"


class Packing:
    """Raises `Unfamiliar` for types that only the encoders can pack."""

    def __init__(self, types: Sequence[ctype.CType], device: Device) -> None:
        self.scope: dict[str, object] = {
            "Handle": Handle,
            "Unfamiliar": familiar.Unfamiliar,
            "last_handle": None,  # To compare classes is quicker than `isinstance`.
            "note_view": familiar.note_view,
            "place_tensor": familiar.tensor_placer(device),
        }
        """The names that the statements read, besides `arguments`, `block` and `module`."""
        self.held: list[str] = []
        """The variables in which they leave what the launch must keep alive."""
        self.steps: list[str] = []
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
                self._add_array(v, familiar.Arrays(pointer_encoder(declared, v), self._device))
                self._emit(_POINTER, v, "Q", alignment=max(target.alignment if target else 1, 1))
            case ctype.View(element=item, rank=rank):
                self._add_array(v, familiar.Arrays(view_encoder(declared, v), self._device))
                self.scope[f"{v}_pack"] = struct.Struct(f"<Q{2 * max(rank, 1)}q").pack
                self._emit(_VIEW, v, f"{declared.size}s", alignment=max(item.alignment, 1))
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
            self._emit(_NUMBER, v, STRUCT_CODES[element])
        else:
            self.scope[f"{v}_encode"] = number_encoder(element)
            self._emit("{v} = {v}_encode({v})", v, f"{size}s")

    def _add_array(self, v: str, arrays: familiar.Arrays) -> None:
        self.scope[f"{v}_kinds"] = arrays.kinds
        self.scope[f"{v}_learn"] = arrays.learn
        self.scope[f"{v}_learn_tensor"] = arrays.learn_tensor
        self.held.append(f"{v}_memory")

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

    def _emit(self, step: str, v: str, code: str, **blanks: int) -> None:
        self.steps.append(step.format(v=v, **blanks))
        self._values.append(v)
        self._format += code
