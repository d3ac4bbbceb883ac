"""Checking a default or a constant against its type."""

import sys
from collections.abc import Collection
from dataclasses import replace

from . import model, syntax
from .faults import SpecError
from .scope import Scope
from .types import (
    ELEMENT_TYPE_NAMES,
    INTEGERS,
    Builtin,
    Declared,
    ElementType,
    Integer,
    ListOf,
    MapOf,
    Optional,
    Type,
)

_LARGEST: dict[Type, float] = {
    Builtin.FLOAT32: (2 - 2**-23) * 2**127,
    Builtin.FLOAT64: sys.float_info.max,
}


def resolve_constant(written: syntax.Value, type: Type, scope: Scope) -> model.Value:
    if type != ElementType():
        return _resolve(written, type, scope, constants=False)
    if isinstance(written.content, str) and written.content in ELEMENT_TYPE_NAMES:
        return written.content
    remedy = f"write one of {', '.join(ELEMENT_TYPE_NAMES)} in quotes"
    raise SpecError(written.span, "this is not an element type", remedy)


def resolve_default(written: syntax.Value, type: Type, scope: Scope) -> model.Value:
    return _resolve(written, type, scope, constants=True)


def _resolve(written: syntax.Value, type: Type, scope: Scope, *, constants: bool) -> model.Value:
    content = written.content
    enum = scope.declaration(type)
    match type, content:
        case Optional(), syntax.Name(text="undefined"):
            return model.Undefined()
        case Optional(element), _:
            return _resolve(written, element, scope, constants=constants)
        case Builtin.BOOLEAN, syntax.Name(text="true" | "false" as text):
            return text == "true"
        case Integer() as integer, int(number) if number in integer.values:
            return number
        case _, int(real) | float(real) if abs(real) <= _LARGEST.get(type, -1):
            return float(real)
        case Builtin.STRING | Builtin.PATH, str(text):
            return text
        case Builtin.BYTES, tuple(items):
            return tuple(_resolve(one, INTEGERS["uint8"], scope, constants=False) for one in items)
        case ListOf(element), tuple(items):
            return tuple(_resolve(item, element, scope, constants=constants) for item in items)
        case MapOf(), syntax.Map(entries=()):
            return model.EmptyMap()
        case Declared(name), syntax.Name(text) if text.removeprefix(f"{name}.") in _cases(enum):
            return model.CaseValue(name, text.removeprefix(f"{name}."))
        case _, syntax.Name(text) if isinstance(named := scope.visible.get(text), syntax.Constant):
            declared = Scope(scope.everywhere, scope.everywhere).type(named.type)
            if constants and declared == type and not isinstance(type, ElementType):
                return model.ConstantValue(text)
            # Where no target could name the constant, a number or a string is copied from it.
            if isinstance(named.value.content, int | float | str):
                copy = replace(named.value, span=written.span)
                return _resolve(copy, type, scope, constants=False)
    raise SpecError(written.span, f"this is not a value of `{type}`", _remedy(type, enum))


def _cases(enum: syntax.Declaration | None) -> Collection[str]:
    return enum.names if isinstance(enum, syntax.Enum) else ()


def _remedy(type: Type, enum: syntax.Declaration | None) -> str:
    match type:
        case Integer():
            return f"write an integer from {type.values[0]} to {type.values[-1]}"
        case Builtin.FLOAT32 | Builtin.FLOAT64:
            return "write a number in its range"
        case Builtin.BOOLEAN:
            return "write `true` or `false`"
        case Builtin.STRING | Builtin.PATH:
            return "write a string in double quotes"
        case Builtin.BYTES | ListOf():
            return "write a list, such as `[]`"
        case MapOf():
            return "write `{}`"
        case Declared() if cases := _cases(enum):
            return f"write one of {', '.join(cases)}"
    return "values of this type cannot be written, so make it optional with `?`"
