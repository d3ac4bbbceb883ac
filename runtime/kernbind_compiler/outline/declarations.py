"""Cuts tokens into declarations. It needs no types, and never looks inside a function."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from kernbind_compiler.outline.macros import Macros
from kernbind_compiler.outline.tokens import Token, is_name, pair_brackets

CLASS_KEYS = frozenset({"struct", "class", "union", "enum"})
_ALIASES = frozenset({"typedef", "using", "namespace", "static_assert", "concept"})
_ANNOUNCERS = (["struct"], ["class"], ["union"])
_ACCESS = frozenset({"public", "protected", "private"})
_STRUCTURE = frozenset(";{}")
# Followed by brackets that hold no parameters.
_ATTRIBUTE = re.compile(r"__\w+__|__declspec|alignas|decltype|typeof|requires|explicit|noexcept")
_LOOKS_LIKE_MACRO = re.compile(r"[A-Z][A-Z0-9]*_[A-Z0-9_]+|TEST|_Pragma|__pragma")
_DEEPEST = 64
_MOST_MACROS_IN_A_ROW = 8


class Kind(Enum):
    FUNCTION = auto()
    VARIABLE = auto()
    TYPE = auto()
    """Also an alias, a `using` and a `static_assert`."""
    MACRO = auto()
    """A macro's use that stands for whole declarations."""
    BROKEN = auto()
    """One that never ends."""


@dataclass(slots=True, eq=False)
class Declaration:
    scope: tuple[str, ...]
    """The namespaces and classes around it."""
    start: int
    end: int = 0
    kind: Kind = Kind.VARIABLE
    names: list[str] = field(default_factory=list)
    """What it declares."""
    head: list[str] = field(default_factory=list)
    """Its words outside template parameters, up to its parameters, body or initialiser."""
    owner: str = ""
    """`Vec` in `float Vec::norm()`."""
    arity: int = 0
    is_template: bool = False
    """Not so for a specialisation or an instantiation."""
    has_body: bool = False
    members: list[Declaration] = field(default_factory=list)

    @property
    def is_import(self) -> bool:
        """Whether it is like `using ns::name`."""
        return self.head[:1] == ["using"] and "::" in self.head

    @property
    def is_special(self) -> bool:
        """Whether it is a whole specialisation or an explicit instantiation."""
        return self.head[:1] == ["template"] and not self.is_template

    @property
    def is_announcement(self) -> bool:
        """Whether it is like `class Node;`."""
        return not self.has_body and self.kind is Kind.TYPE and self.head[-2:-1] in _ANNOUNCERS

    def walk(self) -> Iterator[Declaration]:
        yield self
        for member in self.members:
            yield from member.walk()


def split(tokens: Sequence[Token], macros: Macros) -> list[Declaration]:
    """The declarations at file scope, those in namespaces and `extern "C"` blocks among them."""
    return list(_Splitter(tokens, macros).block(0, len(tokens), (), 0))


class _Splitter:
    def __init__(self, tokens: Sequence[Token], macros: Macros) -> None:
        self._tokens, self._macros = tokens, macros
        # Padded, so that looking a little way past either end needs no check.
        self._words = [token.text for token in tokens] + [""] * 3
        self._closers = pair_brackets(tokens)

    def block(self, at: int, end: int, scope: tuple[str, ...], depth: int) -> Iterator[Declaration]:
        words = self._words
        while at < end and depth < _DEEPEST:
            if words[at] in (";", "}"):
                at += 1
            elif words[at] in _ACCESS and words[at + 1] == ":":
                at += 2
            elif brace := self._scope_brace(at, end):
                named = words[at] == "namespace"
                inner = (*scope, *filter(is_name, words[at + 1 : brace] if named else ()))
                at = self._closers.get(brace, end)
                yield from self.block(brace + 1, at, inner, depth + 1)
            else:
                found = Declaration(scope, self._tokens[at].start)
                at = min(self._macro(found, at) or self._declaration(found, at, end, depth), end)
                found.end = self._tokens[at - 1].end
                yield found

    def _scope_brace(self, at: int, end: int) -> int | None:
        words = self._words
        if words[at] == "extern" and words[at + 1].startswith('"') and words[at + 2] == "{":
            return at + 2
        if "namespace" in (words[at], words[at + (words[at] == "inline")]):
            stop = next((i for i in range(at, end) if words[i] in ("{", ";")), end)
            return stop if words[stop] == "{" else None
        return None

    def _macro(self, found: Declaration, at: int) -> int | None:
        """Read a macro's use that is complete in itself, with or without a semicolon."""
        words, name = self._words, self._words[at]
        is_known, is_call = name in self._macros, words[at + 1] == "("
        if not is_known and not (is_call and _LOOKS_LIKE_MACRO.fullmatch(name)):
            return None
        after = self._after(at + 1) if is_call else at + 1
        if after > len(self._tokens):
            return None
        names = [name, *filter(is_name, words[at:after])]
        is_whole = words[after] == ";" or self._stands_alone(after)
        if is_known and not is_whole and not self._macros.may_give(names, _STRUCTURE):
            return None
        if words[after] == "{":
            return None
        found.kind = Kind.MACRO
        found.head = words[at:after]
        return after + (words[after] == ";")

    def _stands_alone(self, after: int) -> bool:
        """Whether what follows a macro, and perhaps a few more, is no part of a declaration."""
        words = self._words
        for _ in range(_MOST_MACROS_IN_A_ROW):
            if words[after] in self._macros:
                after += 1
                after = min(self._after(after), len(self._tokens)) if words[after] == "(" else after
        is_block = words[after] == "extern" and words[after + 2] == "{"
        return is_block or words[after] in ("namespace", "}", "", *_ACCESS)

    def _declaration(self, found: Declaration, at: int, end: int, depth: int) -> int:
        words = self._words
        name, is_settled, is_class, is_alias = "", False, False, False
        while at < end:
            word, before = words[at], words[at - 1]
            if word == "<" and (before == "template" or is_name(before)):
                found.is_template |= before == "template" and words[at + 1] != ">"
                at = self._after_angles(at, end)
            elif word == "requires" and before != ">" and words[at + 1] in ("(", "{"):
                at = self._after(at + 1)  # An expression, whose braces are no body.
                at = self._after(at) if words[at] == "{" else at
            elif word == "operator" and found.head[:1] == ["using"]:
                found.names, found.kind = [word], Kind.TYPE
                return self._after_value(at, end, "{") + 1
            elif word == "operator":
                found.names, found.owner = [word], name if before == "::" else ""
                bracket = next((i for i in range(at + 2, end) if words[i] == "("), end)
                return self._function(found, bracket, end)
            elif (
                word == "("
                and words[at + 1] in ("*", "&")
                and words[at + 3] == "("
                and not (is_settled or is_alias)
            ):
                found.names = [words[at + 2]]  # A function that returns what the next branch reads.
                return self._function(found, at + 3, end)
            elif word == "(" and words[at + 1] in ("*", "&"):  # A pointer to a function or array.
                found.names += filter(is_name, words[at : self._after(at)])
                name, is_settled, at = "", True, self._after(at)
            elif word == "(" and not (is_settled or is_alias) and self._has_parameters(at, name):
                found.names = [name]
                return self._function(found, at, end)
            elif word in ("(", "["):
                at = self._after(at)
            elif word == "{":
                if not is_class and before == ")" and not is_settled:  # `TEST(a, b) {`
                    found.kind, found.has_body = Kind.FUNCTION, True
                    return self._close(found, at, end)
                if is_class and not found.has_body:
                    self._class_body(found, at, name, depth)
                    name = ""
                is_settled, at = True, self._after(at)
            elif word in (";", ",", "=", ":"):
                found.names += [name] if name else []
                if is_class or is_alias:
                    found.kind = Kind.TYPE
                if word == ";":
                    return at + 1
                name, is_settled = "", True
                at = (
                    self._after_value(at, end, "{" if word == ":" else "")
                    if word != ","
                    else at + 1
                )
            else:
                if not is_settled:
                    found.head.append(word)
                    is_class, is_alias = (
                        is_class or word in CLASS_KEYS,
                        is_alias or word in _ALIASES,
                    )
                if is_name(word) and word != "final" and not _ATTRIBUTE.fullmatch(word):
                    found.owner = (
                        name if before == "::" or words[at - 2 : at] == ["::", "~"] else ""
                    )
                    name = word
                at += 1
        found.kind = Kind.BROKEN
        return end

    def _has_parameters(self, at: int, name: str) -> bool:
        """Whether the bracket at `at` follows a function's name, not an attribute or a macro."""
        before, following = self._words[at - 1], self._words[self._after(at)]
        if not name or before not in (name, ">", ")"):
            return False
        if before == name and (name in self._macros.callable or _LOOKS_LIKE_MACRO.fullmatch(name)):
            return following in (";", ":", "const")
        first = self._words[at + 1]
        return is_name(first) or first in (")", "::", "[", ".")  # Not `const dim3 block(16, 16)`.

    def _function(self, found: Declaration, at: int, end: int) -> int:
        words, after = self._words, self._after(at)
        found.kind, found.arity = Kind.FUNCTION, self._count(at + 1, after - 1)
        at, initialises = after, False
        while at < end and words[at] != ";":
            if words[at] == "{" and not (initialises and words[at - 1] not in (")", "}", ".")):
                found.has_body = True
                return self._close(found, at, end)
            initialises |= words[at] == ":"
            if words[at] in ("default", "delete") or _ATTRIBUTE.fullmatch(words[at]):
                found.head.append(words[at])
            at = self._after(at)
        if at >= end:
            found.kind = Kind.BROKEN
        return at + 1

    def _close(self, found: Declaration, brace: int, end: int) -> int:
        at = self._after(brace)
        while self._words[at] == "catch":
            at = self._after(self._after(at + 1))
        if at > end:
            found.kind = Kind.BROKEN
        return at

    def _class_body(self, found: Declaration, brace: int, name: str, depth: int) -> None:
        found.has_body = True
        found.names += [name] if name and name not in CLASS_KEYS else []
        close = self._closers.get(brace, brace)
        if "enum" in found.head:
            after = (i + 1 for i in range(brace, close) if self._words[i] in ("{", ","))
            found.names += filter(is_name, (self._words[i] for i in after))
        else:
            scope = (*found.scope, *found.names[:1])
            found.members = list(self.block(brace + 1, close, scope, depth + 1))

    def _after(self, at: int) -> int:
        """The index after a token and all that it opens: past the end, if that never closes."""
        if self._words[at] in ("(", "[", "{"):
            return self._closers.get(at, len(self._tokens)) + 1
        return min(at, len(self._tokens)) + 1

    def _after_angles(self, at: int, end: int) -> int:
        """A `<` after a name may be a comparison, so what comes next can end the list too."""
        words, last = self._words, 0
        opened: list[str] = []
        while at < end and words[at] != ";":
            word, after = words[at], self._after(at)
            if word == "<" and is_name(words[at - 1]):
                opened.append(words[at - 1])
            elif word == ">":
                is_parameter, last = opened.pop() == "template", after
                if not opened or (not is_parameter and self._starts_declaration(after)):
                    return after
            elif word == "{" and last and (is_name(words[after]) or words[after] in ("", "}")):
                break  # That was a body.
            at = after
        return last or at

    def _starts_declaration(self, at: int) -> bool:
        """Whether what follows a `>` is more than a qualifier or a template parameter's name."""
        while self._words[at] in ("const", "volatile"):
            at += 1
        word, following = self._words[at : at + 2]
        if word == "[":
            return following == "["
        return is_name(word) and word not in ("and", "or") and following not in ("=", ",", ">")

    def _after_value(self, at: int, end: int, stop: str) -> int:
        """Skip an initialiser, a bit-field's width or a list of bases."""
        words, depth, comma = self._words, 0, 0
        while at < end and words[at] not in (";", stop) and not (comma and words[at] == "="):
            if words[at] == "," and not stop:
                comma = comma or at  # It ends the value, unless a `>` shows that `<` opened a list.
                if not depth:
                    break
            elif words[at] == "<" and is_name(words[at - 1]):
                depth += 1
            elif words[at] == ">" and depth:
                depth -= 1
                comma = comma if depth else 0
            at = self._after(at)
        return comma or at

    def _count(self, at: int, end: int) -> int:
        count = int(at < end and self._words[at:end] != ["void"])
        while at < end:
            count += self._words[at] == ","
            at = self._after(at)
        return count
