"""What names and types stand for, and how a name gets its meaning."""

from __future__ import annotations

import math
from dataclasses import replace

from kernbind_runtime.languages import ir, syntax
from kernbind_runtime.languages.checker import conversions
from kernbind_runtime.languages.checker.constants import CONSTANTS, constant
from kernbind_runtime.languages.checker.frame import (
    Frame,
    expected,
    meaning,
    scalar,
    scalar_type,
    whole,
)
from kernbind_runtime.languages.checker.hints import unknown
from kernbind_runtime.languages.checker.values import Group, NewArray, Nothing, Slot, Type, Value
from kernbind_runtime.languages.faults import (
    MOST_LOCAL_BYTES,
    MOST_RANK,
    MOST_SHARED_BYTES,
    Echo,
    Fault,
    Place,
)
from kernbind_runtime.languages.types import WEAK_INT, ArrayType, Reference, Scalar


def local(frame: Frame, name: str) -> Value | None:
    return next((scope[name] for scope in reversed(frame.scopes) if name in scope), None)


def is_local(frame: Frame, name: str) -> bool:
    return local(frame, name) is not None or bool(frame.source and name in frame.source.locals)


@meaning.register
def _name(node: syntax.Name, frame: Frame) -> Value:
    value = find(frame, node)
    if node.name in frame.unset or (isinstance(value, Slot) and value.read.variable in frame.unset):
        message = f"`{node.name}` may have no value yet; give it one on every path to here"
        (frame.faults if frame.dialect.strict else frame.warnings).append(Echo(node.at, message))
    return value


def find(frame: Frame, node: syntax.Name) -> Value:
    name = node.name
    match local(frame, name):
        case Nothing():
            raise Echo(node.at, f"`{name}` has no value")
        case Slot(read=read) as slot:
            return replace(slot, read=replace(read, type=read.variable.type))
        case None if frame.source and name in frame.source.locals:
            return _unassigned(frame, node)
        case None:
            return _global(frame, node)
        case found:
            return found


def _unassigned(frame: Frame, node: syntax.Name) -> Value:
    """In a loop, a later line may have given it a value."""
    if frame.loops and (variable := frame.inference.assigned.get(node.name)):
        variable.mutable = True
        return Slot(whole(variable))
    if node.name in frame.confined:
        message = "names an array that each turn of a loop replaces, so it lasts only for its block"
        raise Fault(node.at, f"`{node.name}` {message}; copy the elements that you need")
    frame.inference.miss(node.name)
    kind = Echo if frame.faults else Fault  # What was refused may have assigned it.
    raise kind(node.at, f"`{node.name}` is used before it is given a value")


def _global(frame: Frame, node: syntax.Name) -> Value:
    match frame.checker.items.get(node.name):
        case syntax.Constant() as item:
            value = frame.checker.constant(item, node)
            return _table(frame, node, item, value) if isinstance(value, NewArray) else value
        case syntax.Function():
            raise Fault(node.at, f"`{node.name}` is a function; call it, as in {node.name}(...)")
        case syntax.Library() as item:
            return frame.value(replace(item, at=node.at))
        case syntax.Invalid(message=message):
            raise Fault(node.at, message)
    if node.name in frame.dialect.types or node.name in frame.dialect.library:
        return frame.value(syntax.Library(node.at, node.name, node.name))
    raise unknown(frame, node)


def _table(frame: Frame, node: syntax.Name, item: syntax.Constant, array: NewArray) -> Value:
    """Each function has its own copy, whose elements take the type that it uses them as."""
    if frame.source is None:
        return array
    if node.name not in frame.tables:
        with frame.nested(frame.prologue):
            made = allocate(frame, item, node.name, array, mutable=False)
        made.read.variable.storage = "table"
        frame.tables[node.name] = made
    return frame.tables[node.name]


@meaning.register
def _library(node: syntax.Library, frame: Frame) -> Value:
    if node.name in frame.dialect.types:
        return frame.dialect.types[node.name]
    builtin = frame.dialect.library.get(node.name)
    if builtin is None:
        raise unknown(frame, node)
    if builtin not in CONSTANTS:
        example = frame.dialect.shared if builtin == "shared" else f"{node.written}(...)"
        raise Fault(node.at, f"`{node.written}` is a function; call it, as in {example}")
    owner = scalar_type(type_of(frame, node.owner), node.at) if node.owner else None
    return constant(builtin, node, owner)


def type_of(frame: Frame, node: syntax.Node) -> Type:
    if isinstance(node, syntax.Name) and node.name not in frame.checker.items:
        if node.name in frame.dialect.types:
            return frame.dialect.types[node.name]
        if not is_local(frame, node.name) and node.name not in frame.checker.refused:
            raise Fault(node.at, f"`{node.name}` is not a type of kernels, such as f32 or u32")
    value = frame.value(node)
    if isinstance(value, Type):
        return value
    raise expected("a type", value, node.at)


def declared_type(frame: Frame, node: syntax.Node | None) -> Type | None:
    return type_of(frame, node) if node else None


def length_of(frame: Frame, value: Value, at: Place) -> int:
    known = conversions.firm(frame, scalar(value, at), at)
    if not isinstance(known, ir.Literal) or not known.type.is_integer or known.value < 1:
        raise Fault(at, "the length of this array must be a constant integer, of 1 or more")
    return int(known.value)


def check_rank(rank: int, at: Place) -> None:
    if rank > MOST_RANK:
        raise Fault(at, f"an array has at most {MOST_RANK} dimensions")


@meaning.register
def _array_of(node: syntax.ArrayOf, frame: Frame) -> Value:
    element = type_of(frame, node.element)
    shape = tuple(
        length_of(frame, frame.value(each), each.at) if each else None for each in node.lengths
    )
    if isinstance(element, ArrayType):
        shape, element = (*shape, *element.shape), element.element
    check_rank(len(shape), node.at)
    return ArrayType(scalar_type(element, node.element.at), shape)


@meaning.register
def _reference_to(node: syntax.ReferenceTo, frame: Frame) -> Value:
    type = type_of(frame, node.type)
    if isinstance(type, ArrayType):
        return replace(type, writable=node.writable, is_borrowed=True)
    return Reference(scalar_type(type, node.type.at), node.writable)


def define(
    frame: Frame,
    node: syntax.Node,
    name: str,
    type: Type | None,
    value: Value,
    mutable: bool,
    at: Place,
) -> Value:
    """What a new name stands for. Its value is `VOID` if it is given later."""
    if isinstance(value, Slot | Group):
        return _alias(frame, node, type, value, mutable, at)
    if isinstance(type, ArrayType) or isinstance(value, NewArray):
        # Only Rust's `let` makes the elements of an array immutable too.
        mutable = mutable or not frame.dialect.strict
        return allocate(frame, node, name, declared_array(frame, type, value, at), mutable)
    declared = type and scalar_type(type, node.at)
    if value is Nothing.VOID:
        # Nothing is known of it, so the first store replaces this type.
        fresh = ir.Variable(name, declared or WEAK_INT, mutable=True, inferred=not declared)
        variable = frame.variable(node, fresh)
        if not declared and variable is fresh:
            frame.inference.untyped.add(variable)
        frame.unset |= {variable}
        return Slot(whole(variable))
    first = scalar(value, at)
    first = conversions.coerce(frame, first, declared, at) if declared else first
    if isinstance(first, ir.Literal) and not mutable:
        return first
    fresh = ir.Variable(name, first.type, mutable=mutable, inferred=not declared)
    variable = frame.variable(node, fresh)
    conversions.store(frame, whole(variable), first, at)
    return Slot(whole(variable))


def _alias(
    frame: Frame,
    node: syntax.Node,
    type: Type | None,
    value: Slot | Group,
    mutable: bool,
    at: Place,
) -> Value:
    """A second name for an array, a borrowed place or a tuple, which needs no storage."""
    if mutable:
        what = "a tuple" if isinstance(value, Group) else "an array or a borrow"
        raise Fault(at, f"a name for {what} must be given just one value, and keep it")
    if type is not None:
        element, shape = (
            (type, ()) if isinstance(type, Scalar) else (type.element, getattr(type, "shape", ()))
        )
        if not (
            isinstance(value, Slot) and value.read.type == element and fits(value.read.shape, shape)
        ):
            raise Fault(at, "this does not have the type that is declared for it")
    # In Python the name outlives a turn of a loop, and the next turn assigns its parts anew.
    return frame.hold_all(node, value, copies=bool(frame.loops) and not frame.dialect.strict)


def declared_array(frame: Frame, type: Type | None, value: Value, at: Place) -> NewArray:
    if not isinstance(value, NewArray):
        raise expected("a new array", value, at)
    if type is None:
        return value
    if not isinstance(type, ArrayType):
        raise expected(str(type) if isinstance(type, Scalar) else "a reference", value, at)
    # Rust's `shared()` takes its whole type from the `let`.
    shape = value.shape or tuple(each for each in type.shape if each)
    if not fits(shape, type.shape) or value.element not in (None, type.element):
        raise Fault(at, "this array does not have the lengths or the element type it declares")
    return NewArray(type.element, shape, value.values)


def fits(shape: tuple[int | None, ...], wanted: tuple[int | None, ...]) -> bool:
    pairs = zip(shape, wanted, strict=False)
    return len(shape) == len(wanted) and all(want in (None, have) for have, want in pairs)


def allocate(frame: Frame, node: syntax.Node, name: str, array: NewArray, mutable: bool) -> Slot:
    if not array.shape:
        raise Fault(node.at, f"a shared array needs a type and a length: {frame.dialect.shared}")
    element = array.element or array.values[0].type
    fresh = ir.Variable(name, element, array.shape, mutable=mutable, inferred=not array.element)
    variable = frame.variable(node, fresh)
    kind, most = ("local", MOST_LOCAL_BYTES) if array.values else ("shared", MOST_SHARED_BYTES)
    if array.values:
        values = [conversions.accept(frame, variable, each, node.at) for each in array.values]
        frame.block.append(ir.Fill(node.at.line, variable, values))
        if frame.loops:
            frame.refilled.add(variable)
    else:
        variable.storage, frame.function.has_effects = "shared", True
        frame.function.shared.add(variable)
    if (size := size_of(variable)) > most and not variable.type.weak:
        shown = size if size < 1 << 64 else "too many"
        raise Fault(node.at, f"`{name}` takes {shown} bytes, and a {kind} array may take {most}")
    return Slot(whole(variable))


def size_of(variable: ir.Variable) -> int:
    return math.prod(filter(None, variable.shape)) * variable.type.size
