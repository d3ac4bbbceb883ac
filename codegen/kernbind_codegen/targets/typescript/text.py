"""TypeScript source as Prettier lays it out at 100 columns, in which users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from ...comments import block_comment, escaped, printable

WIDTH = 100
_INDENT = "  "


@dataclass(frozen=True, slots=True)
class Group:
    """Items between brackets: on one line if they fit, and otherwise each on its own."""

    head: str
    items: tuple[Code, ...]
    tail: str
    separator: str = ","

    def __str__(self) -> str:
        space = " " if self.items and self.head.endswith("{") else ""
        items = f"{self.separator} ".join(map(str, self.items))
        return f"{self.head}{space}{items}{space}{self.tail}"

    @property
    def must_break(self) -> bool:
        """A table has a line for each row, and so breaks all that is around it."""
        inner = [each for each in self.items if isinstance(each, Group)]
        rows = [each for each in inner if each.head == "[" and len(each.items) > 1]
        is_table = self.head.endswith("[") and len(rows) == len(self.items) > 1
        return is_table or any(each.must_break for each in inner)


Code: TypeAlias = str | Group


def call(function: str, arguments: Iterable[Code]) -> Group:
    return Group(f"{function}(", tuple(arguments), ")")


def array_of(items: Iterable[Code]) -> Group:
    return Group("[", tuple(items), "]")


def object_of(properties: Iterable[tuple[str, Code]], separator: str = ",") -> Group:
    items = (between(f"{name}: ", value) for name, value in properties)
    return Group("{", tuple(items), "}", separator)


def array_type(item: str) -> str:
    outermost, count = item, 1
    while count:
        outermost, count = re.subn(r"[(<{\[][^(<{\[\]}>)]*[\]}>)]", "", outermost)
    return f"({item})[]" if " " in outermost else f"{item}[]"


def between(before: str, code: Code, after: str = "") -> Code:
    if isinstance(code, str):
        return before + code + after
    return replace(code, head=before + code.head, tail=code.tail + after)


def lay_out(code: Code, depth: int = 0, before: str = "", after: str = "") -> str:
    code = between(before, code, after)
    indent = _INDENT * depth
    flat = f"{indent}{code}"
    if isinstance(code, str) or not code.items or (len(flat) <= WIDTH and not code.must_break):
        return flat
    first, *rest = code.items
    if not rest and isinstance(first, Group) and code.head.endswith("("):  # Its brackets will do.
        return lay_out(first, depth, code.head, code.tail)
    items = (lay_out(item, depth + 1, after=code.separator) for item in code.items)
    return "\n".join([indent + code.head, *items, indent + code.tail])


def assign(value: Code, target: str) -> str:
    statement = lay_out(value, before=f"{target} = ", after=";")
    is_too_long = isinstance(value, str) and len(statement) > WIDTH
    return f"{target} =\n{_INDENT}{value};" if is_too_long else statement


def alias(alternatives: list[str], name: str) -> str:
    """The declaration of a type that is any of these."""
    head, joined = f"export type {name}", " | ".join(alternatives)
    if len(f"{_INDENT}{joined};") <= WIDTH:
        return assign(joined, head)
    return "\n".join([f"{head} =", *(f"{_INDENT}| {each}" for each in alternatives)]) + ";"


def string(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + escaped(text, quote) + quote


def comment(doc: str, depth: int = 0, tags: Iterable[str] = ()) -> str:
    """A documentation comment and its newline, or nothing for no text. `tags` follow an `@`."""
    parts = [_defuse(doc).strip("\n"), "\n".join(f"@{_defuse(tag)}" for tag in tags)]
    return block_comment("\n\n".join(filter(str.strip, parts)), _INDENT * depth, WIDTH)


def _defuse(text: str) -> str:
    """Neither the end of a comment, nor a tag such as `@internal` or `@ts-nocheck`."""
    return re.sub(r"(?<=\*)(?=/)|(?<![\w`])(?=@)", r"\\", printable(text))


FILTERS: Mapping[str, Callable[..., str]] = {
    "assign": assign,
    "code": lay_out,
    "comment": comment,
    "string": string,
}
