"""Takes the body from a method that does not compile, in case kernels need the rest of its class.

Its declaration stays, so overloads and layouts do not change, and a call is sure to be unresolved.
A field's default value goes in the same way, since it is part of the constructors.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

from kernbind_compiler.adapt.host.blanks import spans
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.image.names import demangle
from kernbind_compiler.outline.declarations import Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import pair_brackets
from kernbind_contract import ProgramDiagnostic

DEFINITIONS = "template <class _T> __device__ _T __kb_absent();\n"
_UNDEFINED = re.compile(r"^\.extern\s+\.func\s+(?:\(.*?\)\s*)?(_Z\w+)", re.M)
_CALLED = re.compile(r"\boperator\b|\w++(?=[(<\[])")


class Bodies:
    def __init__(self, outlines: Outlines, patches: Patches, exports: Iterable[str]) -> None:
        """`exports` are the functions that other files call."""
        self._outlines, self._patches = outlines, patches
        self._stays = {"__global__", "auto", *exports}
        self._removed: set[str] = set()

    def remove(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Remove those that these errors lie in. False if there is none."""
        changed = False
        # What is instantiated is used.
        for error in (each for each in errors if "instantiation of" not in each.message):
            for file, offset in self._outlines.offsets(error.location):
                for _, each in self._outlines.at(error.location):
                    head = self._outlines.macros.expand(each.head)
                    is_member = each.owner or each not in file.declarations
                    is_method = is_member and each.kind is Kind.FUNCTION and each.has_body
                    if is_method and self._stays.isdisjoint([*head, *each.names]):
                        changed |= self._remove(file, each, offset)
                    elif is_member and each.kind is Kind.VARIABLE and len(each.names) == 1:
                        changed |= "static" not in head and self._remove_default(file, each, offset)
        return changed

    def are_called(self, ptx: str) -> bool:
        """Only the assembler would notice, and not every build runs it."""
        undefined = map(demangle, _UNDEFINED.findall(ptx) if self._removed else ())
        return not self._removed.isdisjoint(_CALLED.findall(" ".join(undefined)))

    def _remove_default(self, file: Outline, field: Declaration, offset: int) -> bool:
        tokens = file.tokens.between(field.start, field.end)
        start = next((b.start for a, b in pairwise(tokens) if a.text == "="), field.end)
        call = f"__kb_absent<decltype({field.names[0]})>()"
        end = tokens[-1].start
        is_new = start <= offset < end and self._patches.write(file, start, end, call)
        self._removed |= {"__kb_absent"} if is_new else set()
        return is_new

    def _remove(self, file: Outline, function: Declaration, offset: int) -> bool:
        start = _body_start(file, function)
        if not start <= offset < function.end or not self._patches.write(
            file, start, start + 1, ";"
        ):
            return False
        self._removed.update(function.names)
        # Outside its class, only a specialisation of a method may be declared again.
        first = function.start if function.owner and not function.is_special else start + 1
        for span in spans(file, Declaration(function.scope, first, function.end)):
            self._patches.write(file, *span)
        return True


def _body_start(file: Outline, function: Declaration) -> int:
    """Of its brace, or of a constructor's initialisers."""
    tokens = file.tokens.between(function.start, function.end)
    closers, at = pair_brackets(tokens), 0
    while at < len(tokens) and tokens[at].text not in ("{", ":"):
        at = closers.get(at, at) + 1
    return tokens[at].start if at < len(tokens) else function.end
