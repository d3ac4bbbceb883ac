"""The source of one live function, with what it needs of its file, each line in its own place."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator, Mapping
from types import FunctionType

import numpy as np

from kernbind_contract import InvalidArgumentError
from kernbind_lang._types import Typed

_Path = tuple[ast.stmt, ...]
"""A statement, after those that enclose it."""


def source_of(function: FunctionType) -> str:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, function.__globals__)
    try:
        paths = list(_paths(ast.parse("".join(lines)), ()))
    except SyntaxError:  # The file has changed since it was imported.
        paths = []
    own = next((each for each in paths if _defines(each[-1], function)), None)
    if own is None:
        raise InvalidArgumentError(
            f"@kernel cannot find the source of {function.__qualname__}.\n  Define it with `def` "
            "in a file, or pass its text as ProgramText(ProgramFormat.PYTHON, source)."
        )
    kept, constants = _needs(own, paths, _values(function))
    shown = [""] * len(lines)
    for *around, statement in kept:
        for each in around:  # What stands in for them keeps the statement's columns as they are.
            shown[each.lineno - 1] = f"{lines[each.lineno - 1][: each.col_offset]}if True:"
        # Python has applied the kernel's own decorators, under whatever names.
        first = statement.lineno if statement is own[-1] else _first_line(statement)
        for index in range(first - 1, statement.end_lineno or 0):
            shown[index] = lines[index].rstrip("\n")
    constants[code.co_name] = f"kernel({code.co_name})"
    text = "\n".join(shown).rstrip()
    return "\n".join([text, *(f"{name} = {value}" for name, value in constants.items()), ""])


def _needs(
    own: _Path, paths: list[_Path], values: Mapping[str, object]
) -> tuple[list[_Path], dict[str, str]]:
    """The statements that the function needs, and the numbers that it sees at this moment."""
    # Of two that bind a name, the one in the nearer scope wins, and then the last above it.
    visible = (each for each in paths if set(_scopes(each)) <= set(own[:-1]))
    line = own[-1].lineno
    ranked = sorted(visible, key=lambda each: (len(_scopes(each)), each[-1].lineno <= line))
    binders = {name: path for path in ranked for name in _bound(path[-1])}
    kept, constants, seen = [own], dict[str, str](), set(_bound(own[-1]))
    for path in kept:
        for name in sorted({"*", *_free(path[-1])} - seen):
            seen.add(name)
            if (value := _literal(values.get(name))) is not None:
                constants[name] = value
            elif name in binders and binders[name] not in kept:
                kept.append(binders[name])
    bound = {name for path in kept for name in _bound(path[-1])}
    return kept, {name: value for name, value in constants.items() if name not in bound}


def _paths(node: ast.AST, around: _Path) -> Iterator[_Path]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield (path := (*around, child))
            yield from _paths(child, path)


def _scopes(path: _Path) -> list[ast.stmt]:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return [each for each in path[:-1] if isinstance(each, kinds)]


def _first_line(statement: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


def _defines(statement: ast.stmt, function: FunctionType) -> bool:
    code = function.__code__
    is_named = isinstance(statement, ast.FunctionDef) and statement.name == code.co_name
    return is_named and _first_line(statement) == code.co_firstlineno


def _bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef():
            return [statement.name]
        case ast.Import() | ast.ImportFrom():
            return [(each.asname or each.name).partition(".")[0] for each in statement.names]
        case ast.Assign() | ast.AnnAssign():
            return list(_names(statement, ast.Store))
    return []


def _names(node: ast.AST, use: type[ast.expr_context]) -> Iterator[str]:
    found = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return (each.id for each in found if isinstance(each.ctx, use))


def _free(statement: ast.stmt) -> set[str]:
    own = {each.arg for each in ast.walk(statement) if isinstance(each, ast.arg)}
    return set(_names(statement, ast.Load)) - own - set(_names(statement, ast.Store))


def _values(function: FunctionType) -> dict[str, object]:
    values = dict[str, object](function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # It is assigned further down.
            values.pop(name, None)
    return values


def _literal(value: object) -> str | None:
    """A number or a table as source. None for anything else."""
    if isinstance(value, np.ndarray):
        value = list(value) if value.ndim else value[()]
    match value:
        case bool() | np.bool_():
            return str(value)
        case np.integer() | np.floating():
            return f"{value.dtype.kind}{8 * value.itemsize}({_literal(value.item())})"
        case int() | float():
            plain = repr(int(value) if isinstance(value, int) else float(value))
            text = plain.replace("inf", "math.inf").replace("nan", "math.nan")
            return f"{type(value).__name__}({text})" if isinstance(value, Typed) else text
        case list() | tuple():
            items = [_literal(each) for each in value]
            return None if None in items else f"[{', '.join(filter(None, items))}]"
    return None
