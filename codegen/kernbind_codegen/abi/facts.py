"""What a caller relies on, as lines that it hands to the library when it connects.

A line is a name, then words. The library accepts a line if it has one of that name with all of
those words, so that whatever a later release may add is no mismatch. A struct's keep their places.
"""

from collections.abc import Iterator

from ..words import snake_case
from .model import Abi, Function
from .shapes import word

REVISION = 1
"""Of all that does not come from the spec: the fixed types, the services, and these lines."""


def facts(abi: Abi) -> list[str]:
    return [" ".join(line) for line in _lines(abi)]


def _lines(abi: Abi) -> Iterator[list[str]]:
    yield ["abi", f"revision:{REVISION}"]
    for handle in abi.handles:
        yield [f"handle:{handle.node.name}"]
    for enum in abi.enums:
        yield [f"enum:{enum.name}", *(f"{case.name}={case.value}" for case in enum.cases)]
    for union in abi.unions:
        yield [f"union:{union.node.name}", *(variant.name for variant in union.variants)]
    for struct in abi.structs.values():
        fields = (f"{f.slot.name}:{word(f.shape)}@{f.offset}" for f in struct.fields)
        yield [f"struct:{struct.name}", *fields]
    for function in abi.functions:
        options = [snake_case(function.options.name)] if function.options else []
        yield [function.symbol, _signature(function), *options]


def _signature(function: Function) -> str:
    parameters = ",".join(word(parameter.shape) for parameter in function.parameters)
    return f"({parameters}){word(function.result) if function.result else ''}"
