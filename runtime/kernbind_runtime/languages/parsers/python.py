"""Python's files: their imports, constants and functions. All else in them is the host's."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from kernbind_runtime.languages import syntax
from kernbind_runtime.languages.faults import TOO_DEEP, Fault, Place, outside
from kernbind_runtime.languages.parsers.python_code import CodeReader, place

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(text: str) -> syntax.Module:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        number, lines = error.lineno or 1, text.split("\n")
        before = "".join(lines[number - 1 : number])[: max((error.offset or 1) - 1, 0)]
        raise Fault(Place(max(number, 1), len(before.encode())), error.msg) from None
    except (RecursionError, MemoryError):
        raise Fault(Place(1, 0), TOO_DEEP.replace("this is", "something in this file is")) from None
    return _ModuleReader().read(tree)


class _ModuleReader(CodeReader):
    def read(self, tree: ast.Module) -> syntax.Module:
        statements = _decorated(list(_top_level(tree.body)))
        for each in _own_nodes(statements):
            if isinstance(each, ast.Import | ast.ImportFrom):
                self.import_names(each)
        stores = Counter(name for name, _ in _bound(statements))
        stores.update(
            name for each in ast.walk(tree) if isinstance(each, ast.Global) for name in each.names
        )
        for statement in statements:
            self._item(statement)
        for name, node in _bound(statements):
            item = self.module.items.get(name)
            if isinstance(item, syntax.Function) and item.is_kernel:
                # The host may well write `add = program.kernel("add")`.
                if isinstance(node, ast.FunctionDef) and place(node) != item.at:
                    self.module.faults.append(Fault(place(node), f"`{name}` is defined twice"))
            elif item is None or stores[name] > 1:
                message = f"`{name}` is the host's; a kernel can use only top-level functions and "
                message += "constants that are assigned once"
                self.module.items[name] = syntax.Invalid(place(node), message)
        self.module.faults += self._misplaced(tree, set(statements))
        return self.module

    def _item(self, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name=name):
                known = self.module.items.get(name)
                if not (isinstance(known, syntax.Function) and known.is_kernel):
                    self.module.items[name] = self._function(statement)
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._constant(target, None, value)
            case ast.AnnAssign(target=target, annotation=type, value=ast.expr() as value):
                self._constant(target, type, value)

    def _constant(self, target: ast.expr, type: ast.expr | None, value: ast.expr) -> None:
        match target, value:
            case ast.Name(id=name), _ if name not in self.module.items:
                # In a constant, a tuple is a table too.
                given = self.node(value, self.table)
                declared = self.annotation(type)
                is_table = isinstance(given, syntax.List)
                self.module.items[name] = syntax.Constant(
                    place(target), None if is_table and not _is_array(declared) else declared, given
                )
            case ast.Tuple(elts=names), ast.Tuple(elts=values) if len(names) == len(values):
                for each, item in zip(names, values, strict=True):
                    self._constant(each, None, item)

    def _function(self, node: ast.FunctionDef) -> syntax.Function:
        self.calls, given, at = [], node.args, place(node)
        named = [*given.posonlyargs, *given.args]
        refused: list[syntax.Node] = [
            syntax.Invalid(place(each), outside(what, remedy))
            for nodes, what, remedy in (
                (given.defaults, "a default value", "pass every argument"),
                ([given.vararg, *given.kwonlyargs, given.kwarg], "this kind of parameter", ""),
                (_foreign_marks(node), "this decorator", "a helper function needs none"),
                (getattr(node, "type_params", ()), "a type parameter", ""),
            )
            for each in nodes
            if each
        ]
        stores = Counter(name for name, _ in _bound(node.body))
        self.locals = {*stores, *(each.arg for each in named)}
        parameters = [
            syntax.Parameter(
                syntax.Binding(place(each), each.arg, each.arg in stores), self._type_of(each)
            )
            for each in named
        ]
        declared: dict[str, ast.expr | None] = {each.arg: each.annotation for each in named}
        for each in _own_nodes(node.body):
            if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name):
                first = declared.setdefault(each.target.id, each.annotation)
                if first and ast.dump(first) != ast.dump(each.annotation):
                    message = f"`{each.target.id}` already has another type in this function"
                    refused.append(syntax.Invalid(place(each.annotation), message))
        variables = {
            name: syntax.Local(self.annotation(declared.get(name)), count == 1)
            for name, count in stores.items()
        }
        result = self.maybe(node.returns, self.type)
        body = syntax.Block(at, [*refused, *self.nodes(node.body)])
        self.locals, doc = set(), ast.get_docstring(node) or ""
        return syntax.Function(
            at, node.name, parameters, result, body, _is_kernel(node), self.calls, doc, variables
        )

    def _type_of(self, parameter: ast.arg) -> syntax.Node:
        if parameter.annotation:
            return self.node(parameter.annotation, self.type)
        message = f"`{parameter.arg}` needs a type, such as `{parameter.arg}: f32[:]` or `: i32`"
        return syntax.Invalid(place(parameter), message)

    def _misplaced(self, tree: ast.Module, top: set[ast.stmt]) -> Iterator[Fault]:
        for each in ast.walk(tree):
            is_marked = isinstance(each, _SCOPES) and _is_kernel(each)
            if is_marked and not (isinstance(each, ast.FunctionDef) and each in top):
                yield Fault(place(each), "a kernel is a plain `def` at the top level of its file")


def _is_array(type: syntax.Node | None) -> bool:
    return isinstance(type, syntax.ArrayOf)


def _top_level(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """`kernbind_lang.kernel` keeps a nested function's columns by putting it under `if True:`."""
    for statement in body:
        match statement:
            case ast.If(test=ast.Constant(value=True), orelse=[]):
                yield from _top_level(statement.body)
            case _:
                yield statement


def _decorated(statements: list[ast.stmt]) -> list[ast.stmt]:
    """`add = kernel(add)` is what `@kernel` stands for."""
    functions = {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}
    others = []
    for statement in statements:
        match statement:
            case ast.Assign(value=ast.Call(func=mark, args=[ast.Name(id=name)])) if (
                _mark(mark) == "kernel" and name in functions
            ):
                functions[name].decorator_list.append(mark)
            case _:
                others.append(statement)
    return others


def _own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope, in order."""
    pending = list(body)[::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_SCOPES, ast.Lambda, ast.comprehension)):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _bound(body: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Each store to a name in one scope."""
    declarations: set[ast.AST] = set()
    for node in _own_nodes(body):
        match node:
            case ast.AnnAssign(target=target, value=None):
                declarations.add(target)
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if node not in declarations:
                yield name, node
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, node


def _mark(decorator: ast.expr) -> str:
    match decorator:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def _is_kernel(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return "kernel" in map(_mark, node.decorator_list)


def _foreign_marks(node: ast.FunctionDef) -> list[ast.expr]:
    """A decorator with arguments, or of another name, would have asked for something."""
    return [
        each
        for each in node.decorator_list
        if _mark(each) != "kernel" or (isinstance(each, ast.Call) and (each.args or each.keywords))
    ]
