"""The C++ library's demangler, kept from symbols that would expand without bound.

A symbol refers back to its own earlier parts, so each ten characters can double its length, and
the demangler cannot be stopped. So the references are let in a few at a time, while the later ones
stand for something short, until the text is whole or is too long.
"""

from __future__ import annotations

import ctypes
import functools
import re

from kernbind_runtime.compiler.limits import DEMANGLED_CHARACTERS

_LONGEST_SYMBOL = 1024  # The demangler's own limit.
# Substitutions but the first two, and template parameters. There is no room for larger numbers.
_REFERENCE = re.compile(r"S(?!0?_)0*[0-9A-Z]{1,2}_|T0*[0-9]{0,3}_")
_AT_ONCE = 8
# The process's own, which is not the C library's where a host has replaced the allocator.
_free = ctypes.CDLL(None).free


@functools.cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL("libstdc++.so.6")
    library.__cxa_demangle.restype = ctypes.c_void_p
    return library


@functools.lru_cache(maxsize=4096)
def expand(symbol: str) -> str | None:
    """None if the symbol is malformed, or stands for too long a text."""
    if len(symbol) > _LONGEST_SYMBOL:
        return None
    # A reference at most doubles the text, unless a pack repeats it.
    step = 2 if "Dp" in symbol else _AT_ONCE
    starts = [found.start() for found in _REFERENCE.finditer(symbol)][step::step]
    disarmed = _REFERENCE.sub(_stand_in, symbol) if starts else symbol
    for start in [*starts, len(symbol)]:
        text = _unguarded(symbol[:start] + disarmed[start:])
        if text is not None and len(text) > DEMANGLED_CHARACTERS:
            return None
    return text


def _stand_in(reference: re.Match[str]) -> str:
    """As long, in case it is really part of a name, and leaving later references their numbers."""
    rest = len(reference[0]) - 1
    return f"S{'0' * (rest - 1)}_" if reference[0][0] == "S" else f"{rest}{'a' * rest}"


def _unguarded(symbol: str) -> str | None:
    address = _runtime().__cxa_demangle(symbol.encode(errors="replace"), None, None, None)
    if not address:
        return None
    text = ctypes.string_at(address).decode(errors="replace")
    _free(ctypes.c_void_p(address))
    return text
