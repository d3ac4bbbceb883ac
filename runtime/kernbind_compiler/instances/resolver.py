"""Rewrites a type or a constant of host code so that it means the same at file scope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeGuard

from kernbind_compiler.instances import libraries, types
from kernbind_compiler.instances.arithmetic import folded, value_of
from kernbind_compiler.instances.index import Entity, Index
from kernbind_compiler.instances.scopes import Argument, Meaning, Scope, Variable
from kernbind_compiler.instances.types import HOLE, Bound
from kernbind_compiler.instances.words import (
    UNKNOWN,
    Budget,
    Part,
    after,
    inside,
    path,
    spelt,
    word_at,
)
from kernbind_compiler.outline.templates import TemplateParameter, Words
from kernbind_compiler.outline.tokens import is_name

LONGEST, _DEEPEST = 256, 24
_READS_OF_A_TAG = ((".", "value"), ("(", ")"))
_AXES = [(".", axis) for axis in "xyz"]


class Class(NamedTuple):
    """A class, or an instance of a class template."""

    entity: Entity
    arguments: tuple[Words, ...]
    scope: Scope
    is_certain: bool
    """Not if there are specialisations, of which the compiler might choose one after all."""


class Resolver:
    def __init__(self, index: Index, budget: Budget) -> None:
        self.index, self.budget = index, budget
        self._depth = 0
        self._classes: dict[Words, Class | None] = {}
        self._meanings: dict[object, Words | None] = {}
        self._patterns: dict[object, list[Words]] = {}

    def type_of(self, expression: Words, scope: Scope) -> Words:
        """For `decltype`."""
        raise NotImplementedError

    def resolved(self, words: Words, scope: Scope) -> Words:
        self.budget.spend(4 * len(words) + 1)
        meaning = scope.get(words[0]) if len(words) == 1 else None
        if isinstance(meaning, Argument) and len(meaning.each) == 1:
            return meaning.each[0]
        if self._depth > _DEEPEST or len(words) > LONGEST:
            return (UNKNOWN,)
        self._depth += 1
        result = types.joined(self._pieces(words, scope))
        self._depth -= 1
        return types.tidied(folded(result)) if len(result) <= LONGEST else (UNKNOWN,)

    def listed(self, items: Sequence[Words], scope: Scope) -> tuple[Words, ...]:
        return tuple(self.resolved(*each) for each in unpacked(items, scope))

    def constant(self, type: Words, value: Words, scope: Scope) -> Words:
        """The value of a variable, if a template could take it."""
        self.budget.spend(len(value))
        if not value or {"const", "constexpr"}.isdisjoint(type) or {"float", "double"} & {*type}:
            return (UNKNOWN,)
        found = _converted(self.resolved(value, scope), type)
        return found if len(found) == 1 or path(found, 0)[1] == len(found) else ("(", *found, ")")

    def patterns(
        self, items: Sequence[Words], head: Sequence[TemplateParameter], scope: Scope
    ) -> list[Words]:
        """With a hole for each parameter. `scope` is that of a namespace or a class."""
        if (key := (*items, *head, scope.namespace, scope.owner)) not in self._patterns:
            holes = scope.inner({each.name: Argument(((HOLE + each.name,),)) for each in head})
            self._patterns[key] = [self.resolved(each, holes) for each in items]
        return self._patterns[key]

    def completed(self, head: Sequence[TemplateParameter], bound: Bound, outer: Scope) -> Scope:
        """A scope in which each parameter has its argument, or else its default."""
        scope = outer.inner()
        for at, each in enumerate(head):
            found = bound.get(name_of(head, at))
            if found is None:
                default = self.resolved(each.default or (UNKNOWN,), scope)
                found = () if each.is_pack else (default,)
            if each.kind == "value":
                found = tuple(_converted(value, each.type) for value in found)
            scope.names[name_of(head, at)] = Argument(found, each.is_pack)
        return scope

    def class_of(self, type: Words) -> Class | None:
        """`type` is resolved. None if the source does not define it."""
        if type not in self._classes:
            self._classes[type] = None  # It may derive from itself.
            self._classes[type] = self._instantiated(type)
        return self._classes[type]

    def lookup(self, parts: Sequence[Part], scope: Scope) -> tuple[list[Entity], Scope]:
        """The declarations that a name refers to, and the scope around them."""
        if len(parts) == 1 and (holder := scope.holder(parts[0].name)):
            found = holder.names[parts[0].name]
            return found if isinstance(found, list) else [], holder
        if len(parts) > 1 and (owner := self.class_of(self._name(parts[:-1], scope))):
            return self.lookup(parts[-1:], owner.scope)
        entities = self.index.find([part.name for part in parts], scope.namespace)
        return entities, Scope(entities[0].namespace if entities else ())

    def _pieces(self, words: Words, scope: Scope) -> Iterator[Words]:
        at = 0
        while at < len(words):
            word, is_call = words[at], word_at(words, at + 1) == "("
            if word == "decltype" and is_call:
                type, at = self.type_of(inside(words, at + 1), scope), after(words, at + 1)
                parts, at = path(words, at) if word_at(words, at) == "::" else ([], at)
                yield self._name([Part(word), *parts], scope.inner({word: Argument((type,))}))
            elif words[at : at + 3] == ("sizeof", "...", "("):
                pack, at = scope.get(word_at(words, at + 3)), after(words, at + 2)
                held = pack.types if isinstance(pack, Variable) else None
                held = pack.each if isinstance(pack, Argument) else held
                yield (UNKNOWN if held is None else str(len(held)),)
            elif word == "sizeof" and is_call:
                measured = self.resolved(inside(words, at + 1), scope)
                size = types.size_of(measured)
                yield (str(size),) if size else (word, "(", *measured, ")")
                at = after(words, at + 1)
            elif words[at + 1 : at + 3] in _AXES and _is_dim3(held_by := scope.get(word)):
                yield libraries.extent(held_by.value, words[at + 2])
                at += 3
            elif types.SPECIFIER.fullmatch(word):
                at = after(words, at + 1) if is_call else at + 1
            elif word == "const" or not (is_name(word) or word == "::"):
                yield (word,)
                at += 1
            else:
                parts, end = path(words, at, scope.is_variable)
                is_member = word_at(words, at - 1) in (".", "->")
                yield self._name(parts, scope) if parts and not is_member else (word,)
                at = max(end, at + 1)
                if scope.is_variable(word) and words[at : at + 2] in _READS_OF_A_TAG:
                    at += 2

    def _name(self, written: Sequence[Part], scope: Scope) -> Words:
        *qualifier, (name, given) = written
        last = Part(name, None if given is None else self.listed(given, scope))
        meaning = None if qualifier else scope.get(name)
        if isinstance(meaning, Variable):
            return (meaning.types and libraries.tagged(meaning.types[0])) or meaning.value
        if isinstance(meaning, Argument):
            if len(meaning.each) != 1:
                return (UNKNOWN,)
            return meaning.each[0] + spelt([last])[1:]
        prefix = self._name(qualifier, scope) if qualifier else ()
        if qualifier and (owner := self.class_of(prefix)):
            holder = owner.scope.holder(name) if owner.is_certain else None
            members = holder and holder.names[name]
            found = holder and isinstance(members, list) and self._meant(members, last, holder)
            return found if found and UNKNOWN not in found else (*prefix, "::", *spelt([last]))
        if name == "value" and (value := libraries.tagged(prefix)):
            return value
        entities, around = self.lookup([*qualifier, last], scope)
        if entities:
            outer = around.owner or spelt([Part(each) for each in around.namespace])
            own = (*outer, "::", *spelt([last])) if outer else spelt([last])
            return self._meant(entities, last, around) or own
        whole = (*prefix, "::", *spelt([last])) if prefix else spelt([last])
        parts, end = path(whole, 0)
        return (end == len(whole) and libraries.trait(parts)) or whole

    def _meant(self, entities: list[Entity], part: Part, around: Scope) -> Words | None:
        """What an alias or a constant stands for. None for what keeps its name."""
        if (key := (entities[0], part, around.owner)) not in self._meanings:
            self._meanings[key] = None  # `using half = ns::half` may lead back to itself.
            self._meanings[key] = self._worked_out(entities, part, around)
        return self._meanings[key]

    def _worked_out(self, entities: list[Entity], part: Part, around: Scope) -> Words | None:
        entity = entities[0]
        if any(each.kind == "class" for each in entities) or "[" in entity.type:
            return None
        if entity.head and (part.arguments is None or len(entities) > 1):
            return None
        scope = self.completed(entity.head, explicit(entity.head, part.arguments or ()), around)
        if entity.kind == "alias":
            return self.resolved(entity.words, scope)
        if entity.kind == "variable":
            value = self.constant(entity.type, entity.words, scope)
            return value if value_of(value) is not None or around.owner else None
        return None

    def _instantiated(self, type: Words) -> Class | None:
        parts, end = path(type, 0)
        if not parts or end < len(type):
            return None
        entities, around = self.lookup([*parts[:-1], Part(parts[-1].name)], Scope(()))
        classes = [each for each in entities if each.kind == "class"]
        general = [each for each in classes if each.pattern is None]
        if not general or (general[0].head and parts[-1].arguments is None):
            return None
        head = general[0].head
        scope = self.completed(head, explicit(head, parts[-1].arguments or ()), around)
        arguments = arguments_of(scope)
        entity = max(general, key=lambda each: bool(each.words))
        bound, is_certain = explicit(entity.head, arguments), len(general) == len(classes)
        # The fewer parameters a specialisation has, the more special it is taken to be.
        for each in sorted(classes, key=lambda each: len(each.head)):
            own: Bound = {}
            wanted = self.patterns(each.pattern or (), each.head, around)
            if each.pattern is not None and types.match_all(wanted, arguments, own):
                entity, bound, is_certain = each, own, True
                break
        scope = self.completed(entity.head, bound, around)
        for base in (self.class_of(self.resolved(each, scope)) for each in entity.bases[:1]):
            scope.parent = base.scope if base else around
        members: dict[str, Meaning] = {entity.name: Argument((type,))} if not entity.head else {}
        for each in [*entity.members, *self.index.outside.get(entity.name, ())]:
            if each.name != entity.name and isinstance(
                same := members.setdefault(each.name, []), list
            ):
                same.append(each)
        return Class(entity, arguments, Scope(entity.namespace, members, scope, type), is_certain)


def name_of(head: Sequence[TemplateParameter], at: int) -> str:
    return head[at].name or str(at)


def explicit(head: Sequence[TemplateParameter], given: Sequence[Words]) -> Bound:
    bound: Bound = {}
    for at, each in enumerate(head[: len(given)]):
        if each.is_pack:
            return bound | {name_of(head, at): tuple(given[at:])}
        bound[name_of(head, at)] = (given[at],)
    return bound


def arguments_of(scope: Scope) -> tuple[Words, ...]:
    """Those that `completed` put in it, in order."""
    found = (each for each in scope.names.values() if isinstance(each, Argument))
    return tuple(words for argument in found for words in argument.each)


def unpacked(items: Sequence[Words], scope: Scope) -> Iterator[tuple[Words, Scope]]:
    """Each item, with `args...` repeated in a scope for each member of its packs."""
    for item in items:
        meanings = {word: scope.get(word) for word in item} if item[-1:] == ("...",) else {}
        packs = {
            word: meaning
            for word, meaning in meanings.items()
            if isinstance(meaning, Argument | Variable) and meaning.is_pack
        }
        if not packs:
            yield item, scope
        for at in range(min((len(each[0]) for each in packs.values()), default=0)):
            one: dict[str, Meaning] = {
                word: Argument(each.each[at : at + 1])
                if isinstance(each, Argument)
                else Variable(each.types[at : at + 1], each.value)
                for word, each in packs.items()
            }
            yield item[:-1], scope.inner(one)


def _is_dim3(meaning: Meaning | None) -> TypeGuard[Variable]:
    return isinstance(meaning, Variable) and meaning.types == (("dim3",),)


def _converted(value: Words, type: Words) -> Words:
    number = value_of(value)
    if number is None or "auto" in type:
        return value
    return (str(bool(number)).lower(),) if "bool" in type else folded((*value, "+", "0"))
