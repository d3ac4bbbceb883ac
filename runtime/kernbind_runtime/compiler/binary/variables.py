"""The variables of PTX, and which of them each kernel can reach."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kernbind_runtime.compiler.ctype import Untyped
from kernbind_runtime.compiler.fault import SourceFault
from kernbind_runtime.compiler.image import Entry, Symbol
from kernbind_runtime.compiler.limits import VARIABLE_BYTES
from kernbind_runtime.compiler.names import variable_name

NAME = r"[A-Za-z_$%][\w$]*+"
_WORD = re.compile(rf"(?<![\w.]){NAME}")
_VARIABLE = re.compile(
    r"(?<![\w.])\.(?P<space>global|const)(?P<traits>(?:\s*+(?:\.align\s++\w++|\.attribute\([^)]"
    rf"{{0,99}}\)|\.\w++)){{1,9}}+)\s++(?P<name>{NAME})\s*+(?P<lengths>(?:\[\s*\d{{0,12}}\s*\]\s*+)*+)[=;]"
)
_FUNCTION = re.compile(rf"\.(?:entry|func)\s*+(?:\([^()]*+\)\s*+)?(?P<name>{NAME})")
_TYPE = re.compile(r"\.[busf](8|16|32|64|128)\b")
# String literals, statics in functions, virtual tables, and the tables of CUDA's own libraries.
_NOT_THE_USERS = re.compile(r"\$|_Z[ZTG]|__(cudart|nv|unnamed|const|T\d|U[DF]T)")
_LIBRARIES = ("cuda::", "cub::", "thrust::")


def untyped_symbol(symbol: str, size: int, alignment: int, constant: bool) -> Symbol | None:
    name = variable_name(symbol)
    if size > VARIABLE_BYTES:
        raise SourceFault(f"the variable {name} is over {VARIABLE_BYTES >> 30} GiB; use a buffer")
    if not size or _NOT_THE_USERS.match(symbol) or name.startswith(_LIBRARIES):
        return None
    return Symbol(name, symbol, Untyped(f".b8[{size}]", size, alignment, None), constant)


def read_variables(statements: Iterable[str]) -> tuple[list[Symbol], Mapping[str, set[str]]]:
    """The variables among the statements at file scope, and the names that each definition uses."""
    symbols, mentions = [], {}
    for statement in statements:
        head = statement.partition("{")[0]
        if function := _FUNCTION.search(head):
            if head != statement:
                mentions[function["name"]] = _mentions(statement)
        elif (found := _VARIABLE.search(head)) and ".extern" not in head:
            mentions[found["name"]] = _mentions(statement)
            symbols.append(_symbol(found))
    return list(filter(None, symbols)), mentions


def reachable(
    start: str, mentions: Mapping[str, set[str]], order: Mapping[str, int]
) -> tuple[str, ...]:
    """`order` numbers the symbols of the variables."""
    if not order:
        return ()
    seen, pending = {start}, [start]
    while pending:
        fresh = mentions.get(pending.pop(), set()) - seen
        seen |= fresh
        pending += fresh
    # A call through a pointer may land in any function.
    return tuple(
        order if "*" in seen else sorted(filter(order.__contains__, seen), key=order.__getitem__)
    )


def restricted(entries: Iterable[Entry], symbols: Sequence[Symbol]) -> tuple[Entry, ...]:
    """The entries, with only these among their variables."""
    kept = {each.symbol for each in symbols}
    return tuple(
        replace(entry, variables=tuple(each for each in entry.variables if each in kept))
        for entry in entries
    )


def _mentions(statement: str) -> set[str]:
    return {*_WORD.findall(statement), *(["*"] if ".callprototype" in statement else [])}


def _symbol(found: re.Match[str]) -> Symbol | None:
    type = _TYPE.search(found["traits"])
    if not type:
        return None
    lanes = re.search(r"\.v([248])\b", found["traits"])
    size = width = int(type[1]) // 8 * (int(lanes[1]) if lanes else 1)
    for length in re.findall(r"\[\s*(\d*)", found["lengths"]):
        size = min(size * int(length or 0), VARIABLE_BYTES + 1)
    aligned = re.search(r"\.align\s+(\d{1,9})\b", found["traits"])
    alignment = max(int(aligned[1]), 1) if aligned else width
    return untyped_symbol(found["name"], size, alignment, found["space"] == "const")
