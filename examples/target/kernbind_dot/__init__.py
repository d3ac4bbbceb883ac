"""A target that draws which of a spec's types leads to which, for Graphviz."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kernbind_codegen.output import Tree, banner
from kernbind_codegen.spec import Spec, model
from kernbind_codegen.spec.types import Declared, Type, walk
from kernbind_codegen.templating import environment

SHAPES: dict[type[model.Node], str] = {
    model.Handle: "ellipse",
    model.Record: "box",
    model.Error: "octagon",
    model.Enum: "note",
    model.Union: "diamond",
}


def render(spec: Spec, runtime: str = "") -> Tree:
    spec = spec.for_target("dot")
    source = Path(spec.source.file)
    template = environment(__name__, {}).get_template("graph.jinja")
    graph = template.render(
        banner=banner(source.name),
        nodes={each.name: SHAPES[type(each)] for each in spec.declarations if type(each) in SHAPES},
        edges=[
            (start, label, part.name)
            for start, label, type in _steps(spec)
            for part in walk(type)
            if isinstance(part, Declared)
        ],
    )
    return {PurePosixPath(f"{source.stem}.dot"): graph}


def _steps(spec: Spec) -> Iterator[tuple[str, str, Type]]:
    for each in spec.declarations:
        yield from ((each.name, field.name, field.type) for field in model.slots_of(each))
    for union in spec.all(model.Union):
        yield from ((union.name, "", variant) for variant in union.variants)
    for member in spec.members:
        if member.receiver:
            yield member.receiver.name, member.public_name, member.result
