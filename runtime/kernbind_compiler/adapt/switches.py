"""Turns on the macro by which a project's build says that it has CUDA, such as `WITH_CUDA`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from kernbind_compiler.outline.declarations import Declaration
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import is_name

PROBE = "kernbind_probe_"
"""Starts the name of a kernel that is added to ask a question, and so must change no switch."""
_SWITCH = re.compile(r"(\w+_)?((WITH|USE|HAVE|HAS|ENABLE|GOOGLE)_(CUDA|GPU)|CUDA_ENABLED)|GPU")
_OF_THE_COMPILER = re.compile("__(CUDA|NVCC|cplusplus|GNUC|linux|unix)")
_IS_ON = re.compile(r"(= = 1|> = 1|> 0|! = 0)\b")
_NEUTRAL = ("(", ")", "defined", "|")
_MOST_WAYS = 4
_KEYWORD = frozenset({"__global__"})
_Way: TypeAlias = tuple[str, ...]
"""The undefined macros that a declaration lies under."""
_places: WeakKeyDictionary[Outlines, _Places] = WeakKeyDictionary()


def undefined(outlines: Outlines) -> list[str]:
    """Those that an `#if` tests, and that nothing defines."""
    tested = (
        word.text
        for file in outlines.files.values()
        for _, *words in file.tokens.directives
        if words and words[0].text.startswith(("if", "elif"))
        for word in words
    )
    return [w for w in dict.fromkeys(tested) if _SWITCH.fullmatch(w) and w not in outlines.macros]


def ahead(outlines: Outlines) -> list[str]:
    """Those to turn on before any error."""
    return [*_around_all_kernels(outlines), *_around_callees(outlines)]


def _around_all_kernels(outlines: Outlines) -> list[str]:
    """Those that guard the whole of the source's device code."""
    main, *headers = outlines.files.values()
    names = undefined(outlines)
    if not names or any("__global__" in each.text for each in headers):
        return []
    end_of_own = min((d.start for d in main.declarations if _is_probe(d)), default=len(main.text))
    own = main.tokens.between(0, end_of_own)
    kernels = [token.start for token in own if outlines.macros.may_give([token.text], _KEYWORD)]
    return [
        macro
        for macro, start, end, is_enough in (_guards(main) if kernels else ())
        if is_enough and macro in names and start < kernels[0] and kernels[-1] < end
    ]


def _around_callees(outlines: Outlines) -> list[str]:
    """Those that hide something from every kernel, if all are templates, which show no error."""
    names = undefined(outlines)
    marked = [(f, d) for f, d in _kernels(outlines) if not _is_probe(d)]
    if not names or not all(each.is_template for _, each in marked):
        return []
    kernels = [outlines.words(file, each) - {*each.names} for file, each in marked if each.has_body]
    places = _Places(outlines, lambda g: g.is_enough and _is_undefined(outlines, g.macro))
    ways, used = defaultdict[str, list[_Way]](list), set[str]().union(*kernels)
    for file, each in outlines.walk():
        for name in () if each.is_import else used.intersection(each.names):
            ways[name] += places.ways(file, each.start)
    hidden = {
        macro: {name for name, each in ways.items() if (macro,) in each and all(each)}
        for macro in names
    }
    return [m for m in names if kernels and all(hidden[m] & words for words in kernels)]


def hiding(outlines: Outlines, *names: str) -> list[str]:
    """The undefined macros under which the source declares these names."""
    named = ((f, d) for f, d in outlines.walk() if not d.is_import and {*names} & {*d.names})
    return [macro for macro in _asked_for(outlines, named) if _is_undefined(outlines, macro)]


def hiding_kernels(outlines: Outlines) -> list[str]:
    """The macros that the `#if`s around kernels ask for: those that are undefined, if any is."""
    asked = _asked_for(outlines, _kernels(outlines))
    return [macro for macro in asked if _is_undefined(outlines, macro)] or asked


def _kernels(outlines: Outlines) -> Iterator[tuple[Outline, Declaration]]:
    return ((f, d) for f, d in outlines.walk() if outlines.macros.may_give(d.head, _KEYWORD))


def _is_probe(declaration: Declaration) -> bool:
    return any(name.startswith(PROBE) for name in declaration.names)


def _is_undefined(outlines: Outlines, macro: str) -> bool:
    return macro not in outlines.macros and not macro.startswith("__")


def _asked_for(outlines: Outlines, found: Iterable[tuple[Outline, Declaration]]) -> list[str]:
    if outlines not in _places:  # Each of a hundred errors may ask.
        _places[outlines] = _Places(outlines, lambda guard: not _OF_THE_COMPILER.match(guard.macro))
    ways = (min(_places[outlines].ways(file, each.start), key=len) for file, each in found)
    return list(dict.fromkeys(macro for way in ways for macro in way))


class _Places:
    def __init__(self, outlines: Outlines, counts: Callable[[_Guard], bool]) -> None:
        files = outlines.files
        self._guards = {file: list(filter(counts, _guards(file))) for file in files.values()}
        self._reached: dict[Outline, list[_Way]] = {next(iter(files.values())): [()]}
        pending: list[tuple[Outline, _Way]] = [(each, ()) for each in self._reached]
        for file, way in pending:
            for mark, *words in file.tokens.directives:
                if words[1:] and (header := files.get(words[1].text[1:-1])):
                    ways = self._reached.setdefault(header, [])
                    further = tuple(dict.fromkeys(way + self._around(file, mark.start)))
                    if further not in ways and (len(ways) < _MOST_WAYS or not further):
                        ways.append(further)
                        pending.append((header, further))

    def ways(self, file: Outline, at: int) -> list[_Way]:
        """Each way to this place, by the `#if`s around it and around the includes that reach it."""
        return [way + self._around(file, at) for way in self._reached.get(file) or [()]]

    def _around(self, file: Outline, at: int) -> _Way:
        return tuple(each.macro for each in self._guards[file] if each.start < at < each.end)


class _Guard(NamedTuple):
    macro: str
    start: int
    end: int
    is_enough: bool
    """Whether the span is read if this is 1, and is not if no macro of its `#if` is defined."""


def _guards(file: Outline) -> Iterator[_Guard]:
    """Each macro that a branch of an `#if` asks for, and the span that it guards."""
    opened: list[tuple[list[str], list[str], int]] = []  # A branch's words, and earlier denials.
    for mark, *tokens in file.tokens.directives:
        keyword, *words = [token.text for token in tokens] or [""]
        denied: list[str] = []
        if opened and keyword.startswith(("el", "endif")):
            condition, denied, start = opened.pop()
            asked, refused = _polarities(condition)
            rest = {*_IS_ON.sub("", " ".join(condition)).split()} - {*asked, *_NEUTRAL}
            is_enough = not rest and not any(name[0] == "_" for name in asked)
            yield from (_Guard(macro, start, mark.start, is_enough) for macro in asked)
            yield from (_Guard(macro, start, mark.start, False) for macro in denied)
            denied = [*denied, *refused]
        if keyword.startswith(("if", "el")):
            opened.append(
                (["!", *words] if keyword.endswith("ndef") else words, denied, mark.start)
            )


def _polarities(condition: list[str]) -> tuple[list[str], list[str]]:
    """The names in a condition that are under an even number of `!`, and the others."""
    names: tuple[list[str], list[str]] = [], []
    around, is_negated = [False], False
    for word, following in pairwise([*condition, ""]):
        if word == "!" and following != "=":
            is_negated = not is_negated
        elif word == "(":
            around.append(is_negated)
        elif word != "defined":
            if is_name(word) and word not in ("and", "or", "true", "false") and following != "(":
                names[is_negated].append(word)
            if word == ")" and around[1:]:
                around.pop()
            is_negated = around[-1]
    return names
