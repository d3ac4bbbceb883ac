"""Calls: of the user's functions, of types, and of the built-ins that other modules register."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kernbind_runtime.languages import ir, syntax
from kernbind_runtime.languages.checker import conversions, expressions, names
from kernbind_runtime.languages.checker.frame import Frame, expected, meaning, scalar, whole
from kernbind_runtime.languages.checker.results import Result
from kernbind_runtime.languages.checker.values import NewArray, Nothing, Slot, Value
from kernbind_runtime.languages.faults import Fault, Place
from kernbind_runtime.languages.types import BOOL, Scalar


@dataclass(frozen=True)
class Site:
    """One call of a built-in."""

    frame: Frame
    node: syntax.Call
    callee: syntax.Library
    name: str
    values: Sequence[Value]

    @property
    def at(self) -> Place:
        return self.node.at

    @property
    def nodes(self) -> Sequence[syntax.Node]:
        return self.node.arguments

    @property
    def what(self) -> str:
        return f"`{self.callee.written}`"

    def scalar(self, position: int) -> ir.Expression:
        return scalar(self.values[position], self.nodes[position].at)

    def number(self, position: int) -> ir.Expression:
        return conversions.number(self.frame, self.scalar(position), self.nodes[position].at)

    def numbers(self) -> list[ir.Expression]:
        """All the arguments, in the type in which they meet."""
        operands = [self.number(each) for each in range(len(self.values))]
        return conversions.unify(self.frame, operands, self.at, self.what)

    def integer(self, position: int) -> ir.Expression:
        at = self.nodes[position].at
        return conversions.integer(self.frame, self.scalar(position), at, self.what)

    def firm(self, value: ir.Expression) -> ir.Expression:
        return conversions.firm(self.frame, value, self.at)

    def array(self, position: int) -> Slot:
        return expressions.array(self.values[position], self.nodes[position].at)


Check = Callable[[Site], Value]


@dataclass(frozen=True)
class _Builtin:
    check: Check
    fewest: int
    most: int
    slots: Sequence[int]


BUILTINS: dict[str, _Builtin] = {}


def builtin(
    names: str, fewest: int, most: int = 0, slots: Sequence[int] = ()
) -> Callable[[Check], Check]:
    """Register a check. `slots` are the positions of the arguments that it takes as places."""

    def register(check: Check) -> Check:
        BUILTINS.update(
            dict.fromkeys(names.split(), _Builtin(check, fewest, most or fewest, slots))
        )
        return check

    return register


@meaning.register
def _call(node: syntax.Call, frame: Frame) -> Value:
    callee = node.callee
    if isinstance(callee, syntax.Name) and not names.is_local(frame, callee.name):
        match frame.checker.items.get(callee.name):
            case syntax.Function() as function:
                return _call_function(frame, node, frame.checker.function(function, callee.at))
            case syntax.Library() as imported:
                callee = replace(imported, at=callee.at)
            case None if callee.name in frame.dialect.library:
                callee = syntax.Library(callee.at, callee.name, callee.name)
    if isinstance(callee, syntax.Library):
        name = frame.dialect.library.get(callee.name, "")
        if name in BUILTINS:
            return _call_builtin(frame, node, callee, name)
        if callee.name[0] == ".":  # In `threadIdx.x`, the fault is not in the `.x`.
            frame.value(node.arguments[0])
    type = frame.value(callee)
    if not isinstance(type, Scalar):
        raise expected("a function", type, callee.at)
    _check_count(node, f"`{type}`", 1, 1)
    return conversions.cast(frame, frame.scalar(node.arguments[0]), type, node.at)


def _check_count(node: syntax.Call, what: str, fewest: int, most: int, hidden: int = 0) -> None:
    if not fewest <= len(node.arguments) <= most:
        fewest, most, given = fewest - hidden, most - hidden, len(node.arguments) - hidden
        counted = f"{most} argument{'s' * (most != 1)}"
        counted = counted if fewest == most else f"{fewest} to {counted}"
        raise Fault(node.at, f"{what} takes {counted}, but got {given}")


def _call_builtin(frame: Frame, node: syntax.Call, callee: syntax.Library, name: str) -> Value:
    found, receivers = BUILTINS[name], int(callee.name[0] == "." and callee.name[1].isalpha())
    _check_count(node, f"`{callee.written}`", found.fewest, found.most, receivers)
    values = frame.in_order(node.arguments, found.slots)
    if callee.owner and name not in ("from", "from_bits"):  # `f32::sqrt(2.0)` is an f32.
        owner = names.type_of(frame, callee.owner)
        if isinstance(owner, Scalar) and values and isinstance(values[0], ir.Expression):
            values[0] = conversions.coerce(frame, values[0], owner, node.arguments[0].at)
    return found.check(Site(frame, node, callee, name, values))


def _call_function(frame: Frame, node: syntax.Call, function: ir.Function) -> Value:
    parameters = function.parameters
    _check_count(node, f"`{function.name}`", len(parameters), len(parameters))
    slots = [i for i, each in enumerate(parameters) if each.storage == "reference" and each.mutable]
    values = frame.in_order(node.arguments, slots)
    operands = [
        _argument(frame, parameter, value, argument)
        for parameter, value, argument in zip(parameters, values, node.arguments, strict=True)
    ]
    frame.function.weight += function.weight
    frame.function.shared |= function.shared
    if len(function.results) == 1:
        call = ir.Call(function.results[0].type, function, tuple(operands))
        return frame.effect(node, call) if function.has_effects else call
    results = [ir.Variable("result", each.type) for each in function.results]
    frame.function.has_effects |= function.has_effects
    call = ir.Call(BOOL, function, (*operands, *map(whole, results)))
    frame.block.append(ir.Effect(node.at.line, call))
    return Result(node, results).value() if results else Nothing.VOID


def _argument(
    frame: Frame, parameter: ir.Variable, value: Value, node: syntax.Node
) -> ir.Expression:
    at = node.at
    if parameter.shape and isinstance(value, NewArray) and value.values:
        value = names.allocate(frame, node, parameter.name, value, mutable=True)
    elif parameter.by_value:
        value = expressions.snapshot(frame, node, value, parameter.stored)
    if not parameter.shape and not (parameter.storage == "reference" and parameter.mutable):
        return conversions.coerce(frame, scalar(value, at), parameter.type, at)
    wanted = frame.dialect.spell(parameter.type, len(parameter.shape), parameter.mutable)
    if not isinstance(value, Slot):
        raise expected(wanted if parameter.shape else "a variable to borrow", value, at)
    read = value.read
    if read.type.weak and (parameter.type.is_float or not read.type.is_float):
        frame.inference.widen(read.variable, parameter.type)
    elif read.type.element != parameter.type.element or not names.fits(read.shape, parameter.shape):
        found = frame.dialect.spell(
            read.type, len(read.shape), (read.variable.base or read.variable).mutable
        )
        lengths = " of other lengths" if read.type == parameter.type and found == wanted else ""
        raise Fault(at, f"`{parameter.name}` is {wanted}, but this is {found}{lengths}")
    if parameter.stored:
        expressions.check_writable(frame, value, at)
    return read
