"""Tells the user what host code was set aside."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kernbind_compiler.adapt.host.blanks import missing_name
from kernbind_compiler.outline.declarations import Declaration, Kind
from kernbind_compiler.outline.files import Outline
from kernbind_compiler.outline.macros import Macros
from kernbind_compiler.outline.tokens import is_name
from kernbind_contract import ProgramDiagnostic, Severity, SourceLocation

_UNUSED = re.compile(r'\w+ "(?:[^"(]*::)?(\w+)[^"]*" was (?:declared|set) but never')
_NAMED = 4


def amended(
    diagnostics: Iterable[ProgramDiagnostic],
    aside: list[tuple[Declaration, Outline]],
    macros: Macros,
) -> Iterator[ProgramDiagnostic]:
    """With the reason why a name is missing, and no warning for what only host code uses."""
    places = {n: (file, each) for each, file in aside if not each.is_import for n in each.names}
    used = macros.expand(
        token.text for each, file in aside for token in file.tokens.between(each.start, each.end)
    )
    for diagnostic in diagnostics:
        if (name := missing_name(diagnostic)) in places:
            file, declaration = places[name]
            advice = (
                f"`{name}`, at {file.name}:{file.line(declaration.start)}, is host code. "
                "Mark it __device__ to use it in a kernel."
            )
            yield replace(diagnostic, message=f"{diagnostic.message}\n  {advice}")
        elif not (unused := _UNUSED.match(diagnostic.message)) or unused[1] not in used:
            yield diagnostic


def summary(aside: list[tuple[Declaration, Outline]]) -> ProgramDiagnostic:
    functions_first = sorted((d for d, _ in aside), key=lambda d: d.kind is not Kind.FUNCTION)
    labels = (next(filter(is_name, [*each.names, *each.head]), "") for each in functions_first)
    names = sorted(dict.fromkeys(filter(None, labels)), key=lambda name: name != "main")
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    first, file = aside[0]
    return ProgramDiagnostic(
        severity=Severity.INFO,
        message=f"host code was set aside: {', '.join(names[:_NAMED])}{more}",
        location=SourceLocation(file=file.name, line=file.line(first.start)),
    )
