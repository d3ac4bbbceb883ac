"""Rewrites the expressions of GNU C++, which is nvcc's dialect, in the standard C++ of NVRTC."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernbind_compiler.adapt.edits import Edit, edited
from kernbind_compiler.outline.macros import Macros
from kernbind_compiler.outline.tokens import Token, is_name, pair_brackets

ERROR = re.compile("^(expected an expression|cast to type .* is not allowed)")
DEFINITIONS = "template <class _T> using __kb_literal = _T;\n"

_TYPE = re.compile(
    r"(?!void$)((const|volatile|struct|union|(un)?signed|long|short|typename) )*(:: )?\w+( :: \w+)*"
    r"( < .* >)?( const| \*)*( \[ .*\])?"
)
_OPERATOR_NAME = re.compile(r"\boperator( \W+){1,2}$")
_RETURN = frozenset({"return"})  # In a lambda it would quietly mean something else.
_NO_VALUE = frozenset(
    {"if", "else", "for", "while", "do", "switch", "asm", "__asm", "__asm__", "static_assert", ";"}
)


def standardised(macros: Macros, text: str) -> str:
    return edited(text, lambda tokens: _edits(tokens, macros))


def _edits(tokens: Sequence[Token], macros: Macros) -> Iterator[Edit]:
    words, closers = [token.text for token in tokens] + [""], pair_brackets(tokens)
    for opener, closer in closers.items():
        if words[opener] != "(" or _takes_arguments(words, opener):
            continue
        first, last = tokens[opener], tokens[closer]
        if words[closer + 1] == "{" and _TYPE.fullmatch(" ".join(words[opener + 1 : closer])):
            # A compound literal. Both compilers keep an array of this kind until its function ends.
            yield Edit(first.start, first.end, " __kb_literal<")
            yield Edit(last.start, last.end, ">")
        elif closers.get(opener + 1) == closer - 1 and words[opener + 1] == "{":
            statements = words[opener:closer]
            if ";" in statements and not macros.may_give(statements, _RETURN):
                yield Edit(first.start, first.end, "([&]")
                yield Edit(last.start, last.end, "())")
                final = tokens[_last_statement(words, closers, opener + 1)]
                if words[closer - 2] == ";" and final.text not in _NO_VALUE:
                    yield Edit(final.start, final.start, "return ")


def _takes_arguments(words: Sequence[str], opener: int) -> bool:
    """Whether the bracket belongs to what comes before it, and so starts no expression."""
    before = words[opener - 1]
    if is_name(before):
        return before not in ("return", "else")
    is_operator = _OPERATOR_NAME.search(" ".join(words[max(opener - 3, 0) : opener]))
    return before in (")", "]", ">") or bool(is_operator)


def _last_statement(words: Sequence[str], closers: dict[int, int], brace: int) -> int:
    start = at = brace + 1
    while (following := closers.get(at, at) + 1) < closers[brace]:
        is_block = words[at] == "{" and (at == start or words[start] in _NO_VALUE)
        if words[at] == ";" or is_block:
            start = following
        at = following
    return start
