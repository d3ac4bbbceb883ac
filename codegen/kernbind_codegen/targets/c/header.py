"""The header: what its template lays out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment

from ...abi import Abi, shapes
from ...abi.facts import facts
from ...abi.model import Function, Parameter, Struct
from ...output import banner
from ...spec import model
from ...templating import environment
from . import text
from .collisions import refuse_collisions
from .literals import Literals
from .naming import Names, declare, local

_IN_EVERY_HEADER = {shapes.ListOf(shapes.Fixed.VALUE), shapes.MapOf(shapes.Fixed.VALUE)}
_FILTERS: dict[str, Callable[..., str]] = {
    "comment": text.comment,
    "declare": declare,
    "forward": text.forward,
    "local": local,
    "signature": text.signature,
}


@dataclass(frozen=True, slots=True)
class Maker:
    """The inline function that gives a struct its required fields and its defaults."""

    signature: str
    statements: list[str]


@dataclass(frozen=True, slots=True)
class Constant:
    doc: str
    statics: list[str]
    definition: str


@dataclass(frozen=True, slots=True)
class Prototype:
    doc: str
    declaration: str


def header(abi: Abi) -> str:
    """Raises `SpecError` where two names collide in C."""
    names = Names(abi)
    containers = [shape for shape in abi.containers if shape not in _IN_EVERY_HEADER]
    refuse_collisions(names, containers, rendered("fixed", abi) + rendered("helpers", abi))
    return rendered(
        "header",
        abi,
        containers=containers,
        maps=[each for each in containers if isinstance(each, shapes.MapOf)],
        makers={name: _maker(names, each) for name, each in abi.structs.items() if each.passed},
        constants=[_constant(names, each) for each in abi.constants],
        prototypes={each.symbol: _prototypes(names, each) for each in abi.functions},
        facts=[text.words(fact, 8) for fact in facts(abi)],
    )


def rendered(template: str, abi: Abi, **values: object) -> str:
    """One of this target's templates. `p` and `P` start its names."""
    common = {
        "banner": banner(Path(abi.spec.source.file).name),
        "abi": abi,
        "names": Names(abi),
        "p": abi.prefix,
        "P": abi.prefix.upper(),
        "elements": shapes.ELEMENTS.values(),
        "record_element": shapes.RECORD_ELEMENT,
        "value_tags": shapes.ValueTag,
    }
    return _templates().get_template(f"{template}.jinja").render(common | values)


@cache
def _templates() -> Environment:
    return environment(__name__.rpartition(".")[0], _FILTERS)


def parameters(names: Names, function: Function, *, with_options: bool) -> list[str]:
    """The declarations between a function's parentheses."""
    declared = [_declared(names, each) for each in function.parameters]
    if with_options and function.options:
        options = names.pointer(shapes.StructOf(function.options.name))
        declared.append(declare(options, _added("options", function)))
    if function.result:
        declared.append(declare(names.type(function.result), f"*{_added('out', function)}"))
    return [*declared, f"const {names.abi.prefix}_error_t **{_added('error', function)}"]


def _declared(names: Names, each: Parameter) -> str:
    return declare(names.type(each.shape), local(each.slot))


def _added(name: str, function: Function) -> str:
    return f"kb_{name}" if name in (local(each.slot) for each in function.parameters) else name


def _prototypes(names: Names, function: Function) -> list[Prototype]:
    def declaration(symbol: str) -> str:
        declared = parameters(names, function, with_options=symbol != function.symbol)
        return text.signature(f"{names.abi.prefix}_status_t {symbol}", declared, ";")

    notes = (
        f"`{local(each.slot)}`: {each.slot.doc}" for each in function.parameters if each.slot.doc
    )
    doc = "\n\n".join(filter(None, [function.member.doc, *notes, _duty(names.abi, function)]))
    prototypes = [Prototype(doc, declaration(function.symbol))]
    if function.options:
        doc = "The same, with its optional parameters."
        prototypes.append(Prototype(doc, declaration(function.symbol_with)))
    return prototypes


def _duty(abi: Abi, function: Function) -> str:
    out = _added("out", function)
    match function.result:
        case shapes.HandleOf(nullable=nullable):
            absent = " It is 0 for none." * nullable
            return f"Give `{out}->key` to `{abi.prefix}_release`.{absent}"
        case shapes.Pointer(nullable=nullable):
            return f"Give `*{out}` to `{abi.prefix}_free`.{' It is null for none.' * nullable}"
    return ""


def _maker(names: Names, struct: Struct) -> Maker:
    literals = Literals(names, "kb_default", indent=4)
    values = [
        local(each.slot)
        if each.slot.default is None
        else literals.of(each.slot.default, each.shape)
        for each in struct.fields
    ]
    type = names.declared(struct.name)
    required = [_declared(names, each) for each in struct.required]
    made = text.initialiser(f"{type} kb_made = ", [str(len(struct.fields)), *values], 4)
    head = f"static inline {type} {names.maker(struct.name)}"
    if len(head) + len("(void) {") > text.WIDTH:
        head = f"static inline {type}\n{names.maker(struct.name)}"
    return Maker(text.signature(head, required, " {"), [*literals.statics, made])


def _constant(names: Names, constant: model.Constant) -> Constant:
    name, shape = names.constant(constant.name), names.abi.constant_shapes[constant.name]
    literals = Literals(names, f"{name}_items")
    value = literals.of(constant.value, shape)
    if shapes.is_flat(shape):
        return Constant(constant.doc, [], f"#define {name} (({names.type(shape)}){value})")
    definition = f"static {declare(names.unchanging(shape), name)} = {value};"
    return Constant(constant.doc, literals.statics, definition)
