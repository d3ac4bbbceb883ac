"""Moves `packed` and `aligned` to where NVRTC heeds them, so that a struct has nvcc's layout.

NVRTC ignores them after a closing brace, and in the form `[[gnu::packed]]`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernbind_compiler.adapt.edits import Edit, edited
from kernbind_compiler.outline.declarations import CLASS_KEYS
from kernbind_compiler.outline.macros import Macros
from kernbind_compiler.outline.tokens import Token, is_name, pair_brackets

_PACKED = frozenset({"packed", "__packed__"})
_LAYOUT = _PACKED | {"aligned", "__aligned__", "__align__", "__builtin_align__"}
_CALLED = frozenset({"__attribute__", "__attribute", "__align__", "__builtin_align__"})
_MORE_THAN_ONE = frozenset(";{}")


class Attributes:
    def __init__(self, macros: Macros) -> None:
        self._macros = macros
        self._own = {
            name
            for name in macros
            if macros.may_give([name], _LAYOUT) and macros.may_give([name], _CALLED)
        }
        names = "|".join(map(re.escape, [*_CALLED, *self._own]))
        # Most files have none, and need not be cut into tokens.
        self._sign = re.compile(
            rf"\}}(?:[\s\\]|//.*+|/\*(?s:.*?)\*/)*+(?:{names})\b|\bgnu\s*::"
            rf"|\b(?:{names})\s*\(\s*(?:typedef|{'|'.join(CLASS_KEYS)})\b"
        )

    def moved(self, text: str) -> str:
        return edited(text, self._edits) if self._sign.search(text) else text

    def _edits(self, tokens: Sequence[Token]) -> Iterator[Edit]:
        words, closers = [token.text for token in tokens] + [""] * 4, pair_brackets(tokens)
        for at, token in enumerate(tokens):
            if words[at : at + 4] == ["[", "[", "gnu", "::"] and words[at + 4] in _LAYOUT:
                if (end := closers.get(at)) and words[at:end].count("::") == 1:
                    yield Edit(token.start, tokens[at + 3].end, "__attribute__((")
                    yield Edit(tokens[end - 1].start, tokens[end].end, "))")
            elif token.text in CLASS_KEYS and (brace := self._closing_brace(words, closers, at)):
                end = self._after_attributes(words, closers, brace + 1)
                if self._macros.may_give(words[brace + 1 : end], _LAYOUT):
                    yield Edit(token.end, token.end, f" {' '.join(words[brace + 1 : end])} ")
                    for each in tokens[brace + 1 : end]:
                        yield Edit(each.start, each.end, " " * len(each.text))
                elif words[at - 1] == "(" and closers.get(at - 1) == brace + 1:
                    wrapper = words[at - 2]  # `PACKED(struct S { })` adds it after the brace.
                    if wrapper in self._own and self._macros.may_give([wrapper], _PACKED):
                        yield Edit(token.end, token.end, " __attribute__((packed)) ")

    def _closing_brace(self, words: list[str], closers: dict[int, int], key: int) -> int:
        """Of the body that this `struct` or `enum` starts. Zero if it starts none."""
        at, is_named = key + 1, False
        while words[at] not in ("{", ";", "}", ""):
            is_named |= words[at] in ("<", ":")
            is_attribute = words[at - 1] in ("alignas", *_CALLED) or words[at - 1] in self._macros
            if words[at] == "[" or (words[at] == "(" and is_attribute):
                at = closers.get(at, at)
            elif words[at] in ("(", ")") or (
                not is_named
                and (words[at] in CLASS_KEYS or not (is_name(words[at]) or words[at] == "::"))
            ):
                return 0
            at += 1
        return closers.get(at, 0) if words[at] == "{" else 0

    def _after_attributes(self, words: list[str], closers: dict[int, int], at: int) -> int:
        while words[at] in _CALLED or (
            words[at] in self._own and not self._macros.may_give([words[at]], _MORE_THAN_ONE)
        ):
            at = closers.get(at + 1, at) + 1 if words[at + 1] == "(" else at + 1
        return at
