"""The rules that need the whole spec to be resolved first."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from .faults import Span, SpecError, refuse_duplicates
from .model import (
    ConstantValue,
    Interface,
    Node,
    Record,
    Spec,
    Union,
    Value,
    slots_of,
    types_in,
)
from .promises import check_promises
from .types import Declared, walk


def validate(spec: Spec) -> None:
    for union in spec.all(Union):
        _check_variants(union, spec)
    _check_sizes(spec)
    _check_when(spec)
    check_promises(spec)
    for declaration in spec.declarations:
        _check_only(declaration, declaration.only, spec)
    for interface in spec.all(Interface):
        for member in interface.members:
            if member.only and interface.only and member.only.isdisjoint(interface.only):
                cause = f"`{member.name}` is for no target that `{interface.name}` is for"
                raise SpecError(member.span, cause, "widen one `@only`, or move the member")
            _check_only(member, interface.targets_of(member), spec)


def _check_variants(union: Union, spec: Spec) -> None:
    tags = []
    for variant in map(spec.lookup, union.variants):
        if not isinstance(variant, Record) or variant.tag is None:
            cause = f"`{variant.name}` cannot be a variant of `{union.name}`"
            remedy = f'make it a struct with `kind: "{variant.name.lower()}";`'
            raise SpecError(union.span, cause, remedy)
        tags.append((variant.tag, variant.span))
    refuse_duplicates(tags, f"in `{union.name}`, the kind")


def _check_sizes(spec: Spec) -> None:
    """Refuse a struct that always contains itself, for no value of it could be built."""
    contains = {
        each.name: [slot.type.name for slot in slots_of(each) if isinstance(slot.type, Declared)]
        for each in spec.all(Record)
    }
    try:
        TopologicalSorter(contains).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"`{cycle[0]}` contains itself: {' -> '.join(cycle)}"
        remedy = "make one of those fields optional, or a list"
        raise SpecError(spec.lookup(Declared(cycle[0])).span, cause, remedy) from None


def _check_when(spec: Spec) -> None:
    for declaration in spec.declarations:
        for field in slots_of(declaration):
            if field.decorator("when") and not declaration.decorator("kinds"):
                remedy = f"put `@kinds(field)` on `{declaration.name}`"
                raise SpecError(field.span, "`@when` needs an error with kinds", remedy)


def _check_only(node: Node, targets: frozenset[str], spec: Spec) -> None:
    """Refuse a use of something in a target that lacks it."""
    for declared, span in _uses(node):
        used = spec.lookup(declared)
        if used.only and not (targets and targets <= used.only):
            names = ", ".join(f'"{target}"' for target in sorted(used.only))
            cause = f"`{used.name}` is only for {names}"
            raise SpecError(span, cause, f"put `@only({names})` on `{node.name}` too")


def _uses(node: Node) -> Iterator[tuple[Declared, Span]]:
    for type, span in types_in(node):
        yield from ((part, span) for part in walk(type) if isinstance(part, Declared))
    for slot in slots_of(node):
        yield from ((Declared(name), slot.span) for name in _constants_in(slot.default))


def _constants_in(value: Value | None) -> Iterator[str]:
    if isinstance(value, ConstantValue):
        yield value.name
    elif isinstance(value, tuple):
        for item in value:
            yield from _constants_in(item)
