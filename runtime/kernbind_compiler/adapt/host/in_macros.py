"""Finds the host's functions in the bodies of macros that define device code too."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from kernbind_compiler.adapt.host.spaces import COMPILE_TIME, is_marked
from kernbind_compiler.outline.declarations import Declaration, Kind, split
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import Token

_KERNEL, _LAUNCH = frozenset({"__global__"}), frozenset({"<<<"})


def launchers(outlines: Outlines, names: set[str]) -> Iterator[tuple[Declaration, Outline]]:
    """One macro often defines or instantiates a kernel, and its launcher too.

    `names` are those of the host's functions outside macros.
    """
    macros = outlines.macros
    for file, _, _, body in outlines.definitions():
        if macros.may_give((token.text for token in body), _KERNEL):
            for each in split(body, macros):
                is_function = each.kind is Kind.FUNCTION and not is_marked(macros, each)
                is_instance = "template" in each.head and not names.isdisjoint(each.names)
                launches = macros.may_give(_words(body, each), _LAUNCH)
                if is_function and (is_instance or launches):
                    yield each, file


def unmarked(outlines: Outlines) -> dict[str, list[tuple[Outline, Declaration, set[str]]]]:
    """The functions and methods with no space that each macro defines, with their words."""
    found = defaultdict[str, list[tuple[Outline, Declaration, set[str]]]](list)
    for file, name, parameters, body in outlines.definitions():
        given = {token.text for token in parameters or ()}
        for each in (one for outer in split(body, outlines.macros) for one in outer.walk()):
            # An argument may be its space, and a destructor shapes its class.
            is_unsure = {"~", *given} & ({*each.head} - {*each.names})
            stays = is_unsure or is_marked(outlines.macros, each)
            if each.kind is Kind.FUNCTION and each.has_body and not stays:
                words = _words(body, each)
                if words.isdisjoint({"virtual", *COMPILE_TIME}):
                    found[name].append((file, each, words))
    return found


def overloads(outlines: Outlines) -> dict[str, set[str]]:
    """The functions that each macro defines, of those that are also declared outside macros."""
    functions = (d for file in outlines.files.values() for d in file.declarations)
    outside = {n for d in functions if is_marked(outlines.macros, d) for n in d.names}
    found = defaultdict[str, set[str]](set)
    for _, name, _, body in outlines.definitions():
        for each in split(body, outlines.macros):
            if each.kind is Kind.FUNCTION and each.has_body:
                found[name] |= outside.intersection(each.names)
    return found


def _words(body: list[Token], declaration: Declaration) -> set[str]:
    start, end = (bisect_left(body, (at,)) for at in (declaration.start, declaration.end))
    return {token.text for token in body[start:end]}
