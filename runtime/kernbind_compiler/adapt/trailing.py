"""Reads what follows a class's closing brace, in each branch of the `#if`s that it lies under."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from kernbind_compiler.outline.tokens import Token, pair_brackets

Conditions: TypeAlias = list[list[str]]
"""For each `#if` around a place, its lines up to that of the branch."""
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|el|endif)(?:.*\\\n)*.*", re.M)
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)")


class _Place(Enum):
    INSIDE = auto()
    AT_BRACE = auto()
    """Past the brace and any attributes."""
    BEYOND = auto()


@dataclass(slots=True)
class _If:
    lines: list[str]
    start: _Place
    has_left: bool = False
    """Whether an earlier branch went beyond the attributes."""


class Run:
    """The tokens of a file's code, or of a macro's body."""

    def __init__(self, text: str, tokens: Sequence[Token]) -> None:
        self._text, self.tokens = text, tokens
        self.words = [token.text for token in tokens] + ["", ""]
        self.closers = pair_brackets(tokens)

    def trailing(
        self, key: int, closer: int, names: Container[str]
    ) -> Iterator[tuple[Sequence[Token], Conditions]]:
        """The uses of these names that follow the body, with the `#if`s that began since `key`."""
        opened, place, at = list[_If](), _Place.INSIDE, key + 1
        while at < len(self.tokens) and (opened or place is not _Place.BEYOND):
            gap = self._text[self.tokens[at - 1].end : self.tokens[at].start]
            for line in _CONDITIONAL.finditer(gap) if "#" in gap else ():
                place = _branched(opened, place, line[1], _COMMENT.sub(" ", line[0]))
            word, end = self.words[at], at + 1
            if place is _Place.INSIDE and at >= closer and word == "}":
                place = _Place.AT_BRACE
            elif place is _Place.INSIDE and at > closer and word == "{":
                end = self.closers.get(at, at) + 1
            elif place is _Place.AT_BRACE and word in names:
                end = self.closers.get(end, at) + 1 if self.words[end] == "(" else end
                yield self.tokens[at:end], [list(each.lines) for each in opened]
            elif place is _Place.AT_BRACE:
                place = _Place.BEYOND
            at = end

    def under(self, conditions: Conditions, text: str, at: int) -> str:
        """`text` under these conditions, to be put in after a token whose line it keeps."""
        if not conditions:
            return text
        line = self._text.count("\n", 0, self.tokens[at].start) + 1
        opening = (each for lines in conditions for each in lines)
        return "\n".join(["", *opening, text, *["#endif"] * len(conditions), f"#line {line}", ""])


def _branched(opened: list[_If], place: _Place, kind: str, line: str) -> _Place:
    if kind == "if":
        opened.append(_If([line], place))
    elif opened and kind == "el":
        opened[-1].lines.append(line)
        opened[-1].has_left |= place is _Place.BEYOND
        return opened[-1].start
    elif opened:
        return _Place.BEYOND if opened.pop().has_left else place
    elif kind == "el" and place is _Place.AT_BRACE:  # The class lies in the branch that ends here.
        return _Place.BEYOND
    return place
