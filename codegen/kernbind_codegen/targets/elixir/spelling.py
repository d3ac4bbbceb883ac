"""How Elixir spells a spec's types, values and docs."""

import re
from typing import assert_never

from ...abi import Abi
from ...abi.literals import ElementName, Literal, literal_of
from ...comments import escaped, line_comment
from ...spec import model, types
from ...spec.types import Builtin, Type
from . import naming
from .layout import WIDTH, Choice, Code, Group, Pair

_BUILTINS = {
    Builtin.VOID: ":ok",
    Builtin.BOOLEAN: "boolean()",
    Builtin.STRING: "String.t()",
    Builtin.FLOAT32: "{root}.Value.real()",
    Builtin.FLOAT64: "{root}.Value.real()",
    Builtin.BYTES: "binary()",
    Builtin.PATH: "binary()",
    Builtin.VALUE: "{root}.Value.t()",
}
_LONGEST_BYTE_LIST = 8


def type_of(abi: Abi, type: Type, *, passed: bool = False, inside: str = "") -> Code:
    """A parameter is `passed`, and takes more. `inside` is the declaration whose module this is."""
    root = naming.root(abi)

    def inner(element: Type) -> Code:
        return type_of(abi, element, passed=passed, inside=inside)

    match type:
        case Builtin():
            return _BUILTINS[type].format(root=root)
        case types.Integer(signed=signed):
            return "integer()" if signed else "non_neg_integer()"
        case types.ListOf(element):
            return Group("[", [inner(element)], "]")
        case types.MapOf(element):
            return Group("%{", [Pair("optional(String.t())", inner(element), " =>")], "}")
        case types.Optional(element):
            return Choice([inner(element), "nil"])
        case types.ElementType():
            return f"{root}.ElementType.t()"
        case types.HostArray():
            return f"{root}.HostArray.{'like' if passed else 't'}()"
        case types.Variable():
            return inner(Builtin.VALUE)
        case types.Declared(name):
            owner = "" if name == inside else f"{naming.module(abi, name)}."
            is_wider = passed and abi.spec.lookup(type).decorator("shorthand")
            return f"{owner}{'like' if is_wider else 't'}()"
        case other:
            assert_never(other)


def default_of(abi: Abi, slot: model.Slot) -> Code:
    return "nil" if slot.default is None else literal(literal_of(abi, slot.default, slot.type))


def literal(value: Literal) -> Code:
    match value:
        case bool():
            return str(value).lower()
        case int():
            return _grouped(str(value))
        case float():
            whole, fraction, exponent = re.findall(r"(-?\d+)\.?(\d*)e?(.*)", repr(value))[0]
            return f"{_grouped(whole)}.{fraction or 0}{exponent and f'e{int(exponent)}'}"
        case str():
            return '"' + _uninterpolated(escaped(value, '"')) + '"'
        case bytes() if len(value) <= _LONGEST_BYTE_LIST:
            return f"<<{', '.join(map(str, value))}>>"
        case bytes():
            return '"' + "".join(f"\\x{byte:02X}" for byte in value) + '"'
        case ElementName(name):
            return f":{name}"
        case model.CaseValue(case=case):
            return f":{naming.case(case)}"
        case model.EmptyMap():
            return "%{}"
        case model.Undefined():
            return "nil"
        case tuple():
            return Group("[", list(map(literal, value)), "]")
        case other:
            assert_never(other)


def documented(doc: str, attribute: str) -> str:
    """A module's attribute, as whole lines. Nothing in it interpolates, or ends the heredoc."""
    lines = line_comment(doc, " ", WIDTH).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'  {attribute} """\n{_uninterpolated(lines)}  """\n' if lines else ""


def _grouped(integer: str) -> str:
    return f"{int(integer):_}" if len(integer.lstrip("-")) > 5 else integer


def _uninterpolated(text: str) -> str:
    return text.replace("#{", "\\#{")
