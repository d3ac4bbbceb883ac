"""Moves `packed` and `aligned` to where NVRTC heeds them, so that a struct has nvcc's layout.

NVRTC ignores them after a closing brace, and in the form `[[gnu::packed]]`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from kernbind_compiler.adapt.edits import edited
from kernbind_compiler.adapt.trailing import Run
from kernbind_compiler.inputs.splicing import Edit
from kernbind_compiler.outline.declarations import CLASS_KEYS
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.outline.tokens import Token, is_name

_ALIGN = frozenset({"__align__", "__builtin_align__"})
_LAYOUT = _ALIGN | {"packed", "__packed__", "aligned", "__aligned__"}
_CALLED = _ALIGN | {"__attribute__", "__attribute"}
_STRUCTURE = frozenset(";{}")
_GNU_LIST = re.compile(r"(_*gnu_* :: \w+( \( [^:]* \))?( , |$))+")
# Ahead of the body, a member's name would be unknown, or would quietly mean something outside.
_REFUSAL = "an_attribute_after_the_brace_cannot_name_a_member"
_UNMOVABLE = " __align__(write_this_layout_attribute_before_the_name_of_its_struct) "


class Attributes:
    def __init__(self, outlines: Outlines) -> None:
        macros = self._macros = outlines.macros
        giving = {
            n for n in macros if macros.may_give([n], _LAYOUT) and macros.may_give([n], _CALLED)
        }
        own = {name for name in giving if not macros.may_give([name], _STRUCTURE)}
        leading = {
            name
            for _, name, _, body in (outlines.definitions() if giving else ())
            if name in giving and body and macros.may_give([body[0].text], _CALLED)
        }
        self._attributes = _CALLED | own
        self._wrappers = (own & macros.callable) - leading
        """They add an attribute after their argument, as in `PACKED(struct S { })`."""
        self._enders = leading - own
        """They give an attribute and then end the declaration, so they cannot be moved."""
        names = "|".join(map(re.escape, self._attributes | self._enders))
        # Most files have none, and need not be cut into tokens.
        self._sign = re.compile(
            rf"(?:\}}|#\s*el.*+)(?:[\s\\]|(?://|#).*+|/\*(?s:.*?)\*/)*+(?:{names})\b|gnu_*\s*::"
            rf"|\b(?:{names})\s*\(\s*(?:typedef|{'|'.join(CLASS_KEYS)})\b"
        )

    def moved(self, text: str) -> str:
        return edited(text, partial(self._edits, text)) if self._sign.search(text) else text

    def _edits(self, text: str, tokens: Sequence[Token]) -> Iterator[Edit]:
        run = Run(text, tokens)
        for at, token in enumerate(tokens):
            if run.words[at : at + 2] == ["[", "["] and at in run.closers:
                yield from _respelt(tokens[at : run.closers[at] + 1])
            elif token.text in CLASS_KEYS and (opener := self._body(run, at)):
                yield from self._ahead(run, at, opener)
        # A macro's body may close a struct that it did not open.
        closes = run.words[0] == "}" and run.words[1] in self._attributes
        if closes and self._macros.may_give(takewhile(";".__ne__, run.words), _LAYOUT):
            yield Edit(tokens[0].end, tokens[0].end, _UNMOVABLE)

    def _ahead(self, run: Run, key: int, opener: int) -> Iterator[Edit]:
        words, end, closer = run.words, run.tokens[key].end, run.closers[opener]
        call = key - 1 - (words[key - 1] == "typedef")
        if run.closers.get(call) == closer + 1 and words[call - 1] in self._wrappers:
            yield Edit(end, end, f" {words[call - 1]}() ")  # With no argument, it is the attribute.
        inside = range(opener + 1, closer)
        members = {
            words[at]
            for at in inside
            if words[at + 1] in ("=", ";") and is_name(words[at - 1]) and words[at - 1] != "return"
        } - _LAYOUT
        parts = [_UNMOVABLE] * (words[closer + 1] in self._enders)
        for found, conditions in run.trailing(key, closer, self._attributes):
            if self._macros.may_give((each.text for each in found), _LAYOUT):
                yield from (Edit(each.start, each.end, " " * len(each.text)) for each in found)
                spelt = (_REFUSAL if each.text in members else each.text for each in found)
                parts.append(run.under(conditions, " ".join(spelt), key))
        if parts:
            yield Edit(end, end, f" {' '.join(parts)} ")

    def _body(self, run: Run, key: int) -> int:
        """The brace of the body that this `struct` or `enum` starts. Zero if it starts none."""
        words, at, is_named = run.words, key + 1, False
        while words[at] not in ("{", ";", "}", ""):
            is_named |= words[at] in ("<", ":")
            is_attribute = words[at - 1] in ("alignas", *_CALLED) or words[at - 1] in self._macros
            if words[at] == "[" or (words[at] == "(" and (is_attribute or is_named)):
                at = run.closers.get(at, at)
            elif words[at] in ("(", ")") or (
                not is_named
                and (words[at] in CLASS_KEYS or not (is_name(words[at]) or words[at] == "::"))
            ):
                return 0
            at += 1
        is_function = words[at - 1] == ")" and is_named
        return at if words[at] == "{" and at in run.closers and not is_function else 0


def _respelt(tokens: Sequence[Token]) -> Iterator[Edit]:
    """`[[gnu::packed]]` as `__attribute__((packed))`."""
    words = [token.text for token in tokens[2:-2]]
    if _GNU_LIST.fullmatch(" ".join(words)) and not _LAYOUT.isdisjoint(words):
        yield Edit(tokens[0].start, tokens[1].end, "__attribute__((")
        yield Edit(tokens[-2].start, tokens[-1].end, "))")
        for at, word in enumerate(words):
            if word == "::":
                yield Edit(tokens[at + 1].start, tokens[at + 2].end, "")
