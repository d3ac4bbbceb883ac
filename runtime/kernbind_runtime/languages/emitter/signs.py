"""Which integers are never negative, so that Python's `a[i]` need not test for `a[-1]`.

Overflow is not considered: an index that has wrapped is wrong either way.
"""

from __future__ import annotations

from collections import defaultdict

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


def _holds(converted: ir.Expression, operand: ir.Expression) -> bool:
    return not operand.type.is_float and converted.type.highest >= operand.type.highest
