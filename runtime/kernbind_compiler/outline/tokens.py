"""Splits C++ into tokens, and pairs their brackets across `#if` branches."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kernbind_compiler.inputs import lexical

_CODE = (
    rf"(?:u8|[uUL])?(?:{lexical.STRING})|{lexical.NUMBER}|[\w$]++(?:\s*+\#\#\s*+\w++)*+"
    r"|::|<<<|<<|[<>]=|->|[^\s\\]"
)
_IN_FILE = re.compile(
    rf"(?P<comment>{lexical.COMMENT})|(?P<directive>{lexical.DIRECTIVE})|{_CODE}", re.DOTALL
)
_IN_DIRECTIVE = re.compile(rf"(?P<comment>{lexical.COMMENT})|{_CODE}", re.DOTALL)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_OPENERS = frozenset(_CLOSERS.values())
_NAMESPACE = re.compile(r"\b(?:inline )?namespace (?:\w+ (?::: \w+ )*)?\{$")
_MOST_SPACES = 16


class Token(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def is_name(text: str) -> bool:
    """An identifier or a keyword, also one that a macro pastes together."""
    return (text[:1].isalpha() or text[:1] == "_") and text[-1] not in "\"'"


@dataclass(slots=True)
class _Conditional:
    """An `#if` that is being read."""

    start: int
    """Where its current branch starts in `Tokens.structure`."""
    depth: int
    """The depth of brackets at the `#if`."""
    dead: bool
    """Whether the current branch is `#if 0`, or lies in one."""
    spaces: tuple[str, ...]
    """The namespaces that are open at the `#if`, if no other bracket is."""
    origin: int
    """Where it lies in the text."""
    shift: int = 0
    """By how much an earlier branch changed the depth."""
    rounds: int = 0
    """The depth of round brackets alone at the `#if`."""
    turns: bool = False
    """Whether an earlier branch changed that, as `float x) {` does with no shift."""


@dataclass(slots=True)
class Tokens:
    code: list[Token] = field(default_factory=list)
    """All but comments and directives."""
    structure: list[Token] = field(default_factory=list)
    """`code`, with only the first of the branches that each open or close the same bracket."""
    directives: list[list[Token]] = field(default_factory=list)
    """Each from its `#` on."""
    comments: list[Token] = field(default_factory=list)
    closing: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The span of each `#if` whose branches close the same bracket, by where the first ends."""

    def between(self, start: int, end: int) -> list[Token]:
        return self.code[bisect_left(self.code, (start,)) : bisect_left(self.code, (end,))]


def tokenize(text: str) -> Tokens:
    tokens = Tokens()
    nesting = _Nesting(tokens)
    for found in _IN_FILE.finditer(text):
        token = Token(found.start(), found[0])
        dead = bool(nesting.open) and nesting.open[-1].dead
        if found["comment"]:
            tokens.comments.append(token)
        elif found["directive"]:
            parts = _IN_DIRECTIVE.finditer(text, token.start, token.end)
            directive = [Token(each.start(), each[0]) for each in parts if not each["comment"]]
            if not dead:
                tokens.directives.append(directive)
            nesting.branch([each.text for each in directive[1:4]], token.start)
        elif not dead:
            tokens.code.append(token)
            tokens.structure.append(token)
            if token.text in _OPENERS or token.text in _CLOSERS:
                nesting.bracket(token.text)
    return tokens


class _Nesting:
    """The brackets and the `#if`s that are open."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens, self._depth, self._rounds = tokens, 0, 0
        self._spaces: tuple[str, ...] = ()  # The head of each of the outermost namespaces.
        self.open: list[_Conditional] = []

    def bracket(self, bracket: str) -> None:
        if bracket == "{" and self._depth == len(self._spaces) < _MOST_SPACES:
            before = " ".join(token.text for token in self._tokens.structure[-_MOST_SPACES:])
            self._spaces += tuple(_NAMESPACE.findall(before))
        self._depth += 1 if bracket in _OPENERS else -1
        self._rounds += (bracket == "(") - (bracket == ")")
        self._spaces = self._spaces[: max(self._depth, 0)]

    def branch(self, words: list[str], at: int) -> None:
        """Follow one directive."""
        keyword, open, structure = words[0] if words else "", self.open, self._tokens.structure
        if keyword in ("if", "ifdef", "ifndef"):
            dead = words == ["if", "0"] or (bool(open) and open[-1].dead)
            spaces = self._spaces if len(self._spaces) == self._depth else ()
            open.append(
                _Conditional(len(structure), self._depth, dead, spaces, at, rounds=self._rounds)
            )
        elif open and keyword.startswith(("el", "endif")):
            current, shift = open[-1], self._depth - open[-1].depth
            turns = self._rounds != current.rounds
            if (current.shift and shift) or (current.turns and turns):
                del structure[current.start :]
                if current.shift < 0 and structure:
                    span = current.origin, self._tokens.code[-1].end
                    self._tokens.closing[structure[-1].end] = span
            elif keyword != "endif" and 0 < -shift <= len(current.spaces):
                # The next branch is in the namespaces that this one closed.
                structure += (Token(at, word) for word in " ".join(current.spaces[shift:]).split())
                self._spaces, shift = current.spaces, 0
            current.shift, current.turns = current.shift or shift, current.turns or turns
            if keyword == "endif":
                self._depth = open.pop().depth + current.shift
            else:
                current.start, current.dead = len(structure), len(open) > 1 and open[-2].dead
                self._depth, self._rounds = current.depth, current.rounds


def pair_brackets(tokens: Sequence[Token]) -> dict[int, int]:
    """The index of the closer of each opening bracket that has one."""
    closers = {}
    opened: dict[str, list[int]] = {opener: [] for opener in _OPENERS}
    for index, (_, text) in enumerate(tokens):
        if text in opened:
            opened[text].append(index)
        elif text in _CLOSERS and opened[_CLOSERS[text]]:
            closers[opened[_CLOSERS[text]].pop()] = index
    return closers
