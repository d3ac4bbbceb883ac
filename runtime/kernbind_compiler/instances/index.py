"""The functions, classes, aliases and variables of preprocessed words, by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from kernbind_compiler.instances.types import FUNDAMENTAL, SPECIFIER
from kernbind_compiler.instances.words import (
    Part,
    after,
    after_angles,
    inside,
    items,
    path,
    until,
    word_at,
)
from kernbind_compiler.outline import templates
from kernbind_compiler.outline.declarations import CLASS_KEYS, Declaration, Kind, split
from kernbind_compiler.outline.macros import Macros
from kernbind_compiler.outline.templates import FunctionParameter, TemplateParameter, Words
from kernbind_compiler.outline.tokens import Token, is_name

_STATEMENTS = frozenset({"return", "else", "new", "delete", "throw", "goto", "case", "do", "using"})
_QUALIFIERS = frozenset({"const", "volatile"})
# A token's place is its index times this, which leaves room for its length.
_STRIDE = 1 << 32


@dataclass(slots=True, eq=False)
class Entity:
    kind: Literal["function", "class", "alias", "variable", "enumerator", "other"]
    name: str
    namespace: Words = ()
    words: Words = ()
    """A function's body, an alias's type, or a variable's initial value."""
    type: Words = ()
    """Of a variable, or of a function's result, with its specifiers."""
    head: tuple[TemplateParameter, ...] = ()
    pattern: tuple[Words, ...] | None = None
    """The arguments after its name, in a specialisation or an explicit instantiation."""
    parameters: tuple[FunctionParameter, ...] = ()
    members: list[Entity] = field(default_factory=list)
    bases: tuple[Words, ...] = ()
    owner: Part | None = None
    """`Stack<T>`, for a method that is defined outside its class."""
    owner_head: tuple[TemplateParameter, ...] = ()
    is_instantiation: bool = False

    @property
    def is_kernel(self) -> bool:
        return self.kind == "function" and "__global__" in self.type

    @property
    def is_for_host(self) -> bool:
        return "__host__" in self.type or {"__global__", "__device__"}.isdisjoint(self.type)


class Index:
    def __init__(self, words: Words) -> None:
        self._words = words
        self._classes: set[str] = set()
        tokens = [Token(at * _STRIDE, word) for at, word in enumerate(words)]
        self.entities = self._read(split(tokens, Macros([])))
        """Those that are declared outside classes."""
        self._named = defaultdict[str, list[Entity]](list)
        self.outside = defaultdict[str, list[Entity]](list)
        """The methods that are defined outside each class."""
        for each in self.entities:
            (self.outside[each.owner.name] if each.owner else self._named[each.name]).append(each)

    def find(self, qualified: Sequence[str], namespace: Words) -> list[Entity]:
        """What this name means there. Any namespace may have been opened by `using`."""
        *qualifier, name = qualified
        named = self._named.get(name, [])
        for depth in reversed(range(len(namespace) + 1)):
            if found := [e for e in named if e.namespace == (*namespace[:depth], *qualifier)]:
                return found
        found = [
            e for e in named if not qualifier or [*e.namespace[-len(qualifier) :]] == qualifier
        ]
        return [each for each in found if each.namespace == found[0].namespace]

    def _read(self, declarations: list[Declaration]) -> list[Entity]:
        return [entity for each in declarations for entity in self._entities(each)]

    def _entities(self, declaration: Declaration) -> Iterator[Entity]:
        words = self._words[declaration.start // _STRIDE : declaration.end // _STRIDE + 1]
        heads, scope = [], declaration.scope
        while words[:1] == ("template",) and (end := after_angles(words, 1)):
            listed = filter(None, items(words[2 : end - 1]))
            heads.append(tuple(map(templates.template_parameter, listed)))
            words = words[end:]
        blank = Entity("other", "", scope, words, head=heads[-1] if heads else ())
        blank.is_instantiation = words[:1] == ("template",)
        key = word_at(words, words[:1] == ("typedef",))
        if declaration.kind is Kind.FUNCTION:
            yield self._function(blank, declaration, heads)
        elif key in CLASS_KEYS and (declaration.has_body or heads or declaration.is_announcement):
            yield from self._class(blank, declaration, key)
        elif not blank.is_instantiation and (found := list(declared(words, 0))):
            for each in found:
                kind: Literal["alias", "variable"] = "alias" if each.is_alias else "variable"
                yield replace(blank, kind=kind, name=each.name, type=each.type, words=each.value)
        else:
            yield blank

    def _function(
        self, blank: Entity, declaration: Declaration, heads: list[tuple[TemplateParameter, ...]]
    ) -> Entity:
        words, at = blank.words, int(blank.is_instantiation)
        if (tilde := until(words, 0, "~")) < until(words, 0, "("):  # Read it as a constructor.
            words = words[:tilde] + words[tilde + ("operator" not in words[:tilde]) :]
        while at < len(words) and words[at] != "{":
            parts, end = path(words, at)
            is_named = bool(parts) and [parts[-1].name] == declaration.names
            if is_named and parts[-1].name == "operator":
                end = until(words, end + 2, "(")
            if is_named and word_at(words, end) == "(":
                break
            at = max(end, after(words, at))
        else:
            return blank
        listed = (each for each in items(inside(words, end)) if each not in ((), ("void",)))
        function = replace(
            blank,
            kind="function",
            name=parts[-1].name,
            words=words[after(words, end) :] if declaration.has_body else (),
            type=words[int(blank.is_instantiation) : at],
            pattern=parts[-1].arguments,
            parameters=tuple(templates.function_parameter(each, ()) for each in listed),
        )
        if len(parts) > 1 and parts[-2].name in self._classes:
            function.owner = parts[-2]
            if parts[-2].arguments is not None and heads:
                function.owner_head, function.head = heads[0], (*heads[1:], ())[0]
        else:
            function.namespace += tuple(part.name for part in parts[:-1])
        return function

    def _class(self, blank: Entity, declaration: Declaration, key: str) -> Iterator[Entity]:
        words = blank.words
        brace = until(words, 0, "{")
        colon = until(words[:brace], 0, ":")
        for name in declaration.names:
            self._classes.add(name)
            parts, _ = path(words, words.index(name)) if name in words[:colon] else ([], 0)
            if key == "enum" and name in inside(words, brace):
                if words[1] not in ("class", "struct"):
                    yield replace(blank, kind="enumerator", name=name, words=())
            elif parts or words[0] == "typedef":
                bases = items(words[colon + 1 : brace]) if key != "enum" else ()
                access = ("public", "protected", "private", "virtual")
                yield replace(
                    blank,
                    kind="class",
                    name=name,
                    words=words[brace:],
                    pattern=parts[-1].arguments if parts else None,
                    members=[
                        replace(each, namespace=blank.namespace)
                        for each in self._read(declaration.members)
                    ],
                    bases=tuple(tuple(w for w in each if w not in access) for each in bases),
                )


class Declared(NamedTuple):
    name: str
    type: Words
    value: Words
    """For an alias, the type that it stands for."""
    is_alias: bool


def declared(words: Words, at: int) -> Iterator[Declared]:
    """The variables or aliases of the statement that starts here, if it declares any."""
    if word_at(words, at) == "using" and word_at(words, at + 2) == "=":
        yield Declared(words[at + 1], (), words[at + 3 : until(words, at + 3, ";")], True)
    if words[at : at + 2] == ("enum", "{"):  # An old way to write constants.
        value: Words = ("0",)
        for item in filter(None, items(inside(words, at + 1))):
            yield Declared(item[0], ("const", "int"), item[2:] or value, False)
            value = (item[0], "+", "1")
        return
    is_alias = word_at(words, at) == "typedef"
    start = at + is_alias
    at = after_type(words, start)
    base = words[start:at]
    while base:
        start = at
        while (word := word_at(words, at)) in ("*", "&", "&&") or _is_qualifier(word):
            at += 1
        type, name, end = (*base, *words[start:at]), word, at + 1
        while word_at(words, end) == "[":
            type, end = (*type, "[", *inside(words, end), "]"), after(words, end)
        following = word_at(words, end)
        if not is_name(name) or following not in ("=", ";", ",", "(", "{", ":"):
            return
        value = inside(words, end) if following in ("(", "{") else ()
        if following == "=":
            at = end + 1
            while word_at(words, at) not in ("", ",", ";", ")", "}"):
                at = (is_name(words[at]) and after_angles(words, at + 1)) or after(words, at)
            value = words[end + 1 : at]
        else:
            at = after(words, end) if following in ("(", "{") else end
        yield Declared(name, type, type if is_alias else value, is_alias)
        if word_at(words, at) != ",":
            return
        at += 1


def after_type(words: Words, start: int) -> int:
    """The index after the specifiers and the type that start here. `start` if there is no type."""
    at, is_named, is_fundamental = start, False, False
    while (word := word_at(words, at)) and word not in _STATEMENTS:
        if _is_qualifier(word):
            at += 1
            at = after(words, at) if word[0] == "_" and word_at(words, at) == "(" else at
        elif FUNDAMENTAL.fullmatch(word) and not is_named:
            at, is_fundamental = at + 1, True
        elif is_named or is_fundamental or not (is_name(word) or word == "::"):
            break
        else:
            at, is_named = after(words, at + 1) if word == "decltype" else path(words, at)[1], True
    return at if is_named or is_fundamental else start


def _is_qualifier(word: str) -> bool:
    return word in _QUALIFIERS or bool(SPECIFIER.fullmatch(word))
