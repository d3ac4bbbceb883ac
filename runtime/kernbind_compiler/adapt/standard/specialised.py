"""Templates of `std` that a source specialises.

Others are CCCL's under another name. Those cannot be specialised in `std`, and a trait's `_v` would
quietly ignore a specialisation, or the lack of one that was set aside.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from kernbind_compiler.adapt.standard.definitions import include_for
from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic

ERROR = re.compile(r'^class "cuda::std::(?:__\d+::)?(\w+)<.*" cannot be specialized')
_OF_NUMBERS = "integral floating_point arithmetic fundamental compound scalar signed unsigned"
_FAMILY = [
    *(f"is_{kind}{end}" for kind in _OF_NUMBERS.split() for end in ("", "_v")),
    *("integral", "floating_point", "signed_integral", "unsigned_integral"),
]
_CLASSES = re.compile(r"is_\w+(?<!_v)|numeric_limits|less|greater|equal_to|plus|multiplies")


def traits_in(outlines: Outlines) -> list[str]:
    return [
        name
        for file in outlines.files.values()
        for each in file.declarations
        if "template" in each.head and (each.scope == ("std",) or each.owner == "std")
        for name in each.names[:1]
        if name.startswith("is_")
    ]


def definitions(outlines: Outlines, errors: Iterable[ProgramDiagnostic]) -> dict[str, str]:
    """By their names, for the traits in the source and for what these errors are about."""
    texts: dict[str, str] = {}
    blamed = (found[1] for each in errors if (found := ERROR.match(each.message)))
    for name in (*traits_in(outlines), *blamed):
        if name in _FAMILY:
            texts |= dict.fromkeys(_FAMILY, "#include <kernbind/traits.cuh>")
        elif _CLASSES.fullmatch(name) and (include := include_for(name)):
            own = f"template <class... T> struct {name} : ::cuda::std::{name}<T...> {{}};"
            texts[name] = f"{include}\nnamespace std {{ {own} }}"
            if name.startswith("is_"):
                value = f"template <class... T> constexpr bool {name}_v = {name}<T...>::value;"
                texts[f"{name}_v"] = f"namespace std {{ {value} }}"
    return {f"std::{name}": text for name, text in texts.items()}
