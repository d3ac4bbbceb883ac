"""Rust code, broken into lines as `rustfmt` does with its default settings."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

WIDTH = 100
_STEP = "    "
_ARGUMENTS_WIDTH = 60
_FIELDS_WIDTH = 18
_SHORT_LITERAL = re.compile(r'(?=.{1,10}$)(-?[\w.]+|".*")')


@dataclass(frozen=True, slots=True)
class Group:
    """Items between brackets: on one line if they are no wider than `limit`, else one a line."""

    opening: str
    items: tuple[Code, ...]
    closing: str
    limit: int = WIDTH
    is_call: bool = False
    """Whether a lone item shares its brackets' lines, and short literals fill theirs."""


@dataclass(frozen=True, slots=True)
class Assignment:
    """`left right`, where the right may move to a line of its own."""

    left: str
    right: Code
    end: str = ";"


Code: TypeAlias = str | Group | Assignment


def call(function: str, *arguments: Code) -> Group:
    return Group(f"{function}(", arguments, ")", _ARGUMENTS_WIDTH, is_call=True)


def array(prefix: str, items: Iterable[Code]) -> Group:
    return Group(f"{prefix}[", tuple(items), "]", _ARGUMENTS_WIDTH, is_call=True)


def struct(name: str, fields: Iterable[tuple[str, Code]]) -> Group:
    items = (key if key == value else Assignment(f"{key}:", value, "") for key, value in fields)
    return Group(f"{name} {{ ", tuple(items), " }", _FIELDS_WIDTH)


def macro(name: str, content: Code) -> Group:
    """A macro in braces, whose content `rustfmt` leaves as it is."""
    return Group(f"{name}! {{ ", (content,), " }")


def flat(code: Code) -> str:
    match code:
        case Assignment(left, right, end):
            return f"{left} {flat(right)}{end}"
        case Group(opening, (), closing):
            return opening.rstrip() + closing.lstrip()
        case Group(opening, items, closing):
            return f"{opening}{', '.join(map(flat, items))}{closing}"
    return code


def lay_out(code: Code, indent: str = "", *, before: str = "", after: str = "") -> str:
    """`before`, the code and `after`, less the first line's indent."""
    line = f"{before}{flat(code)}{after}"
    if isinstance(code, str) or (_is_narrow(code) and len(indent + line) <= WIDTH):
        return line
    inner = indent + _STEP
    if isinstance(code, Assignment):
        below = lay_out(code.right, inner, after=code.end + after)
        is_field = not code.end and isinstance(code.right, Group)
        if not is_field and "\n" not in below and len(inner + below) <= WIDTH:
            return f"{before}{code.left}\n{inner}{below}"
        return lay_out(code.right, indent, before=f"{before}{code.left} ", after=code.end + after)
    if not code.items:
        return line
    first, *others = code.items
    if code.is_call and not others and isinstance(first, Group):
        return lay_out(first, indent, before=before + code.opening, after=code.closing + after)
    comma = "" if code.opening.endswith("! { ") else ","
    lines = [lay_out(item, inner, after=comma) for item in code.items]
    if code.is_call and all(_SHORT_LITERAL.fullmatch(flat(item)) for item in code.items):
        lines = _filled(lines, WIDTH - len(inner))
    body = "".join(f"{inner}{line}\n" for line in lines)
    return f"{before}{code.opening.rstrip()}\n{body}{indent}{code.closing.lstrip()}{after}"


def _is_narrow(code: Code) -> bool:
    if isinstance(code, Assignment):
        return _is_narrow(code.right)
    if isinstance(code, str):
        return True
    is_lone = code.is_call and len(code.items) == 1 and isinstance(code.items[0], str)
    fits = is_lone or len(", ".join(map(flat, code.items))) <= code.limit
    return fits and all(map(_is_narrow, code.items))


def _filled(words: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + 1 + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
