"""A spec file as it is written, before any name is looked up."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from .faults import Span


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    span: Span


@dataclass(frozen=True, slots=True)
class Map:
    entries: tuple[tuple[str, Value], ...]


@dataclass(frozen=True, slots=True)
class Value:
    content: int | float | str | Name | tuple[Value, ...] | Map
    span: Span


@dataclass(frozen=True, slots=True)
class Decorator:
    name: Name
    arguments: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Preamble:
    doc: str = ""
    doc_span: Span | None = None
    decorators: tuple[Decorator, ...] = ()


@dataclass(frozen=True, slots=True)
class NamedType:
    name: str
    arguments: tuple[Type, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class LiteralType:
    text: str
    span: Span


@dataclass(frozen=True, slots=True)
class Reference:
    target: Type
    readonly: bool
    span: Span


@dataclass(frozen=True, slots=True)
class Alternatives:
    options: tuple[Type, ...]
    span: Span


Type: TypeAlias = NamedType | LiteralType | Reference | Alternatives


@dataclass(frozen=True, slots=True)
class Node:
    preamble: Preamble
    name: Name


@dataclass(frozen=True, slots=True)
class Slot(Node):
    """A field or a parameter."""

    optional: bool
    type: Type
    default: Value | None


@dataclass(frozen=True, slots=True)
class Case(Node):
    value: Value | None


@dataclass(frozen=True, slots=True)
class Member(Node):
    generics: tuple[Name, ...]
    parameters: tuple[Slot, ...]
    result: Type


@dataclass(frozen=True, slots=True)
class Constant(Node):
    type: Type
    value: Value


@dataclass(frozen=True, slots=True)
class Handle(Node):
    generics: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class Union(Node):
    variants: tuple[Type, ...]


@dataclass(frozen=True)
class Enum(Node):
    cases: tuple[Case, ...]

    @cached_property
    def names(self) -> Collection[str]:
        return dict.fromkeys(case.name.text for case in self.cases)


@dataclass(frozen=True, slots=True)
class Struct(Node):
    fields: tuple[Slot, ...]


@dataclass(frozen=True, slots=True)
class Interface(Node):
    members: tuple[Member, ...]


Declaration: TypeAlias = Constant | Handle | Union | Enum | Struct | Interface


@dataclass(frozen=True, slots=True)
class Import:
    """`import { … } from` or `export { … } from`, or `export * from` where `names` is None."""

    names: tuple[Name, ...] | None
    source: Name
    exports: bool


@dataclass(frozen=True, slots=True)
class File:
    doc: str
    imports: tuple[Import, ...]
    declarations: tuple[Declaration, ...]
    warnings: tuple[str, ...]
