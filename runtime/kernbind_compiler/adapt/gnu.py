"""Rewrites the expressions of GNU C++, which is nvcc's dialect, in the standard C++ of NVRTC."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernbind_compiler.adapt.edits import edited
from kernbind_compiler.inputs.splicing import Edit
from kernbind_compiler.outline.tokens import Token, is_name, pair_brackets

ERROR = re.compile("^(expected an expression|cast to type .* is not allowed)")
HEADER = "#include <kernbind/gnu.cuh>\n"

_TYPE = re.compile(
    r"(?!void$)((const|volatile|struct|union|(un)?signed|long|short|typename) )*(:: )?\w+( :: \w+)*"
    r"( < .* >)?( const| \*)*( \[ .*\])?"
)
_OPERATOR_NAME = re.compile(r"\boperator( \W+){1,2}$")
_NO_VALUE = frozenset(
    {"if", "else", "for", "while", "do", "switch", "asm", "__asm", "__asm__", "static_assert", ";"}
)


def standardised(text: str) -> str:
    return edited(text, _edits)


def _edits(tokens: Sequence[Token]) -> Iterator[Edit]:
    words, closers = [token.text for token in tokens] + [""], pair_brackets(tokens)
    for opener, closer in closers.items():
        before = words[opener - 1]
        if words[opener] != "(" or (is_name(before) and before not in ("return", "else")):
            continue
        first, last = tokens[opener], tokens[closer]
        if words[closer + 1] == "{" and _is_literal(words, opener, closer):
            # Both compilers keep an array of this kind until its function ends.
            yield Edit(first.start, first.end, " __kb_literal<")
            yield Edit(last.start, last.end, ">")
        elif words[opener + 1] == "{" and closers.get(opener + 1) == closer - 1:
            starts = list(_statements(words, closers, opener + 1))
            if starts[1:]:  # Or else it is a list in braces.
                yield Edit(first.start, first.end, "([&]")
                yield from _ending(tokens[starts[-2] : closer])
                yield Edit(last.start, last.end, "().__value())")


def _is_literal(words: Sequence[str], opener: int, closer: int) -> bool:
    """Whether the brackets hold the type of a compound literal, and not parameters."""
    is_operator = _OPERATOR_NAME.search(" ".join(words[max(opener - 3, 0) : opener]))
    follows = is_operator or words[opener - 1] in (")", "]", ">")
    return not follows and bool(_TYPE.fullmatch(" ".join(words[opener + 1 : closer])))


def _statements(words: Sequence[str], closers: dict[int, int], brace: int) -> Iterator[int]:
    """Where each starts, and where the last one ends."""
    start = at = brace + 1
    yield start
    while at < closers[brace]:
        is_block = words[at] == "{" and (at == start or words[start] in _NO_VALUE)
        is_end, at = is_block or words[at] == ";", closers.get(at, at) + 1
        if is_end:
            yield (start := at)


def _ending(tokens: Sequence[Token]) -> Iterator[Edit]:
    """Makes a lambda return what its last statement gives. `tokens` are that, and the brace."""
    first, *_, end, brace = tokens[0], *tokens
    if first.text in _NO_VALUE or end.text != ";":
        yield Edit(brace.start, brace.start, "return __kb_end();")
    else:  # In brackets, a macro that stands for several statements is sure to fail.
        yield Edit(first.start, first.start, "return (")
        yield Edit(end.start, end.start, "), __kb_end()")
