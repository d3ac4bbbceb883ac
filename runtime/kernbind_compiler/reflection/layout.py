"""Turns DWARF types into `CType`s."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from kernbind_compiler.image.ctype import (
    Array,
    CType,
    Enum,
    Field,
    Opaque,
    Pointer,
    Scalar,
    Struct,
    View,
)
from kernbind_compiler.image.names import unique
from kernbind_compiler.inputs.limits import TYPE_BYTES, TYPE_DIMENSIONS
from kernbind_compiler.reflection.dwarf import At, Die, DwarfError, Tag
from kernbind_compiler.reflection.spelling import POINTERS, QUALIFIERS, bare_name, lengths, spell

RECORDS = (Tag.STRUCT, Tag.CLASS, Tag.UNION)

_WIDTHS = (1, 2, 4, 8)
# NumPy's names, by DW_ATE encoding and size.
_ELEMENTS = {(2, 1): "bool"} | {
    (encoding, size): f"{kind}{8 * size}"
    for encoding, kind in {4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint", 16: "uint"}.items()
    for size in _WIDTHS[kind == "float" :]
}
# Types that stand for a number, by name and size. Each is aligned to its size.
_NUMBERS = {
    ("__nv_fp8_e4m3", 1): "float8_e4m3fn",
    ("__nv_fp8_e5m2", 1): "float8_e5m2",
    ("__half", 2): "float16",
    ("__nv_bfloat16", 2): "bfloat16",
    ("cuFloatComplex", 8): "complex64",
    ("cuDoubleComplex", 16): "complex128",
    ("complex<float>", 8): "complex64",
    ("complex<double>", 16): "complex128",
}
# PyTorch's narrow floats, by the type of their one field.
_WRAPPED_BITS = {
    f"__kb_{name}": name for name in ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
}
_VECTOR = re.compile(
    r"(?:u?(?:char|short|int|long|longlong)|float|double)[1-4](?:_(16|32)a)?"
    r"|__half2|__nv_bfloat162|dim3"
)
_TEXTURES = ("cudaTextureObject_t", "CUtexObject")
_PACKED = re.compile(r"__nv_fp8x[24]_(e4m3|e5m2)")
_UNNAMED = re.compile(r"__[CE]\d+|\{unnamed type.*|")
_PADDING = "__nv_no_debug_dummy"


@dataclass(frozen=True, slots=True)
class Facts:
    """What DWARF leaves out about a type, and a probe finds."""

    alignment: int
    signed: bool
    """Whether it is an enum of a signed type."""


def unqualified(die: Die | None) -> Die | None:
    """The type behind all typedefs and qualifiers; None for `void`."""
    *_, last = None, *_aliases(die)
    return None if last is None or last.tag == Tag.VOID or _is_alias(last) else last


def is_transparent(member: Die) -> bool:
    """Whether it is a base or has no name, so that its members are reached through its owner."""
    # NVRTC 13.0 describes a base as a member, with this prefix.
    return not member.text() or member.text().startswith("__b_")


def _is_alias(die: Die) -> bool:
    return die.tag == Tag.TYPEDEF or die.tag in QUALIFIERS


def _aliases(die: Die | None) -> Iterator[Die]:
    while die is not None:
        yield die
        die = die.type if _is_alias(die) else None


class Layouts:
    """Lays out the types of one compile, each of them once."""

    def __init__(self, facts: Mapping[Die, Facts]) -> None:
        self.facts = facts
        self._done: dict[tuple[Die, int], CType] = {}

    def of(self, die: Die | None, hops: int = 0) -> CType:
        """The type of `die`, which lies `hops` pointers away from a parameter."""
        if die is None:
            raise DwarfError("a value has no type")
        if (die, hops) not in self._done:
            self._done[die, hops] = self._lay_out(die, hops)
        return self._done[die, hops]

    def _lay_out(self, die: Die, hops: int) -> CType:
        name, size = spell(die), die.number(At.BYTE_SIZE)
        if _is_alias(die):
            type = replace(self.of(die.type, hops), name=name)
            is_typedef = die.tag == Tag.TYPEDEF
            if is_typedef and isinstance(type, Struct | Enum) and _UNNAMED.fullmatch(type.tag):
                type = replace(type, tag=bare_name(die))
            if is_typedef and isinstance(type, Scalar) and die.text() in _TEXTURES:
                type = replace(type, is_texture=True)
        elif die.tag in POINTERS:
            target = self.of(die.type, hops + 1) if unqualified(die.type) else None
            type = Pointer(name, 8, 8, target, _is_const(die.type))
        elif die.tag == Tag.ARRAY:
            type = self._array(die, hops)
        elif die.tag == Tag.ENUM:
            type = self._enum(die, name, size)
        elif die.tag in RECORDS:
            type = self._record(die, name, size, hops)
        elif die.tag == Tag.BASE_TYPE and (
            element := _ELEMENTS.get((die.number(At.ENCODING), size))
        ):
            type = Scalar(name, size, size, element, plain_char=name == "char")
        else:
            type = Opaque(name, size, max(size, 1))
        if not _is_describable(type):
            return Opaque(name, type.size, type.alignment)
        number = _NUMBERS.get((die.text(), type.size))
        return Scalar(name, type.size, type.size, number) if number else type

    def _array(self, die: Die, hops: int) -> CType:
        type, dimensions = self.of(die.type, hops), ""
        for length in reversed(lengths(die)):
            dimensions = f"[{length}]{dimensions}"
            name = spell(die.type, dimensions)
            type = Array(name, type.size * length, type.alignment, type, length)
        return type

    def _enum(self, die: Die, name: str, size: int) -> CType:
        if size not in _WIDTHS:
            return Opaque(name, size, max(size, 1))
        values = {bare_name(child): child.number(At.CONST_VALUE) for child in die.children}
        bits = 8 * size
        if die in self.facts:
            signed = self.facts[die].signed
        else:
            signed = all(value < 1 << bits - 1 for value in values.values())
        # DWARF gives the bits of each value, but not always its sign.
        lowest = -(1 << bits - 1) if signed else 0
        members = tuple((key, (n - lowest) % (1 << bits) + lowest) for key, n in values.items())
        element = f"{'int' if signed else 'uint'}{bits}"
        return Enum(name, size, size, bare_name(die), element, members)

    def _record(self, die: Die, name: str, size: int, hops: int) -> CType:
        # No argument reaches further than one pointer, and stopping there ends every cycle.
        if not size or hops > 1 or any(child.member_offset() is None for child in die.children):
            return Opaque(name, size, 1)
        members = die.members()
        found = [field for member in members for field in self._fields(member, hops)]
        names = unique([field.name for field in found])  # A member may hide one of a base.
        fields = tuple(replace(field, name=new) for field, new in zip(found, names, strict=True))

        tag = bare_name(die)
        if _is_view(fields):
            return _view(name, size, tag, fields)
        if len(fields) == 1 and fields[0].type.name in _WRAPPED_BITS:
            return Scalar(name, size, size, _WRAPPED_BITS[fields[0].type.name])
        if packed := _PACKED.fullmatch(tag):  # Its one field has all the lanes, the first lowest.
            lane = f"__nv_fp8_{packed[1]}"
            number = Scalar(lane, 1, 1, _NUMBERS[lane, 1])
            lanes = tuple(Field(each, number, at) for at, each in enumerate("xyzw"[:size]))
            return Struct(name, size, size, tag, lanes, vector=True)
        vector = _VECTOR.fullmatch(tag) if names == list("xyzw"[: len(names) or 1]) else None
        if die in self.facts:
            alignment = self.facts[die].alignment
        elif vector and len(fields) != 3:
            alignment = int(vector[1]) if vector[1] else min(size, 16)
        else:
            alignment = self._natural_alignment(members, size, hops)
        return Struct(name, size, alignment, tag, fields, vector=vector is not None)

    def _natural_alignment(self, members: list[Die], size: int, hops: int) -> int:
        """That of the most aligned member, unless the offsets show that the struct is packed."""
        limit, alignment = size, 1
        for member in members:
            own, offset = self.of(member.type, hops).alignment, member.member_offset() or 0
            alignment = max(alignment, own)
            if offset % own:
                limit |= offset
        return min(alignment, limit & -limit)

    def _fields(self, member: Die, hops: int) -> list[Field]:
        name, type = member.text(), self.of(member.type, hops)
        offset, width = member.member_offset() or 0, member.number(At.BIT_SIZE)
        if is_transparent(member):
            inner = type.fields if isinstance(type, Struct) else ()
            return [replace(field, offset=offset + field.offset) for field in inner]
        if name.startswith(_PADDING):
            return []
        if not width:
            return [Field(name, type, offset)]
        if At.DATA_BIT_OFFSET in member.values:  # From sm_100 on.
            lowest = member.number(At.DATA_BIT_OFFSET)
        else:  # Counted down from the top of its storage unit, which a packed field overruns.
            from_top = (member.number(At.BIT_OFFSET) + 128) % 256 - 128
            lowest = 8 * (offset + member.number(At.BYTE_SIZE)) - from_top - width
        return [Field(name, type, lowest // 8, (lowest % 8, width))]


def _is_describable(type: CType) -> bool:
    """Whether a NumPy dtype can have its layout."""
    if isinstance(type, Struct):
        ends = (field.offset + (0 if field.bits else field.type.size) for field in type.fields)
        return max(ends, default=0) <= type.size <= TYPE_BYTES
    for _ in range(TYPE_DIMENSIONS + 1):
        if not isinstance(type, Array):
            return True
        if not 0 <= type.length <= TYPE_BYTES or type.size > TYPE_BYTES:
            break
        type = type.element
    return False


def _is_view(fields: tuple[Field, ...]) -> bool:
    """DWARF drops namespaces, so `kb::View` is known by the type that it gives its shape."""
    return [field.type.name.partition("[")[0] for field in fields[1:]] == ["__kb_extent"] * 2


def _view(name: str, size: int, tag: str, fields: tuple[Field, ...]) -> CType:
    data, shape, _ = (field.type for field in fields)
    if not isinstance(data, Pointer) or data.target is None or not isinstance(shape, Array):
        return Opaque(name, size, 8)
    rank = 0 if re.search(r",\s*0\s*>$", tag) else shape.length
    return View(name, size, 8, data.target, rank, data.readonly)


def _is_const(die: Die | None) -> bool:
    """An array of `const` elements is `const` too."""
    return any(
        each.tag == Tag.CONST or (each.tag == Tag.ARRAY and _is_const(each.type))
        for each in _aliases(die)
    )
