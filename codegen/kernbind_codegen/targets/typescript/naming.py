"""TypeScript's names for a spec's. Each stays as it is written, or gains a trailing underscore.

Users' code depends on these sets, so a name may only ever join one if it did not work.
"""

from collections.abc import Collection, Iterable

from ...spec import Span, SpecError, model, types
from ...words import camel_case


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYWORDS = words(
    "arguments await break case catch class const continue debugger default delete do else enum "
    "eval export extends false finally for function if implements import in instanceof interface "
    "let new null package private protected public return static super switch this throw true try "
    "typeof undefined var void while with yield"
)
TYPE_KEYWORDS = words(
    "any as bigint boolean globalThis infer intrinsic keyof never number object readonly string "
    "symbol unique unknown"
)
SUPPORT = {
    "arrays": ("hostArray", "widen"),
    "errors": ("LibraryError",),
    "handles": ("Handle",),
    "library": ("liveHandles",),
    "values": ("Complex", "Scalar"),
}
"""What every package exports, by the module of `support` that has it."""
SUPPORT_TYPES = {
    "arrays": ("ElementArray", "ElementOf", "HostArray", "HostArrayLike"),
    "elements": ("ElementType", "NumberType"),
    "records": ("UnknownMember", "UnknownVariant"),
    "values": ("ElementLike", "ElementValue", "Value"),
}

# `await` takes anything that has a `then` for a promise, even a module.
_IN_MODULE = KEYWORDS.union(
    words("globalThis promises then"), *SUPPORT.values(), *SUPPORT_TYPES.values()
)
_IN_HANDLES = words("as close constructor equals promises then toString valueOf")
_IN_ERRORS = words("cause constructor message name stack toString")


def declared(name: str) -> str:
    """A type's."""
    return _unless(name, _IN_MODULE | TYPE_KEYWORDS)


def exported(name: str) -> str:
    """A constant's or a function's."""
    return _unless(name, _IN_MODULE)


def member(node: model.Member) -> str:
    return _unless(node.public_name, _IN_HANDLES) if node.receiver else exported(node.public_name)


def parameter(slot: model.Slot) -> str:
    return _unless(slot.name, KEYWORDS | {"options"})


def field(slot: model.Slot, owner: model.Node) -> str:
    is_own = isinstance(owner, model.Error) and not is_message(slot)
    return _unless(slot.name, _IN_ERRORS) if is_own else slot.name


def is_message(slot: model.Slot) -> bool:
    """Whether this field of an error is the one that JavaScript's errors have too."""
    return slot.name == "message" and slot.type is types.Builtin.STRING


def case(name: str) -> str:
    return camel_case(name)


def error_class(kind: model.ErrorKind) -> str:
    name = kind.case.name
    return declared(f"{name[0].upper()}{name[1:].removesuffix('Error')}Error")


def fresh(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def refuse_collisions(names: Iterable[tuple[str, Span]]) -> None:
    seen: dict[str, Span] = {}
    for name, span in names:
        if name in seen:
            cause = f"in TypeScript this needs the name `{name}`, as does what is at {seen[name]}"
            raise SpecError(span, cause, "rename one of the two")
        seen[name] = span


def _unless(name: str, reserved: Collection[str]) -> str:
    return f"{name}_" if name in reserved else name
