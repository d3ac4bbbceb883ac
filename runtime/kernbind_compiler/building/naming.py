"""The instances that a source names, and what to tell a user who named one wrongly."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from kernbind_compiler.adapt.unit import Unit
from kernbind_compiler.cache.builds import remembered
from kernbind_compiler.cache.key import digest
from kernbind_compiler.image.lookup import parameters_of
from kernbind_compiler.image.names import stem
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.instances.search import Found, find_instances
from kernbind_compiler.outline.describe import Describer
from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic, Severity

_IN_ENTRY = re.compile(r"in the entry `(.*?)`: ")
_FOLLOWS_ANOTHER = "Error in parsing name expression"
_AMBIGUOUS = "cannot determine which instance of overloaded function"
_CUT_SHORT = "..."


def instances_in(unit: Unit, options: Options, describer: Describer) -> Found:
    outlines, macros = unit.outlines, unit.outlines.macros
    signs = frozenset({"template"}), frozenset({"__global__"})
    in_macro = any(all(macros.may_give([name], each) for each in signs) for name in macros)
    if not (describer.templates() or in_macro) or not unit.host.is_suspected():
        return Found((), True)
    ahead = "".join(f"#define {name} {body}\n" for name, body in options.defines)
    ahead += "".join(f"#define {name} 1\n" for name in unit.switches())
    ahead += "".join(unit.forwards.get(name, "") for name in options.pre_includes)

    def search() -> tuple[str, ...]:
        names, is_complete = find_instances(outlines, ahead)
        return names if is_complete else (*names, _CUT_SHORT)

    # Apart from the build, so that the build of each instance need not search again.
    names = remembered(digest([each.text for each in outlines.files.values()], ahead), search)
    found = [each for each in names if each != _CUT_SHORT]
    if not (options.relocatable or in_macro):  # A prototype alone has nothing to compile.
        defined = {name for _, each in outlines.walk() if each.has_body for name in each.names}
        elsewhere = set(map(stem, describer.templates())) - defined
        found = [each for each in found if stem(each) not in elsewhere]
    return Found(tuple(found), _CUT_SHORT not in names)


def faulty_entry(diagnostic: ProgramDiagnostic) -> str | None:
    """The entry whose own text an error lies in."""
    found = _IN_ENTRY.match(diagnostic.message)
    return found[1] if found and diagnostic.severity is Severity.ERROR else None


def with_parameters(
    diagnostics: Iterable[ProgramDiagnostic], unit: Unit
) -> tuple[ProgramDiagnostic, ...]:
    """The first error in each entry shows the parameters of the template that it means."""
    told, seen = [], set()
    for each in diagnostics:
        if (entry := faulty_entry(each)) and entry not in seen:
            seen.add(entry)
            heads = Describer(unit.outlines).heads()
            meant = dict.fromkeys(name for name, _ in heads if stem(name) == stem(entry))
            if meant:
                shown = parameters_of(heads, list(meant)).rstrip()
                if _AMBIGUOUS in each.message and is_overloaded(unit.outlines, stem(entry)):
                    shown += f"\n  Pick an overload by adding its parameter types: {entry}(...)."
                each = replace(each, message=f"{each.message}\n  It is declared as:\n{shown}")
        elif entry and _FOLLOWS_ANOTHER in each.message:
            continue
        told.append(each)
    return tuple(told)


def is_overloaded(outlines: Outlines, name: str) -> bool:
    return sum(name in each.names and each.has_body for _, each in outlines.walk()) > 1
