"""Breaking lines as `mix format` does, which also keeps a break that follows an opening bracket."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

WIDTH = 98


@dataclass(frozen=True, slots=True)
class Group:
    opening: str
    items: Sequence[Code]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


@dataclass(frozen=True, slots=True)
class Choice:
    """The types of a union."""

    items: Sequence[Code]

    def __str__(self) -> str:
        return " | ".join(map(str, self.items))


@dataclass(frozen=True, slots=True)
class Pair:
    key: str
    value: Code
    joint: str = ":"

    def __str__(self) -> str:
        return f"{self.key}{self.joint} {self.value}"


@dataclass(frozen=True, slots=True)
class Callback:
    """The type of a function of one argument."""

    argument: Code

    def __str__(self) -> str:
        return f"({self.argument} -> term())"


Code: TypeAlias = str | Group | Choice | Pair | Callback


def laid(code: Code, indent: int, before: str = "", after: str = "") -> str:
    """From `before` to `after`, on a line that is already indented and any more that it needs."""
    if _fits(indent, f"{before}{code}{after}"):
        return f"{before}{code}{after}"
    match code:
        case Group(items=[_, *_]):
            items = stacked(code.items, indent + 2)
            closing = f"{_line(indent)}{code.closing}{after}"
            return f"{before}{code.opening}{_line(indent + 2)}{items}{closing}"
        case Choice([first, *rest]):
            others = [f"| {laid(item, indent + 2)}" for item in rest]
            return before + _line(indent).join([laid(first, indent), *others]) + after
        case Pair(key, value, joint):
            head = f"{before}{key}{joint}"
            if isinstance(value, Group) and _fits(indent, f"{head} {value.opening}"):
                return laid(value, indent, f"{head} ", after)
            return f"{head}{_line(indent + 2)}{laid(value, indent + 2, after=after)}"
        case Callback(argument):
            return f"{before}({argument} ->{_line(indent + 3)}term()){after}"
    return f"{before}{code}{after}"


def stacked(items: Sequence[Code], indent: int) -> str:
    """One item to a line."""
    ends = [*"," * (len(items) - 1), ""]
    return _line(indent).join(
        laid(x, indent, after=end) for x, end in zip(items, ends, strict=True)
    )


def keywords(call: str, pairs: Sequence[Code]) -> str:
    """A module's call with no parentheses, such as `defstruct`."""
    whole = f"{call} {', '.join(map(str, pairs)) or '[]'}"
    return whole if _fits(2, whole) else f"{call} {stacked(pairs, 3 + len(call))}"


def typed(attribute: str, left: Code, right: Code) -> str:
    """A module's `@type` or `@spec`."""
    indent = 3 + len(attribute)
    if _fits(indent, f"{left} :: {right}"):
        return f"{attribute} {left} :: {right}"
    head = laid(left, indent) + " ::"
    opening = right.opening if isinstance(right, Group) else ""
    if opening.startswith("%") and _fits(0, f"{' ' * indent}{head} {opening}".split("\n")[-1]):
        return f"{attribute} {laid(right, indent, f'{head} ')}"
    return f"{attribute} {head}{_line(indent + 2)}{laid(right, indent + 2)}"


def _fits(indent: int, text: str) -> bool:
    return indent + len(text) <= WIDTH


def _line(indent: int) -> str:
    return "\n" + " " * indent
