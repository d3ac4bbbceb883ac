"""Makes a `throw` in a `constexpr` function a trap.

nvcc runs such a function as it compiles, to give a constant. NVRTC takes it for device code.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from kernbind_compiler.adapt.host.spaces import COMPILE_TIME, is_marked
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.outline.tokens import Token, pair_brackets
from kernbind_contract import ProgramDiagnostic

ERROR = "^device code does not support exception handling"
# It is no constant, so a constant that comes to it is still an error.
DEFINITIONS = """struct __kb_thrown {
    template <class _T> __device__ operator _T() const { for (;;) __trap(); }
};
[[noreturn]] __device__ inline __kb_thrown __kb_throw() { for (;;) __trap(); }
"""


def trap(outlines: Outlines, patches: Patches, errors: Iterable[ProgramDiagnostic]) -> bool:
    changed = False
    for error in errors:
        for file, offset in outlines.offsets(error.location):
            for _, each in outlines.at(error.location):
                tokens = file.tokens.between(offset, each.end)
                is_constant = COMPILE_TIME & outlines.macros.expand(each.head)
                if is_constant and not is_marked(outlines.macros, each) and (end := _end(tokens)):
                    changed |= patches.write(file, offset, end, "__kb_throw()")
    return changed


def _end(tokens: Sequence[Token]) -> int:
    """Of the `throw` expression with which these start. Zero if a macro holds it."""
    if not tokens or tokens[0].text != "throw":
        return 0
    closers, at = pair_brackets(tokens), 1
    while at < len(tokens) and tokens[at].text not in (";", ")", ":", ",", "}"):
        at = closers.get(at, at) + 1
    return tokens[at - 1].end
