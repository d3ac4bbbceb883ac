"""Finds out that no template of a source can compile, since each lacks a name such as a macro."""

from __future__ import annotations

import re
from dataclasses import replace

from kernbind_compiler.adapt.advice import UNRESOLVED, defining
from kernbind_compiler.adapt.host.blanks import missing_name
from kernbind_compiler.adapt.switches import hiding, hiding_kernels
from kernbind_compiler.building.naming import faulty_entry
from kernbind_compiler.building.trials import Trial
from kernbind_compiler.image.model import Image
from kernbind_compiler.image.names import demangle, stem
from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic

_UNSEEN = 'identifier "{0}" is undefined|has no member "{0}"|name followed by "::"'


def lacking(image: Image, trial: Trial) -> list[ProgramDiagnostic]:
    """An error for each such name, or none if a template may compile.

    The compiler reads a template only for an instance, so this tries one of each.
    """
    errors: dict[str, ProgramDiagnostic] = {}
    for template in image.templates:
        named = [each for each in image.instances if each.partition("<")[0] == template]
        guessed = [each for own in trial.guesses([template]) for each in own]
        for instance in [*named[:1], *guessed[:1]]:
            if trial.sift([instance]):
                return []
            error = trial.reasons[instance]
            if reason := _reason(template, error, trial.source_of(template)):
                errors.setdefault(reason, replace(error, message=f"no kernel compiles: {reason}"))
                break
        else:
            return []
    return list(errors.values())


def _reason(template: str, error: ProgramDiagnostic, outlines: Outlines) -> str | None:
    """Why no other instance can compile either, if that is sure."""
    if faulty_entry(error):
        is_unseen = re.search(_UNSEEN.format(stem(template)), error.message)
        macros = hiding_kernels(outlines) if is_unseen else []
        asked = f"Define what that asks for: {', '.join(macros)}."
        return f"they are under an #if\n  {asked}" if macros else None
    if (found := UNRESOLVED.search(error.message)) and "<" not in demangle(found[1]):
        return error.message
    first, name = error.message.partition("\n")[0], missing_name(error)
    if name and "is host code" in error.message:
        return error.message
    if name and (macros := hiding(outlines, name)):
        return f"{first}\n  It is under an #if. Define what that asks for: {', '.join(macros)}."
    # Other template arguments may have that member, or bring that function from their namespace.
    is_called = any(re.search(rf"\b{name}\s*\(", file.text) for file in outlines.files.values())
    if first.startswith("identifier") and name and not is_called:
        return f"{first}\n  {defining(name)}"
    return None
