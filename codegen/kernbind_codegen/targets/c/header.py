"""The header: what its template lays out."""

from dataclasses import dataclass
from pathlib import Path

from ...abi import Abi, shapes
from ...abi.facts import facts
from ...abi.lowering import shape_of
from ...abi.model import Function, Struct, tag_of
from ...output import banner
from ...spec import model
from ...templating import environment
from . import text
from .literals import Literals
from .naming import Names, declare, local

_IN_EVERY_HEADER = {shapes.ListOf(shapes.Fixed.VALUE), shapes.MapOf(shapes.Fixed.VALUE)}


@dataclass(frozen=True, slots=True)
class Maker:
    """The inline function that gives a struct its required fields and its defaults."""

    signature: str
    statics: list[str]
    values: list[str]


@dataclass(frozen=True, slots=True)
class Constant:
    doc: str
    statics: list[str]
    definition: str


def header(abi: Abi) -> str:
    names = Names(abi)
    filters = {"comment": text.comment, "local": local, "type": names.type, "declare": declare}
    template = environment(__name__.rpartition(".")[0], filters).get_template("header.jinja")
    return template.render(
        banner=banner(Path(abi.spec.source.file).name),
        abi=abi,
        names=names,
        p=abi.prefix,
        P=abi.prefix.upper(),
        elements=shapes.ELEMENTS.values(),
        record_element=shapes.RECORD_ELEMENT,
        value_tags=shapes.ValueTag,
        tag_of=tag_of,
        lists=[each for each in _containers(abi) if isinstance(each, shapes.ListOf)],
        maps=[each for each in _containers(abi) if isinstance(each, shapes.MapOf)],
        makers={name: _maker(names, each) for name, each in abi.structs.items() if each.passed},
        constants=[_constant(names, each) for each in abi.constants],
        prototypes={each.symbol: _prototypes(names, each) for each in abi.functions},
        facts=[text.string(fact.encode()) for fact in facts(abi)],
    )


def parameters(names: Names, function: Function, *, with_options: bool) -> list[str]:
    """The declarations between a function's parentheses."""
    declared = [declare(names.type(each.shape), local(each.slot)) for each in function.parameters]
    if with_options and function.options:
        options = names.pointer(shapes.StructOf(function.options.name))
        declared.append(declare(options, "kb_options"))
    if function.result:
        declared.append(declare(names.type(function.result), "*kb_out"))
    return [*declared, f"const {names.abi.prefix}_error_t **kb_error"]


def _containers(abi: Abi) -> list[shapes.ListOf | shapes.MapOf]:
    return [shape for shape in abi.containers if shape not in _IN_EVERY_HEADER]


def _prototypes(names: Names, function: Function) -> list[str]:
    symbols = [function.symbol, *[function.symbol_with] * bool(function.options)]
    return [
        text.signature(
            f"{names.abi.prefix}_status_t {symbol}",
            parameters(names, function, with_options=symbol != function.symbol),
            ";",
        )
        for symbol in symbols
    ]


def _maker(names: Names, struct: Struct) -> Maker:
    literals = Literals(names, "kb_default")
    values = [
        local(each.slot)
        if each.slot.default is None
        else literals.of(each.slot.default, each.shape)
        for each in struct.fields
    ]
    head = f"static inline {names.declared(struct.name)} {names.abi.symbol(struct.name)}_make"
    required = [declare(names.type(each.shape), local(each.slot)) for each in struct.required]
    values = [str(len(struct.fields)), *values]
    return Maker(text.signature(head, required, " {"), literals.statics, values)


def _constant(names: Names, constant: model.Constant) -> Constant:
    name, shape = names.constant(constant.name), shape_of(names.abi.spec, constant.type)
    literals = Literals(names, name)
    value = literals.of(constant.value, shape)
    if shapes.is_flat(shape):
        return Constant(constant.doc, [], f"#define {name} (({names.type(shape)}){value})")
    definition = (
        f"static {declare(names.pointer(shape).removesuffix('*').rstrip(), name)} = {value};"
    )
    return Constant(constant.doc, literals.statics, definition)
