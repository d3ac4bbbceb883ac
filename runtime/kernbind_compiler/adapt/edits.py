"""Changes to a source that keep its lines, but may move what follows them on a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from kernbind_compiler.outline.macros import definitions
from kernbind_compiler.outline.tokens import Token, tokenize


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, find: Callable[[Sequence[Token]], Iterable[Edit]]) -> str:
    """`find` is given the code, and then the body of each macro."""
    tokens = tokenize(text)
    runs = tokens.code, *(body for _, _, body in definitions(tokens))
    parts, done = [], 0
    for start, end, new in sorted(edit for run in runs for edit in find(run)):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])
