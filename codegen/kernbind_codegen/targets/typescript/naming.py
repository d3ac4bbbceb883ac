"""TypeScript's names for a spec's. Each stays as it is written, or gains a trailing underscore.

Users' code depends on these sets, so a name may only ever join one if it did not work.
"""

from collections.abc import Iterable

from ... import names
from ...names import avoiding, words
from ...spec import Span, model, types
from ...words import camel_case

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
# Every object inherits these, so none could leave out a field or an option of that name.
_IN_OBJECTS = words(
    "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf"
)
_IN_HANDLES = _IN_OBJECTS | words("as close equals promises then")
_IN_ERRORS = _IN_OBJECTS | words("cause message name stack")
# Node's own modules win over a package, and a package cannot depend on its namesake.
_PACKAGES = words(
    "assert async_hooks buffer child_process cluster console constants crypto dgram "
    "diagnostics_channel dns domain events fs http http2 https inspector module net os path "
    "perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls "
    "trace_events tty url util v8 vm wasi worker_threads zlib koffi node_modules typescript"
)


def declared(name: str) -> str:
    """A type's."""
    return avoiding(name, _IN_MODULE | TYPE_KEYWORDS)


def exported(name: str) -> str:
    """A constant's or a function's."""
    return avoiding(name, _IN_MODULE)


def member(node: model.Member) -> str:
    return avoiding(node.public_name, _IN_HANDLES) if node.receiver else exported(node.public_name)


def parameter(slot: model.Slot) -> str:
    return avoiding(slot.name, KEYWORDS | {"options"})


def field(slot: model.Slot, owner: model.Node) -> str:
    is_own = isinstance(owner, model.Error) and not is_message(slot)
    return avoiding(slot.name, _IN_ERRORS if is_own else _IN_OBJECTS)


def is_message(slot: model.Slot) -> bool:
    """Whether this field of an error is the one that JavaScript's errors have too."""
    return slot.name == "message" and slot.type is types.Builtin.STRING


def case(name: str) -> str:
    return camel_case(name)


def error_class(kind: model.ErrorKind) -> str:
    name = kind.case.name
    return declared(f"{name[0].upper()}{name[1:].removesuffix('Error')}Error")


def package(prefix: str) -> str:
    return avoiding(prefix, _PACKAGES)


def refuse_collisions(needed: Iterable[tuple[str, Span]]) -> None:
    names.refuse_collisions(needed, "TypeScript")
