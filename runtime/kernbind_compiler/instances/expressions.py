"""The types of host code's expressions, as far as a launch's arguments need them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from kernbind_compiler.instances import libraries, types
from kernbind_compiler.instances.index import Entity, Index, after_type
from kernbind_compiler.instances.resolver import LONGEST, Resolver, explicit, unpacked
from kernbind_compiler.instances.scopes import Argument, Scope, Variable
from kernbind_compiler.instances.types import Bound, decayed
from kernbind_compiler.instances.words import (
    UNKNOWN,
    Budget,
    Part,
    after,
    inside,
    items,
    path,
    spelt,
    until,
    word_at,
)
from kernbind_compiler.outline.templates import FunctionParameter, Words, function_parameter
from kernbind_compiler.outline.tokens import is_name

_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast"})
_AS_FIRST_ARGUMENT = frozenset({"raw_pointer_cast", "move", "forward", "min", "max", "abs"})
_NOT_A_VALUE = frozenset({"&", "&&", "const", "decltype"})
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!=", "&&", "||"})
_LITERALS = (
    (re.compile(r"true|false"), "bool"),
    (re.compile(r"(?!0x)\d.*[fF]"), "float"),
    (re.compile(r"(?!0x)\d.*[.eE].*|\d+\."), "double"),
    (re.compile(r"(?i)\d.*(ull|llu)"), "unsigned long long"),
    (re.compile(r"(?i)\d.*ll"), "long long"),
    (re.compile(r"(?i)\d.*(ul|lu)"), "unsigned long"),
    (re.compile(r"(?i)\d.*l"), "long"),
    (re.compile(r"(?i)\d.*u"), "unsigned"),
    (re.compile(r"\d.*"), "int"),
    (re.compile(r"'.*"), "char"),
)
_DEEPEST = 24


class Lambda(NamedTuple):
    parameters: list[FunctionParameter]
    body: Words
    scope: Scope


class Typer(Resolver):
    def __init__(self, index: Index, budget: Budget) -> None:
        super().__init__(index, budget)
        self._nesting = 0
        self.lambdas: dict[Words, Lambda] = {}
        """Those that have an `auto` parameter, by a made-up name for their type."""

    def type_of(self, expression: Words, scope: Scope) -> Words:
        self.budget.spend(4 * len(expression) + 1)
        if not expression or self._nesting > _DEEPEST:
            return (UNKNOWN,)
        self._nesting += 1
        found = self._compound(expression, scope)
        self._nesting -= 1
        return found

    def types_of(self, arguments: Words, scope: Scope) -> list[Words]:
        return [self.type_of(*each) for each in unpacked(items(arguments), scope)]

    def declared_type(self, type: Words, value: Words, scope: Scope) -> Words:
        if "auto" not in type:
            return decayed(self.resolved(type, scope))
        found = self.type_of(value, scope)
        points_to_const = "*" in type and "const" in type[: type.index("*")]
        return types.tidied(("const", *found)) if points_to_const else found

    def deduced(
        self, function: Entity, given: Sequence[Words], passed: Sequence[Words], around: Scope
    ) -> Bound:
        """The template arguments of a call: those that are `given`, and those of what is passed."""
        bound = explicit(function.head, given)
        declared = [decayed(each.type) + ("...",) * each.is_pack for each in function.parameters]
        patterns = [decayed(each) for each in self.patterns(declared, function.head, around)]
        # Pointers decide first, since the type of a number is more often misread here.
        for pattern, type in zip(patterns, passed, strict=False):
            if pattern[-1:] == ("*",):
                types.match(pattern, type, bound)
        types.match_all(patterns, passed, bound)
        return bound

    def _compound(self, words: Words, scope: Scope) -> Words:
        if (mark := until(words, 0, "?")) < len(words):
            colon = until(words, mark, ":")
            both = [
                self.type_of(each, scope) for each in (words[mark + 1 : colon], words[colon + 1 :])
            ]
            return both[0] if both[0] == both[1] else types.promoted(both)
        operands, at = [], 0
        while at < len(words):
            type, at = self._operand(words, at, scope)
            operands.append(type)
            if word_at(words, at) in _COMPARISONS and words[at : at + 2] != (">", ">"):
                return ("bool",)
            at += 1 + (word_at(words, at) == ">")
        return operands[0] if len(operands) == 1 else types.promoted(operands)

    def _operand(self, words: Words, at: int, scope: Scope) -> tuple[Words, int]:
        word = word_at(words, at)
        if word in ("&", "*", "-", "+", "~", "!", "."):  # The last is of `.5f`.
            type, end = self._operand(words, at + 1, scope)
            changed = {"&": (*type, "*"), "*": _element(type), "!": ("bool",)}
            return changed.get(word, ("double",) if (word, type) == (".", ("int",)) else type), end
        if word == "[":
            return self._lambda(words[after(words, at) :], scope), len(words)
        if word == "new":
            end = after_type(words, at + 1)
            return (*self.resolved(words[at + 1 : end], scope), "*"), len(words)
        if word == "(":
            inner, end = inside(words, at), after(words, at)
            following = word_at(words, end)
            starts_operand = following[:1].isalnum() or following[:1] in ("_", "(")
            if starts_operand or inner[-1:] == ("*",):
                return decayed(self.resolved(inner, scope)), self._operand(words, end, scope)[1]
            type = self.type_of(inner, scope)
        elif literal := next((name for form, name in _LITERALS if form.fullmatch(word)), ""):
            if word[-1] in "eE" and word[0].isdigit() and word_at(words, at + 1) in ("+", "-"):
                at += 2
                literal = "float" if word_at(words, at).endswith(("f", "F")) else literal
            return tuple(literal.split()), at + 1
        elif is_name(word) or word == "::":
            parts, end = path(words, at, scope.is_variable)
            call = inside(words, end) if word_at(words, end) in ("(", "{") else None
            type = self._named(parts, call, scope) if parts else (UNKNOWN,)
            end = max(end, at + 1) if call is None else after(words, end)
        else:
            return (UNKNOWN,), len(words)
        return self._followed(type, words, end, scope)

    def _lambda(self, words: Words, scope: Scope) -> Words:
        listed = items(inside(words, 0)) if words[:1] == ("(",) else ()
        if not any("auto" in each for each in listed):
            return (UNKNOWN,)
        parameters = [function_parameter(each, ()) for each in listed if each]
        name = (f"{UNKNOWN}{len(self.lambdas)}",)
        self.lambdas[name] = Lambda(parameters, inside(words, until(words, 0, "{")), scope)
        return name

    def _followed(self, type: Words, words: Words, at: int, scope: Scope) -> tuple[Words, int]:
        """Apply the subscripts and the members that come after an operand."""
        while (word := word_at(words, at)) in ("[", ".", "->"):
            if word == "[":
                type, at = _element(type), after(words, at)
                continue
            parts, at = path(words, at + 1)
            call = inside(words, at) if word_at(words, at) == "(" else None
            at = at if call is None else after(words, at)
            owner = _element(type) if word == "->" else type
            if not parts:
                return (UNKNOWN,), len(words)
            if (known := self.class_of(owner)) and known.scope.holder(parts[-1].name):
                type = self._of(*self.lookup(parts[-1:], known.scope), parts[-1], call, scope)
            else:
                member = Part(parts[-1].name, self.listed(parts[-1].arguments or (), scope))
                type = libraries.member_type(owner, _arguments(owner), member)
        return type, at

    def _named(self, parts: list[Part], call: Words | None, scope: Scope) -> Words:
        name, given = parts[-1]
        meaning = scope.get(name) if len(parts) == 1 else None
        if isinstance(meaning, Variable):
            return meaning.types[0] if call is None and len(meaning.types) == 1 else (UNKNOWN,)
        if name in _CASTS and given:
            return decayed(self.resolved(given[0], scope))
        if name == "this" and scope.owner:
            return (*scope.owner, "*")
        if name == "sizeof":
            return ("size_t",)
        entities, around = self.lookup(parts, scope)
        if entities and entities[0].kind in ("variable", "function"):
            return self._of(entities, around, parts[-1], call, scope)
        if call is None:
            if isinstance(meaning, Argument) and len(meaning.each) == 1:
                return self.type_of(meaning.each[0], Scope(()))
            is_enumerator = len(parts) > 1 and self.class_of(
                self.resolved(spelt(parts[:-1]), scope)
            )
            return self.resolved(spelt(parts[:-1]), scope) if is_enumerator else (UNKNOWN,)
        if name in _AS_FIRST_ARGUMENT and not entities:
            return self.type_of((*items(call), ())[0], scope)
        made = self.resolved(spelt(parts), scope)
        is_type = entities or meaning or types.size_of(made) or (given and name[0].isupper())
        is_functor = given and parts[0].name in ("thrust", "std", "cuda") and not call
        if name.startswith("make_") and name[-1].isdigit():
            return (name.removeprefix("make_"),)
        if name.startswith("__float2"):
            return {"half": ("__half",), "bflo": ("__nv_bfloat16",)}.get(name[8:12], (UNKNOWN,))
        return made if is_type or is_functor or libraries.tagged(made) else (UNKNOWN,)

    def _of(
        self, entities: list[Entity], around: Scope, part: Part, call: Words | None, scope: Scope
    ) -> Words:
        """The type of a variable, or of what a call returns."""
        if not entities or (entities[0].kind == "function") == (call is None):
            return (UNKNOWN,)
        entity = entities[0]
        if entity.kind != "function":
            return self.declared_type(entity.type, entity.words, around)
        is_inferred = "auto" in entity.type and bool({"constexpr", "__device__"} & {*entity.type})
        # `decltype` would keep a reference, which an argument loses.
        is_inferred = is_inferred and all(_NOT_A_VALUE.isdisjoint(e.type) for e in entities)
        if entity.head or is_inferred:
            given = self.listed(part.arguments or (), scope)
            passed = self.types_of(call or (), scope)
            if is_inferred and not around.owner:
                name = Part(part.name, None if part.arguments is None else given)
                return _result_of(spelt([*map(Part, entity.namespace), name]), passed)
            around = self.completed(
                entity.head, self.deduced(entity, given, passed, around), around
            )
        return self.declared_type(entity.type, (), around)


def _result_of(function: Words, passed: Sequence[Words]) -> Words:
    """A type that is left to the compiler, as CuTe's layouts must be."""
    listed = [word for each in passed for word in (",", *_value_of(each))][1:]
    words = ("decltype", "(", *function, "(", *listed, ")", ")")
    return (UNKNOWN,) if UNKNOWN in words or len(words) > LONGEST else words


def _value_of(type: Words) -> Words:
    """An expression of this type, which need have no constructor."""
    is_inferred = type[:1] + type[-1:] == ("decltype", ")")
    return type[2:-1] if is_inferred else ("*", "(", *type, "*", ")", "0")


def _arguments(type: Words) -> Sequence[Words]:
    parts, _ = path(type, 0)
    return (parts and type[-1] == ">" and parts[-1].arguments) or ()


def _element(type: Words) -> Words:
    """Of a pointer or a container."""
    return decayed(type[:-1] if type[-1:] == ("*",) else (*_arguments(type), (UNKNOWN,))[0])
