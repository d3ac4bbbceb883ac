"""Python's statements, expressions and annotations."""

from __future__ import annotations

import ast
import re

from kernbind_runtime.languages import syntax
from kernbind_runtime.languages.dialect import INTRINSICS, MATHS, PYTHON
from kernbind_runtime.languages.faults import Fault, Place
from kernbind_runtime.languages.parsers import reader
from kernbind_runtime.languages.types import SCALARS

_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Not: "not",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_REFUSED: dict[type[ast.AST], tuple[str, str]] = {
    **dict.fromkeys((ast.ListComp, ast.GeneratorExp), ("a comprehension", "write a `for` loop")),
    **dict.fromkeys((ast.Dict, ast.DictComp), ("a dict", "")),
    **dict.fromkeys((ast.Set, ast.SetComp), ("a set", "")),
    **dict.fromkeys((ast.Import, ast.ImportFrom), ("`import`", "put it at the top of the file")),
    **dict.fromkeys((ast.Lambda, ast.FunctionDef), ("a nested function", "define it at the top")),
    ast.JoinedStr: ("a string", ""),
    ast.ClassDef: ("a class", ""),
    ast.Assert: ("`assert`", "check on the host, or `return` early"),
    ast.Delete: ("`del`", ""),
    ast.Slice: ("this slice", "write `a[start:stop]`, with no step"),
    ast.Starred: ("`*` before a value", ""),
}
_ARRAYS = re.compile(r"Array([234])?D?")
_OF_NUMPY = {
    **{f"numpy.{each.element}": each.name for each in SCALARS.values()},
    **{f"numpy.{name}": f"math.{name}" for name in ("pi", "e", "inf", "nan")},
    **{f"numpy.{name}": name for name in (*MATHS.split(), "log", "abs", "floor", "ceil", "trunc")},
}
_SPECIAL_FLOAT = re.compile(r"[+-]?(inf|infinity|nan)", re.I)


def place(node: ast.AST) -> Place:
    return Place(getattr(node, "lineno", 1), getattr(node, "col_offset", 0))


class CodeReader(reader.Reader[ast.AST]):
    def __init__(self) -> None:
        super().__init__()
        self.locals: set[str] = set()
        self._imports = {"math": "math"}

    def place(self, raw: ast.AST) -> Place:
        return place(raw)

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        source = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if alias.name == "*" and source == "math.":
                found = (each for each in PYTHON.library if each.startswith(source))
                self._imports |= {each.removeprefix(source): each for each in found}
            elif alias.asname or source:
                self._imports[alias.asname or alias.name] = source + alias.name
            else:
                root = alias.name.partition(".")[0]
                self._imports[root] = root

    def _imported(self, node: ast.AST) -> syntax.Node | None:
        """A name, dotted or not, that begins with an import."""
        path, root = list[str](), node
        while isinstance(root, ast.Attribute):
            path, root = [root.attr, *path], root.value
        if not isinstance(root, ast.Name) or root.id in self.locals:
            return None
        name = ".".join([self._imports.get(root.id, root.id), *path])
        first, last = name.partition(".")[0], name.rpartition(".")[2]
        # Like `kernel` itself, an intrinsic is known by its last name.
        is_ours = "." in name and (last in INTRINSICS or last in SCALARS)
        if root.id in self.module.items or not (is_ours or root.id in self._imports):
            return None
        if first == "numpy":
            name = _OF_NUMPY.get(name, name)
        elif is_ours and first != "math":
            name = last
        return syntax.Library(place(node), name, ".".join([root.id, *path]))

    def convert(self, raw: ast.AST) -> syntax.Node:
        converted = self._statement(raw) if isinstance(raw, ast.stmt) else self._expression(raw)
        if converted is None:
            keyword = type(raw).__name__.lower().removeprefix("async").removesuffix("star")
            raise self.refusal(raw, *_REFUSED.get(type(raw), (f"`{keyword}`", "")))
        return converted

    def _block(self, body: list[ast.stmt]) -> syntax.Node:
        return syntax.Block(place(body[0]), self.nodes(body))

    def _statement(self, node: ast.stmt) -> syntax.Node | None:
        at = place(node)
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant(value=str())):
                return syntax.Block(at, [])
            case ast.Expr(value=ast.Constant(value=value)) if value is ...:
                return syntax.Block(at, [])
            case ast.AnnAssign(target=ast.Name(), value=None):
                return syntax.Block(at, [])
            case ast.Expr():
                return self.convert(node.value)
            case ast.Assign():
                return syntax.Assign(at, self.nodes(node.targets), self.node(node.value))
            case ast.AnnAssign(target=ast.Name() as target, value=ast.expr() as given):
                return syntax.Assign(at, [self.node(target)], self.node(given))
            case ast.AnnAssign():
                raise self.refusal(node.annotation, "a type for anything but a variable")
            case ast.AugAssign():
                targets, value_given = [self.node(node.target)], self.node(node.value)
                return syntax.Assign(at, targets, value_given, self._symbol(node, node.op))
            case ast.If():
                rest = node.orelse
                is_elif = len(rest) == 1 and isinstance(rest[0], ast.If)
                otherwise = self.node(rest[0]) if is_elif else self._block(rest) if rest else None
                return syntax.If(at, self.node(node.test), self._block(node.body), otherwise)
            case ast.While(orelse=[first, *_]) | ast.For(orelse=[first, *_]):
                raise self.refusal(first, "`else` after a loop", "set a flag before the `break`")
            case ast.While():
                return syntax.Loop(at, self._block(node.body), self.node(node.test))
            case ast.For():
                pattern, sequence = self.node(node.target), self.node(node.iter)
                return syntax.For(at, pattern, sequence, self._block(node.body))
            case ast.Break() | ast.Continue():
                return syntax.Jump(at, "break" if isinstance(node, ast.Break) else "continue")
            case ast.Return(value=None | ast.Constant(value=None)):
                return syntax.Return(at, None)
            case ast.Return():
                return syntax.Return(at, self.maybe(node.value))
            case ast.Match():
                return reader.matching(
                    at, self.node(node.subject), list(map(self._arm, node.cases))
                )
        return None

    def _arm(self, case: ast.match_case) -> reader.Arm:
        is_rest = isinstance(case.pattern, ast.MatchAs) and not case.pattern.name
        test, guard = (
            None if is_rest else self.node(case.pattern, self._test),
            self.maybe(case.guard),
        )
        if test and guard:
            test = syntax.Logical(test.at, True, test, guard)
        return reader.Arm(test or guard, self._block(case.body))

    def _test(self, pattern: ast.AST) -> syntax.Node:
        match pattern:
            case ast.MatchValue():
                return reader.equals(self.node(pattern.value))
            case ast.MatchSingleton(value=bool(value)):
                return reader.equals(syntax.Number(place(pattern), value))
            case ast.MatchOr():
                return reader.any_of(self.nodes(pattern.patterns, self._test))
        raise self.refusal(pattern, "this pattern", "match numbers, or `_`")

    def _symbol(self, node: ast.AST, operator: ast.AST) -> str:
        if type(operator) not in _SYMBOLS:
            word = {ast.MatMult: "@", ast.Is: "is", ast.IsNot: "is not"}.get(type(operator), "in")
            raise self.refusal(node, f"`{word}`")
        return _SYMBOLS[type(operator)]

    def _expression(self, node: ast.AST) -> syntax.Node | None:
        at = place(node)
        match node:
            case ast.Constant(value=int() | float() as value):
                return syntax.Number(at, value)
            case ast.Constant(value=other):
                what = "a string" if isinstance(other, str | bytes) else f"`{ast.unparse(node)}`"
                raise self.refusal(node, what)
            case ast.Name():
                return self._imported(node) or syntax.Name(at, node.id)
            case ast.Attribute():
                return self._imported(node) or self._member(node, [])
            case ast.UnaryOp():
                return syntax.Unary(at, self._symbol(node, node.op), self.node(node.operand))
            case ast.BinOp(op=ast.Mult(), left=ast.List(elts=[item])):
                return syntax.Repeat(at, self.node(item), self.node(node.right))
            case ast.BinOp():
                symbol = self._symbol(node, node.op)
                return syntax.Binary(at, symbol, self.node(node.left), self.node(node.right))
            case ast.BoolOp():
                result, *others = self.nodes(node.values)
                for each in others:
                    result = syntax.Logical(at, isinstance(node.op, ast.And), result, each)
                return result
            case ast.Compare(
                ops=[ast.In() | ast.NotIn() as word],
                comparators=[ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items)],
            ) if items:
                test = reader.any_of([reader.equals(each) for each in self.nodes(items)])
                test = test if isinstance(word, ast.In) else syntax.Unary(at, "not", test)
                return reader.matching(at, self.node(node.left), [reader.Arm(None, test)])
            case ast.Compare(
                ops=[ast.In() | ast.NotIn() as word], comparators=[ast.Call() as span]
            ):
                test = reader.library_call(at, "in", self.nodes([span, node.left]))
                return test if isinstance(word, ast.In) else syntax.Unary(at, "not", test)
            case ast.Compare():
                symbols = [self._symbol(node, each) for each in node.ops]
                return syntax.Compare(at, symbols, self.nodes([node.left, *node.comparators]))
            case ast.IfExp():
                test, then, otherwise = self.nodes([node.test, node.body, node.orelse])
                return syntax.If(at, test, then, otherwise)
            case ast.NamedExpr():
                return syntax.Assign(
                    at, [self.node(node.target)], self.node(node.value), None, "new"
                )
            case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper, step=None)):
                bounds = [self.maybe(lower) or syntax.Number(at, 0), self.maybe(upper)]
                return reader.library_call(
                    at, "[:]", [self.node(node.value), *filter(None, bounds)]
                )
            case ast.Subscript():
                return syntax.Index(at, self.node(node.value), self.nodes(_items(node.slice)))
            case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str(text))]) if (
                _SPECIAL_FLOAT.fullmatch(text)
            ):
                return syntax.Number(at, float(text))
            case ast.Call():
                return self._call(node)
            case ast.Tuple() | ast.List(ctx=ast.Store()):
                return syntax.Tuple(at, self.nodes(node.elts))
            case ast.List():
                return syntax.List(at, self.nodes(node.elts))
        return None

    def _member(self, node: ast.Attribute, arguments: list[syntax.Node]) -> syntax.Node:
        operands = [self.node(node.value), *arguments]
        return reader.library_call(place(node), f".{node.attr}", operands)

    def _call(self, node: ast.Call) -> syntax.Node:
        if node.keywords:
            raise self.refusal(node.keywords[0], "a keyword argument", "pass it by position")
        arguments = self.nodes(node.args)
        if isinstance(node.func, ast.Attribute) and not self._imported(node.func):
            return self._member(node.func, arguments)
        return self.call(place(node), self.node(node.func), arguments)

    def table(self, node: ast.AST) -> syntax.Node:
        """A constant's value, in which a tuple is a table and `f32[:]` a type."""
        if isinstance(node, ast.Tuple | ast.List):
            return syntax.List(place(node), self.nodes(node.elts, self.table))
        is_type = isinstance(node, ast.Subscript) and (
            isinstance(_items(node.slice)[0], ast.Slice) or _ARRAYS.fullmatch(_last(node.value))
        )
        return self.type(node) if is_type else self.convert(node)

    def annotation(self, node: ast.AST | None) -> syntax.Node | None:
        """A variable's type. None where its value decides."""
        match node:
            case None:
                return None
            case ast.Subscript(value=outer, slice=inner) if _last(outer) == "Final":
                return self.annotation(inner)
            case ast.Subscript(value=outer) if _last(outer).lower() in ("list", "tuple"):
                return None
        return None if _last(node) in ("Final", "TypeAlias") else self.node(node, self.type)

    def type(self, node: ast.AST) -> syntax.Node:
        at = place(node)
        match node:
            case ast.Constant(value=None):
                return syntax.Tuple(at, [])
            case ast.Constant(value=str(quoted)):
                return self.node(_unquoted(quoted, node), self.type)
            case ast.Subscript(value=outer) if _last(outer).lower() == "tuple":
                return syntax.Tuple(at, self.nodes(_items(node.slice), self.type))
            case ast.Subscript(value=outer) if array := _ARRAYS.fullmatch(_last(outer)):
                return syntax.ArrayOf(
                    at, self.node(node.slice, self.type), [None] * int(array[1] or 1)
                )
            case ast.Subscript(value=element) if all(map(_is_colon, axes := _items(node.slice))):
                return syntax.ArrayOf(at, self.node(element, self.type), [None] * len(axes))
            case ast.Name() | ast.Attribute():
                return self._imported(node) or syntax.Name(at, _last(node))
            case ast.Subscript(value=element) if _last(element) in SCALARS:
                remedy = f"write `{_last(element)}[:]`, or make one with {PYTHON.shared}"
                raise Fault(at, f"the type of an array holds no length; {remedy}")
        raise Fault(at, "this is not a type of kernels, such as f32, f32[:] or f32[:, :]")


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) and node.elts else [node]


def _is_colon(node: ast.expr) -> bool:
    return isinstance(node, ast.Slice) and not (node.lower or node.upper or node.step)


def _last(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _unquoted(text: str, node: ast.AST) -> ast.AST:
    try:
        inner = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Fault(place(node), "this string does not hold a type") from None
    for each in ast.walk(inner):
        ast.copy_location(each, node)
    return inner
