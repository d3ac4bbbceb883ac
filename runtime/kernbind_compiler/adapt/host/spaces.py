"""Tells from its words whether a declaration is for the device."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from kernbind_compiler.outline.declarations import Declaration
from kernbind_compiler.outline.macros import Macros

SPACES = frozenset({"__global__", "__device__", "__constant__", "__shared__", "__managed__"})
# The headers that define these macros are not the user's, and so are not read.
_LIBRARY_SPACE = re.compile(r"[A-Z0-9_]*(?:HOST_?DEVICE|_DEVICE|_API|QUALIFIERS)_*(?:INLINE)?")
COMPILE_TIME = frozenset({"constexpr", "consteval"})


def names_a_space(macros: Macros, words: Iterable[str], declared: Container[str] = ()) -> bool:
    """Whether these words may put something on the device."""
    expanded = macros.expand(words)
    foreign = (word for word in expanded if word not in macros and word not in declared)
    return bool(expanded & SPACES) or any(map(_LIBRARY_SPACE.fullmatch, foreign))


def is_marked(macros: Macros, declaration: Declaration) -> bool:
    return names_a_space(macros, declaration.head, declaration.names)
