"""Writes spaces over declarations, so that all else keeps its line and column.

Some methods shape their class. A virtual one gives it a pointer to a table, and a constructor or a
destructor lets a derived class use its padding. Each leaves a stub that has the same effect.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import takewhile

from kernbind_compiler.inputs.splicing import Edit, blank, spliced
from kernbind_compiler.outline.declarations import Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import Token, pair_brackets
from kernbind_contract import ProgramDiagnostic

# Macros, short enough to fit. NVRTC has no __COUNTER__, so a class gets one stub on each line.
_VIRTUAL, _PARAMETER = "_0v", "_0p"
DEFINITIONS = f"""#define __KB_PASTED(name, line) name##line
#define __KB_NUMBERED(name, line) __KB_PASTED(name, line)
#define {_VIRTUAL} virtual __device__ void __KB_NUMBERED(__kb_virtual, __LINE__)() const {{}}
#define {_PARAMETER} struct __KB_NUMBERED(__kb_parameter, __LINE__)*
"""
_LOOP_PRAGMAS = frozenset({"unroll", "nounroll", "omp", "acc", "ivdep", "loop"})
_UNDEFINED = re.compile(r'identifier "(\w+)" is undefined|.* has no member "(\w+)"')


def without(outlines: Outlines, gone: Mapping[Declaration, Outline]) -> dict[str, str]:
    """The text of each file, less these declarations."""
    blanks = defaultdict[Outline, list[Edit]](list)
    for declaration, file in gone.items():
        blanks[file] += (Edit(a, b, blank(file.text[a:b])) for a, b in spans(file, declaration))
    bases = {name for file, each in outlines.walk() if each.members for name in _bases(file, each)}
    texts = {}
    for key, file in outlines.files.items():
        stubs = (
            Edit(token.start, token.end, token.text)
            for owner in _classes(file.declarations, gone)
            for token in _stubs(outlines, file, owner, gone, bases)
        )
        texts[key] = spliced(spliced(file.text, blanks[file]), stubs)
    return texts


def missing_name(error: ProgramDiagnostic) -> str:
    """The name that an error finds undefined, if it is such an error."""
    found = _UNDEFINED.match(error.message)
    return found[1] or found[2] if found else ""


def _classes(among: list[Declaration], gone: Container[Declaration]) -> Iterator[Declaration]:
    for each in among:
        if each.members and each not in gone:
            yield each
            yield from _classes(each.members, gone)


def _bases(file: Outline, derived: Declaration) -> list[str]:
    words = (token.text for token in file.tokens.between(derived.start, derived.members[0].start))
    head = list(takewhile("{".__ne__, words))
    return head[head.index(":") :] if ":" in head else []


def _stubs(
    outlines: Outlines,
    file: Outline,
    owner: Declaration,
    gone: Container[Declaration],
    bases: set[str],
) -> Iterator[Token]:
    """What to write in place of the methods that shape a class."""
    virtual, special = dict[int, list[Token]](), dict[int, list[Token]]()
    for each in owner.members:
        if each in gone and each.kind is Kind.FUNCTION:
            line, tokens = file.line(each.start), file.tokens.between(each.start, each.end)
            if "virtual" in outlines.macros.expand(each.head):
                virtual[line] = _over_one_of(tokens, _VIRTUAL)
            elif each.names == owner.names[:1] and bases.intersection(each.names):
                special[line] = _special_member(tokens, each.names[0])
    for stub in (*virtual.values(), *special.values()):
        yield from stub


def _special_member(tokens: list[Token], name: str) -> list[Token]:
    """A constructor or a destructor with no body, unless its own is empty, and no known types."""
    words, closers = [token.text for token in tokens], pair_brackets(tokens)
    opener = min((at for at in closers if words[at - 1 : at + 1] == [name, "("]), default=0)
    if not opener:
        return []
    first, closer = opener - 1 - ("~" in words[:opener][-2:]), closers[opener]
    head, end = tokens[first : opener + 1], [tokens[closer], Token(tokens[-1].start, ";")]
    if words[opener + 1 : closer] in ([], ["void"]):
        return head + (tokens[closer:] if words[closer:] == [")", "{", "}"] else end)
    parameter = _over_one_of(tokens[opener + 1 : closer], _PARAMETER)
    return head + parameter + end if parameter else []


def _over_one_of(tokens: list[Token], word: str) -> list[Token]:
    return [Token(token.start, word) for token in tokens if len(token.text) >= len(word)][:1]


def spans(file: Outline, declaration: Declaration) -> Iterator[tuple[int, int]]:
    """What to blank. Comments stay, and so do the directives that mean anything outside it."""
    tokens = file.tokens.between(declaration.start, declaration.end)
    yield from ((token.start, token.end) for token in tokens)
    if not tokens:  # It lies in a macro's body.
        yield declaration.start, declaration.end
    for directive in file.directives_in(declaration):
        keyword, subject, *_ = *(token.text for token in directive[1:3]), "", ""
        if keyword == "include" or (keyword == "pragma" and subject in _LOOP_PRAGMAS):
            yield directive[0].start, directive[-1].end
