"""Turning a struct into an error, split by its `@kinds`."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from .faults import SpecError, suggest
from .model import Declaration, Enum, Error, ErrorKind, Record, Slot, Undefined
from .types import Declared, without_undefined


def as_error(record: Record, declarations: Mapping[str, Declaration]) -> Error:
    if record.tag is not None:
        cause = f"`{record.name}` cannot be both an error and a variant"
        raise SpecError(record.span, cause, "give it an enum `kind`, and `@kinds(kind)`")
    error = Error(record.name, record.doc, record.decorators, record.span, record.fields, None, ())
    kinds = record.decorator("kinds")
    if kinds is None:
        return error
    fields = {field.name: field for field in record.fields}
    name = str(kinds.arguments[0])
    if name not in fields:
        remedy = suggest(name, fields, "add it")
        raise SpecError(kinds.span, f"`{record.name}` has no field `{name}`", remedy)
    kind_field = fields.pop(name)
    enum = declarations[kind_field.type.name] if isinstance(kind_field.type, Declared) else None
    if not isinstance(enum, Enum) or kind_field.decorator("when"):
        cause = f"`@kinds` needs an enum that every error has, which `{name}` is not"
        raise SpecError(kinds.span, cause, "make that field a required enum")
    own: dict[str, list[Slot]] = {case.name: [] for case in enum.cases}
    for field in fields.values():
        for kind in dict.fromkeys(field.arguments_of("when")):
            _check_when(field, kind, enum.name, own)
            own[kind].append(replace(field, type=without_undefined(field.type), default=None))
    return replace(
        error,
        fields=tuple(field for field in fields.values() if not field.decorator("when")),
        kind_field=kind_field,
        kinds=tuple(ErrorKind(case, tuple(own[case.name])) for case in enum.cases),
    )


def _check_when(field: Slot, kind: str, enum: str, cases: Collection[str]) -> None:
    if kind not in cases:
        remedy = suggest(kind, cases, "add it there")
        raise SpecError(field.span, f"`{enum}` has no member `{kind}`", remedy)
    if field.default != Undefined():
        cause = f"`{field.name}` has `@when`, so other kinds lack it"
        raise SpecError(field.span, cause, f"write `{field.name}?`, with no default")
