"""Takes off words that nvcc ignores where they stand, and that NVRTC refuses."""

from __future__ import annotations

from collections.abc import Iterable

from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic


def drop_restrict(
    outlines: Outlines, patches: Patches, errors: Iterable[ProgramDiagnostic]
) -> bool:
    """From a type that turns out to be no pointer."""
    changed = False
    for error in errors:
        for file, offset in outlines.offsets(error.location):
            line = file.line(offset)
            tokens = file.tokens.between(file.line_starts[line - 1], len(file.text))
            for at, token in enumerate(tokens):
                if file.line(token.start) > line:
                    break
                if token.text.startswith("__restrict") and tokens[at - 1].text not in ("*", "&"):
                    changed |= patches.write(file, token.start, token.end)
    return changed


def drop_host(outlines: Outlines, patches: Patches, errors: Iterable[ProgramDiagnostic]) -> bool:
    """From a variable or a type. A macro that stands for both spaces leaves the other."""
    changed = False
    for error in errors:
        for file, offset in outlines.offsets(error.location):
            for token in file.tokens.between(offset, offset + 1):
                words = outlines.macros.expand([token.text]).difference(outlines.macros)
                if words in ({"__host__"}, {"__host__", "__device__"}):
                    rest = "".join(words - {"__host__"})
                    changed |= patches.write(file, token.start, token.end, rest)
    return changed
