"""Walks host code, and each instance of its templates, for the template kernels that it names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from kernbind_compiler.graphs import closure
from kernbind_compiler.instances import libraries, types
from kernbind_compiler.instances.arithmetic import value_of
from kernbind_compiler.instances.expressions import Typer
from kernbind_compiler.instances.index import Entity, Index, declared
from kernbind_compiler.instances.preprocess import preprocessed
from kernbind_compiler.instances.resolver import Class, arguments_of, name_of, unpacked
from kernbind_compiler.instances.scopes import Argument, Scope, Variable
from kernbind_compiler.instances.types import Bound
from kernbind_compiler.instances.words import (
    CLOSERS,
    OPENERS,
    UNKNOWN,
    Budget,
    Exhausted,
    Part,
    after,
    inside,
    items,
    path,
    spelt,
    text,
    until,
    word_at,
)
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.outline.templates import FunctionParameter, Words, function_parameter
from kernbind_compiler.outline.tokens import is_name

MOST_OF_A_TEMPLATE, MOST_INSTANCES = 100, 500
_MOST_STEPS, _STEPS_OF_A_USE = 1_000_000, 100
_DEEPEST = 128


class Found(NamedTuple):
    names: tuple[str, ...]
    """Each as an entry would name it, in the order in which they were met."""
    is_complete: bool
    """Not if the search stopped at a limit."""


def find_instances(outlines: Outlines, ahead: str) -> Found:
    """`ahead` holds the directives that the options stand for."""
    budget, names = Budget(_MOST_STEPS), dict[str, None]()
    try:
        words = preprocessed(outlines, ahead, budget)
        # Skipping brackets is not counted in steps, and costs more the deeper they nest.
        depths = accumulate((word in OPENERS) - (word in CLOSERS) for word in words)
        if max(depths, default=0) > _DEEPEST:
            raise Exhausted
        search = _Search(Typer(Index(words), budget), names)
        search.run()
    except (Exhausted, RecursionError):
        return Found(tuple(names), False)
    return Found(tuple(names), search.is_complete)


class _Search:
    def __init__(self, typer: Typer, names: dict[str, None]) -> None:
        self._typer, self._names = typer, names
        self._launchers, self._leads = _launchers_and_leads(typer.index.entities)
        self._pending = list[tuple[Entity, Scope]]()
        self._seen: set[object] = set()
        self._counts = Counter[str]()
        self.is_complete = True

    def run(self) -> None:
        for each in self._typer.index.entities:
            scope = Scope(each.namespace)
            name = Part(each.name, each.pattern)
            if not each.is_for_host or each.head or each.owner_head or each.kind == "alias":
                continue
            if each.kind == "class":
                self._use_class(spelt([name]), scope)
            elif each.is_instantiation and each.kind == "function":
                passed = [self._typer.declared_type(p.type, (), scope) for p in each.parameters]
                self._use([each.owner, name] if each.owner else [name], passed, scope)
            elif each.owner and each.owner.arguments is not None:
                self._use_class(spelt([each.owner]), scope)
            elif not each.owner:
                self._pending.append((each, scope))
            self._drain()

    def _drain(self) -> None:
        """Depth first, so that a search which is cut short has reached some launches."""
        stack: list[tuple[Entity, Scope]] = []
        while stack or self._pending:
            stack += reversed(self._pending)
            self._pending.clear()
            self._enter(*stack.pop())

    def _enter(self, function: Entity, around: Scope) -> None:
        if not self._leads.isdisjoint(function.words) or around.names or around.owner:
            scope = around.inner()
            self._declare_parameters(function.parameters, scope)
            result = self._typer.declared_type(function.type, (), around)
            scope.names["return"] = Variable((result,), (UNKNOWN,))
            self._walk(function.words, scope)

    def _declare_parameters(self, parameters: Sequence[FunctionParameter], scope: Scope) -> None:
        for each in parameters:
            listed = unpacked([each.type + ("...",) * each.is_pack], scope)
            found = tuple(self._typer.declared_type(type, (), inner) for type, inner in listed)
            scope.names[each.name] = Variable(found, (UNKNOWN,), each.is_pack)

    def _walk(self, words: Words, outer: Scope) -> None:
        self._typer.budget.spend(2 * len(words))
        scopes, at, may_fold = [outer.inner()], 0, "..." in words
        while at < len(words):
            word, before, scope = words[at], word_at(words, at - 1), scopes[-1]
            if word == "{":
                scopes.append(scope.inner())
                if before == ")":
                    self._declare_parameters(_of_lambda(words, at - 1), scopes[-1])
            elif word == "}" and len(scopes) > 1:
                scopes.pop()
            elif word == "if" and word_at(words, at + 1) == "constexpr":
                at = self._choose(words, at, scope)
                continue
            elif may_fold and word == "(" and (repeated := _of_fold(inside(words, at))):
                for each in unpacked([(*repeated, "...")], scope):
                    self._walk(*each)
            elif libraries.DISPATCH.fullmatch(word) and word_at(words, at + 1) == "(":
                arguments = inside(words, at + 1)
                for name, type in list(libraries.dispatched(word, arguments)) or [("", ())]:
                    self._walk(arguments, scope.inner({name: Argument((type,))}))
                at = after(words, at + 1)
                continue
            elif is_name(word) and (before != "::" or not _ends_name(word_at(words, at - 2))):
                if before in ("", ";", "{", "}", ":") or words[max(at - 2, 0) : at] == ("for", "("):
                    self._declare(words, at, scope)
                if before != "template" or word_at(words, at - 2) != "::":
                    self._mention(words, at, scope)
            at += 1

    def _choose(self, words: Words, at: int, scope: Scope) -> int:
        """Walk what an `if constexpr` keeps, and give the index after it."""
        start = after(words, at + 2)
        value = value_of(self._typer.resolved(inside(words, at + 2), scope))
        middle, end = _after_statement(words, start), _after_statement(words, at)
        if value is None or value:
            self._walk(words[start:middle], scope)
        if not value:
            self._walk(words[middle + 1 : end], scope)
        return end

    def _declare(self, words: Words, at: int, scope: Scope) -> None:
        if scope.is_variable(words[at]):  # `a * b;`
            return
        for name, type, value, is_alias in declared(words, at):
            typer = self._typer
            if is_alias:
                scope.names[name] = Argument((typer.resolved(value, scope),))
            else:
                found = typer.declared_type(type, value, scope), typer.constant(type, value, scope)
                scope.names[name] = Variable(found[:1], found[1])

    def _mention(self, words: Words, at: int, scope: Scope) -> None:
        meaning = scope.get(words[at])
        is_alone = word_at(words, at - 1) not in (".", "->") and word_at(words, at + 1) != "::"
        if isinstance(meaning, Variable) and is_alone:
            if word_at(words, at + 1) == "(" and meaning.types:
                self._call(meaning.types[0], inside(words, at + 1), scope)
            return
        parts, end = path(words, at)
        is_qualifier = isinstance(meaning, Argument) and word_at(words, at + 1) in ("::", "<", "(")
        if not is_qualifier and self._leads.isdisjoint(part.name for part in parts):
            return
        if word_at(words, end) == "<<<":
            while (end := until(words, end + 1, (">", ";", "<<<"))) < len(words) and words[
                end
            ] == ">":
                if words[end : end + 4] == (">", ">", ">", "("):
                    end += 3
                    break
        is_call = word_at(words, end) == "(" and parts[-1].name in self._leads
        passed = self._typer.types_of(inside(words, end), scope) if is_call else None
        if word_at(words, end) == ";":
            passed = self._expected(words, at, scope)
        dot = at - 1 - (word_at(words, at - 1) == "template")
        if word_at(words, dot) in (".", "->"):
            receiver = self._typer.type_of(words[max(dot - 1, 0) : dot], scope)
            owner = receiver[:-1] if receiver[-1:] == ("*",) else receiver
            if word_at(words, dot - 1) != "this":
                if UNKNOWN in owner:
                    return
                scope, parts = scope.inner({"this": Argument((owner,))}), [Part("this"), *parts]
        self._use(parts, passed, scope)

    def _expected(self, words: Words, at: int, scope: Scope) -> list[Words] | None:
        """The parameters of the function pointer that this name is returned as, or assigned to."""
        at -= 1 + (word_at(words, at - 1) == "&")
        target = scope.get(word_at(words, at - (word_at(words, at) == "=")))
        type = target.types[0] if isinstance(target, Variable) and target.types else ()
        if type[1:5] != ("(", "*", ")", "("):
            return None
        listed = filter(None, items(inside(type, 4)))
        return [types.decayed(function_parameter(each, ()).type) for each in listed]

    def _call(self, callee: Words, arguments: Words, scope: Scope) -> None:
        """Walk a lambda again, now that the types of its `auto` parameters are known."""
        if found := self._typer.lambdas.get(callee):
            passed, inner = self._typer.types_of(arguments, scope), found.scope.inner()
            self._declare_parameters(found.parameters, inner)
            for each, type in zip(found.parameters, passed, strict=False):
                if "auto" in each.type:
                    inner.names[each.name] = Variable((type,), (UNKNOWN,))
            if (key := (callee, *passed)) not in self._seen:
                self._seen.add(key)
                self._walk(found.body, inner)

    def _use(self, parts: Sequence[Part], passed: Sequence[Words] | None, scope: Scope) -> None:
        """`passed` are the types of a call's arguments."""
        typer = self._typer
        typer.budget.spend(_STEPS_OF_A_USE)
        entities, around = typer.lookup(parts, scope)
        functions = [e for e in entities if e.kind == "function" and not e.is_instantiation]
        if len(parts) > 1 or not functions:
            self._use_class(spelt(parts[:-1] if functions else parts), scope)
        written = parts[-1].arguments
        given = typer.listed(written or (), scope) if functions else ()
        if written is None and (passed is None or self._is_plain(functions, passed, around)):
            return
        takers = (each for each in functions if each.head and _takes(each, given, passed))
        outers = {each: self._around(each, around) for each in takers}
        bounds = {e: typer.deduced(e, given, passed or (), outer) for e, outer in outers.items()}
        for each, bound in bounds.items():
            if any(types.adds_const(bound, other) for other in bounds.values()):
                continue  # `f(const T*)` is a better match than `f(T*)`.
            outer = outers[each]
            if passed is None:  # Nothing was passed to a pack, which is not to say an empty list.
                bound = {name: found for name, found in bound.items() if found}
            inner = typer.completed(each.head, bound, outer)
            if each.is_kernel:
                self._add(each, bound, inner, functions)
            elif (
                each.is_for_host
                and self._may_launch((each.name,), around.owner, *arguments_of(inner))
                and not self._is_specialised(functions, inner)
            ):
                self._queue(each, inner, (around.owner, arguments_of(inner)))

    def _may_launch(self, *involved: Words) -> bool:
        """What only calls its arguments is followed if one of them may launch, and not else."""
        words = {word for each in involved for word in each}
        return bool(words & self._launchers) or any((w,) in self._typer.lambdas for w in words)

    def _is_plain(self, functions: list[Entity], passed: Sequence[Words], around: Scope) -> bool:
        """Whether an overload that is no template takes just these pointers."""
        for each in functions:
            if not each.head and each.pattern is None and len(each.parameters) == len(passed):
                own = [self._typer.declared_type(p.type, (), around) for p in each.parameters]
                pairs = zip(own, passed, strict=True)
                if all(a in (b, ("const", *b)) for a, b in pairs if b[-1:] == ("*",)):
                    return True
        return False

    def _is_specialised(self, functions: list[Entity], inner: Scope) -> bool:
        wanted = list(map(types.key_of, arguments_of(inner)))
        listed = (self._typer.listed(each.pattern, inner) for each in functions if each.pattern)
        return any(list(map(types.key_of, each)) == wanted for each in listed)

    def _add(self, kernel: Entity, bound: Bound, scope: Scope, overloads: list[Entity]) -> None:
        head, whole = kernel.head, scope.inner(dict(scope.names))
        # Trailing defaults are left to the compiler.
        count = len(head)
        while count and name_of(head, count - 1) not in bound and head[count - 1].default:
            count -= 1
            del scope.names[name_of(head, count)]
        words = spelt([*map(Part, kernel.namespace), Part(kernel.name, arguments_of(scope))])
        if any(word.startswith(UNKNOWN) for word in words):
            return
        name = text(words)
        if any(_is_rival(each, kernel, arguments_of(scope)) for each in overloads):
            taken = [each.type + ("...",) * each.is_pack for each in kernel.parameters]
            name += (
                f"({', '.join(text(types.decayed(t)) for t in self._typer.listed(taken, whole))})"
            )
        if name in self._names:
            return
        if len(self._names) == MOST_INSTANCES:
            raise Exhausted
        self._counts[kernel.name] += 1
        if self._counts[kernel.name] <= MOST_OF_A_TEMPLATE:
            self._names[name] = None
        else:
            self.is_complete = False

    def _use_class(self, written: Words, scope: Scope) -> None:
        """Any use of a class is taken for a use of all its methods."""
        found = self._typer.class_of(self._typer.resolved(written, scope))
        if not found or found.scope in self._seen or not self._may_launch(found.scope.owner):
            return
        self._seen.add(found.scope)
        for base in found.entity.bases:
            self._use_class(base, found.scope)
        for each in [*found.entity.members, *self._typer.index.outside.get(found.entity.name, ())]:
            if each.head or not each.is_for_host or each.is_instantiation:
                continue
            if each.kind == "function" and self._belongs(each, found) is not None:
                self._queue(each, self._around(each, found.scope), found.scope)
            elif each.kind == "variable":
                self._use_class(types.decayed(each.type), found.scope)

    def _belongs(self, method: Entity, owner: Class) -> Bound | None:
        """A method that is defined outside its class has its own names for the parameters."""
        bound: Bound = {}
        written = (method.owner and method.owner.arguments) or ()
        wanted = self._typer.patterns(written, method.owner_head, owner.scope)
        return bound if types.match_all(wanted, owner.arguments, bound) else None

    def _around(self, function: Entity, scope: Scope) -> Scope:
        owner = self._typer.class_of(scope.owner) if function.owner_head else None
        if owner is None:
            return scope
        bound = self._belongs(function, owner) or {}
        return self._typer.completed(function.owner_head, bound, scope)

    def _queue(self, function: Entity, scope: Scope, key: object) -> None:
        if function.words and (function, key) not in self._seen:
            self._seen.add((function, key))
            self._pending.append((function, scope))


def _launchers_and_leads(entities: Sequence[Entity]) -> tuple[set[str], set[str]]:
    """The template kernels, with the templates, classes and aliases that may lead to one.

    The leads also have those that may be handed a lambda or a class that launches.
    """
    users = defaultdict[str, set[str]](set)
    for each, owner in _with_owners(entities):
        if each.is_for_host and each.kind != "class":
            is_open = each.head or each.kind == "alias"
            names = {owner, each.name if is_open else ""} - {""}
            for word in {*each.words, *each.type} if names else ():
                users[word] |= names
        for word in (word for base in each.bases for word in base):
            users[word].add(each.name)
    kernels = [each.name for each in entities if each.is_kernel and each.head]
    takers = (
        name
        for each, owner in _with_owners(entities)
        if each.is_for_host and (each.head or owner) and _calls_parameter(each)
        for name in filter(None, (each.name, owner))
    )
    return closure(kernels, users), closure([*kernels, *takers], users)


def _with_owners(entities: Sequence[Entity], owner: str = "") -> Iterator[tuple[Entity, str]]:
    for each in entities:
        yield each, each.owner.name if each.owner else owner
        yield from _with_owners(each.members, each.name)


def _calls_parameter(entity: Entity) -> bool:
    """Whether a function calls one of its arguments, or names a member of one."""
    called = {(each.name, "(") for each in entity.parameters}
    opened = {(e.name, sign) for e in entity.head if e.kind != "value" for sign in ("::", "<")}
    return not (called | opened).isdisjoint(pairwise(entity.words))


def _takes(function: Entity, given: Sequence[Words], passed: Sequence[Words] | None) -> bool:
    if any(each.is_pack for each in function.head):
        return True
    kinds = zip(function.head, given, strict=False)
    if any(each.kind == "type" and value_of(words) is not None for each, words in kinds):
        return False
    return len(given) <= len(function.head) and len(passed or ()) <= len(function.parameters)


def _is_rival(other: Entity, kernel: Entity, given: Sequence[Words]) -> bool:
    """Whether these template arguments name it too, and only its parameters tell it apart."""
    differs = [each.type for each in other.parameters] != [each.type for each in kernel.parameters]
    is_complete = all(each.default or each.is_pack for each in other.head[len(given) :])
    # A prototype may spell the same types in another way.
    is_other = differs and (other.words or len(other.parameters) != len(kernel.parameters))
    return bool(other.head and is_other) and is_complete and _takes(other, given, None)


def _ends_name(word: str) -> bool:
    return word == ">" or (is_name(word) and word not in ("return", "else"))


def _of_lambda(words: Words, closer: int) -> list[FunctionParameter]:
    """The parameters that end here, if they are a lambda's."""
    at = closer
    while at > 0 and words[at] not in ("(", ";", "{"):
        at -= 1
    listed = items(words[at + 1 : closer]) if words[max(at - 1, 0) : at + 1] == ("]", "(") else ()
    return [function_parameter(each, ()) for each in listed if each]


def _of_fold(words: Words) -> Words:
    """`f<N>()` in `(f<N>() || ...)`."""
    if word_at(words, len(words) - 2) in (",", "||", "&&") and words[-1] == "...":
        return words[:-2]
    return words[2:] if words[:1] == ("...",) else ()


def _after_statement(words: Words, at: int) -> int:
    word = word_at(words, at)
    if word == "{":
        return after(words, at)
    if word not in ("if", "for", "while", "switch"):
        return until(words, at, ";") + 1
    end = _after_statement(words, after(words, at + 1 + (word_at(words, at + 1) == "constexpr")))
    return (
        _after_statement(words, end + 1) if (word, word_at(words, end)) == ("if", "else") else end
    )
