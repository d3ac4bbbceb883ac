"""Which integers are never negative, so that Python's `a[i]` need not test for `a[-1]`.

Overflow is not considered: an index that has wrapped is wrong either way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from kernbind_runtime.languages import ir

_IF_ALL = {"add", "mul", "next", "floor_div", "min", "or", "xor", "convert"}
_IF_ANY = {"and", "max"}
_IF_OPERAND = {"floor_mod": 1, "shift_out_left": 0, "shift_out_right": 0, "pow": 0, "clamp": 1}


class Signs:
    def __init__(self, function: ir.Function) -> None:
        self._doubtful = set(function.parameters)
        readers = defaultdict[ir.Variable, list[ir.Assign]](list)
        pending: list[ir.Assign] = []
        for statement in ir.statements(function.body):
            if isinstance(statement, ir.Assign):
                pending.append(statement)
                for part in ir.parts(statement.value):
                    if isinstance(part, ir.Read):
                        readers[part.variable].append(statement)
            elif isinstance(statement, ir.Effect) and isinstance(statement.value, ir.Call):
                results = statement.value.operands[len(statement.value.function.parameters) :]
                self._doubtful |= {each.variable for each in results if isinstance(each, ir.Read)}
        while pending:
            store = pending.pop()
            variable = store.target.variable
            if variable not in self._doubtful and not self.is_natural(store.value):
                self._doubtful.add(variable)
                pending += readers[variable]

    @contextmanager
    def assuming(self, test: ir.Expression | None) -> Iterator[None]:
        """Where `i < n` holds and `i` is natural, so is `n`."""
        cleared, pending = set[ir.Variable](), [test]
        while pending:
            match pending.pop():
                case ir.Apply(operation="both", operands=operands):
                    pending += operands
                case (
                    ir.Apply(operation="lt" | "le", operands=[low, high])
                    | ir.Apply(operation="gt" | "ge", operands=[high, low])
                ) if self.is_natural(low):
                    cleared |= _constant_variable(high) & self._doubtful
        self._doubtful -= cleared
        yield
        self._doubtful |= cleared

    def is_natural(self, value: ir.Expression) -> bool:
        if value.type.kind in ("uint", "bool"):
            return True
        match value:
            case ir.Literal():
                return value.value >= 0
            case ir.Length():
                return True
            case ir.Read(variable=variable):
                return not variable.shape and variable not in self._doubtful
            case ir.Apply(operation="convert", operands=[ir.Apply(operands=[])]):
                return True  # `thread_id()` and its kin.
            case ir.Apply(operation="convert", operands=[operand]) if not _holds(value, operand):
                return False
            case ir.Apply(operation="select", operands=[_, *branches]):
                return all(map(self.is_natural, branches))
            case ir.Apply(operation=operation, operands=operands):
                if operation in _IF_OPERAND:
                    return self.is_natural(operands[_IF_OPERAND[operation]])
                if operation in _IF_ANY:
                    return any(map(self.is_natural, operands))
                return operation in _IF_ALL and all(map(self.is_natural, operands))
        return False


def _constant_variable(value: ir.Expression) -> set[ir.Variable]:
    """The variable that a value is, if it is one that never changes."""
    match value:
        case ir.Apply(operation="convert", operands=[operand]) if value.type.kind == "int":
            return _constant_variable(operand) if _holds(value, operand) else set()
        case ir.Read(variable=variable) if not variable.mutable:
            return {variable}
    return set()


def _holds(converted: ir.Expression, operand: ir.Expression) -> bool:
    return not operand.type.is_float and converted.type.highest >= operand.type.highest
