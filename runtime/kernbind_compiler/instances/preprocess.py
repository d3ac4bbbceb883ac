"""The words that nvcc's pass for the host would see. Only local headers are read."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kernbind_compiler.adapt.nvcc_macros import OF_NVCC
from kernbind_compiler.instances import libraries
from kernbind_compiler.instances.arithmetic import value_of
from kernbind_compiler.instances.words import Budget, after, word_at
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.templates import Words
from kernbind_compiler.outline.tokens import Token, Tokens, is_name, tokenize

_OF_NVRTC = {"__CUDACC__": 1, "__CUDACC_VER_MAJOR__": 13}
_PREDEFINED = {
    **_OF_NVRTC,
    **{name: _OF_NVRTC[like] for name, like in OF_NVCC.items()},
    **dict.fromkeys(("CUDART_VERSION", "CUDA_VERSION"), 13000),
    "__cplusplus": 201703,
}
# `>>` stays apart, since it may close two lists.
_OPERATORS = frozenset({"..", "...", "<<", "<<<", "<=", ">=", "==", "!=", "&&", "||", "##"})
_DEEPEST_INCLUDE = 32
_NEVER = re.compile(r"(#\s*if)\s+0\b")


class _Macro(NamedTuple):
    parameters: Words | None
    body: Words
    is_variadic: bool = False


def preprocessed(outlines: Outlines, ahead: str, budget: Budget) -> Words:
    """`ahead` holds the directives that the options stand for."""
    reader = _Preprocessor(outlines, budget)
    reader.read(tokenize(libraries.MACROS + ahead), 0)
    reader.include(next(iter(outlines.files.values())), 0)
    return tuple(reader.words)


class _Preprocessor:
    def __init__(self, outlines: Outlines, budget: Budget) -> None:
        self._files, self._budget = outlines.files, budget
        self._macros = {name: _Macro(None, (str(value),)) for name, value in _PREDEFINED.items()}
        self._read_once: set[Outline] = set()
        self.words: list[str] = []

    def include(self, file: Outline, depth: int) -> None:
        if file in self._read_once or depth > _DEEPEST_INCLUDE:
            return
        tokens = file.tokens
        if _NEVER.search(file.text):  # Its own tokens lack the directive that ends an `#if 0`.
            self._budget.spend(len(tokens.code))
            tokens = tokenize(_NEVER.sub(r"\1(0)", file.text))
        if any([word for _, word in each[1:3]] == ["pragma", "once"] for each in tokens.directives):
            self._read_once.add(file)
        self.read(tokens, depth)

    def read(self, tokens: Tokens, depth: int) -> None:
        self._budget.spend(len(tokens.directives))
        # For each open `#if`: whether this branch is read, and whether no later one may be.
        branches = [(True, True)]
        done, pending = 0, list[str]()
        for directive in tokens.directives:
            end = bisect_left(tokens.code, directive[0])
            if branches[-1][0]:
                pending += _joined(tokens.code[done:end])
            done, keyword = end, word_at([each.text for each in directive[:2]], 1)
            if keyword.startswith(("if", "el", "endif")):
                self._branch(keyword, directive[2:], branches)
            elif branches[-1][0] and len(directive) > 2 and keyword != "pragma":
                subject = directive[2].text
                # Only now, since a macro's arguments may have conditions and pragmas among them.
                self.words += self._expanded(pending)
                pending = []
                if keyword == "define":
                    self._macros[subject] = _macro(directive[2], directive[3:])
                elif keyword == "undef":
                    self._macros.pop(subject, None)
                elif keyword == "include" and subject[1:-1] in self._files:
                    self.include(self._files[subject[1:-1]], depth + 1)
        self.words += self._expanded([*pending, *_joined(tokens.code[done:])])

    def _branch(self, keyword: str, rest: list[Token], branches: list[tuple[bool, bool]]) -> None:
        if keyword.startswith("if"):
            is_settled = not branches[-1][0]
        elif len(branches) > 1:
            is_settled = branches.pop()[1]
        else:
            return
        if keyword != "endif":
            is_read = not is_settled and (keyword == "else" or self._holds(keyword, _joined(rest)))
            branches.append((is_read, is_settled or is_read))

    def _holds(self, keyword: str, words: list[str]) -> bool:
        if keyword.endswith("def"):
            return (word_at(words, 0) in self._macros) != keyword.endswith("ndef")
        for at, word in enumerate(words):
            if word == "defined" and (name := at + 1 + (word_at(words, at + 1) == "(")) < len(
                words
            ):
                words[at], words[name] = "+", str(int(words[name] in self._macros))
        plain, words, at = [], self._expanded(words), 0
        while at < len(words):
            word, at = words[at], at + 1
            if is_name(word) and word != "true":
                at = after(words, at) if word_at(words, at) == "(" else at
                word = "0"
            plain.append(word)
        return bool(value_of(tuple(plain)))

    def _expanded(self, words: Sequence[str], hidden: frozenset[str] = frozenset()) -> list[str]:
        """`hidden` are the macros whose expansion this lies in."""
        self._budget.spend(len(words))
        result: list[str] = []
        # What is still to be read, last word first, and how much of it lies after each expansion.
        rest, ends = list(reversed(words)), list[tuple[int, frozenset[str]]]()
        while rest:
            word = rest.pop()
            if (macro := self._macros.get(word)) is None:
                result.append(word)
                continue
            while ends and ends[-1][0] > len(rest):
                ends.pop()
            around = ends[-1][1] if ends else hidden
            if word in around or (macro.parameters is not None and rest[-1:] != ["("]):
                result.append(word)
                continue
            given = {} if macro.parameters is None else _arguments(rest, macro)
            body = list(self._substituted(macro.body, given, around))
            self._budget.spend(len(body) + len(around) + 1)
            ends.append((len(rest), around | {word}))
            rest += reversed(body)
        return result

    def _substituted(
        self, body: Words, given: dict[str, list[str]], hidden: frozenset[str]
    ) -> Iterator[str]:
        expanded: dict[str, list[str]] = {}
        last: list[str] = []
        for at, word in enumerate(body):
            before = word_at(body, at - 1)
            if word in ("#", "##"):
                continue
            words = ['""'] if before == "#" else given.get(word, [word])
            if word in given and before not in ("#", "##") and word_at(body, at + 1) != "##":
                if word not in expanded:
                    expanded[word] = self._expanded(words, hidden)
                words = expanded[word]
            self._budget.spend(len(words))
            if before != "##":
                yield from last
                last = words
            elif last == [","]:  # `, ##__VA_ARGS__`
                last = [",", *words] if words else []
            elif last and words:
                self._budget.spend(len(last[-1]) + len(words[0]))
                last = [*last[:-1], last[-1] + words[0], *words[1:]]
            else:
                last = last or words
        yield from last


def _macro(name: Token, rest: list[Token]) -> _Macro:
    words = [
        part.strip()
        for word in _joined(rest)
        for part in (word.replace("##", "\0##\0").split("\0") if is_name(word) else [word])
    ]
    if rest[:1] != [(name.end, "(")] or ")" not in words:
        return _Macro(None, tuple(words))
    listed, body = words[1 : words.index(")")], words[words.index(")") + 1 :]
    is_variadic = listed[-1:] == ["..."]
    names = list(filter(is_name, listed))
    if is_variadic and not is_name(word_at(listed, len(listed) - 2)):
        names.append("__VA_ARGS__")
    return _Macro(tuple(names), tuple(body), is_variadic)


def _arguments(rest: list[str], macro: _Macro) -> dict[str, list[str]]:
    """Take a call's brackets from the end of `rest`."""
    names = macro.parameters or ()
    found: list[list[str]] = [[]]
    rest.pop()
    depth = 1
    while rest and (depth := depth + (rest[-1] == "(") - (rest[-1] == ")")):
        word = rest.pop()
        if (word, depth) == (",", 1) and not (macro.is_variadic and len(found) == len(names)):
            found.append([])
        else:
            found[-1].append(word)
    del rest[-1:]
    return {name: found[at] if at < len(found) else [] for at, name in enumerate(names)}


def _joined(tokens: Iterable[Token]) -> list[str]:
    """With operators whole. Some editors write a launch as `<< <`."""
    words, end = [""], -1
    for start, word in tokens:
        if (
            words[-1] + word in _OPERATORS
            and len(words) > 1
            and (start == end or words[-1] == "<<")
        ):
            words[-1] += word
        else:
            words.append(word)
        end = start + len(word)
    return words[1:]
