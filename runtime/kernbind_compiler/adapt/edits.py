"""Changes to a source that keep its lines, but may move what follows them on a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from kernbind_compiler.inputs.splicing import Edit, spliced
from kernbind_compiler.outline.macros import definitions
from kernbind_compiler.outline.tokens import Token, tokenize


def edited(text: str, find: Callable[[Sequence[Token]], Iterable[Edit]]) -> str:
    """`find` is given the code, and then the body of each macro."""
    tokens = tokenize(text)
    runs = tokens.code, *(body for _, _, body in definitions(tokens))
    return spliced(text, (edit for run in runs for edit in find(run)))
