"""Makes a `throw` in a `constexpr` function a trap.

nvcc runs such a function as it compiles, to give a constant. NVRTC takes it for device code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from kernbind_compiler.adapt.host.spaces import COMPILE_TIME, is_marked
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.outline.declarations import Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import Token, pair_brackets
from kernbind_contract import ProgramDiagnostic

ERROR = "^device code does not support exception handling"
# It is no constant, so a constant that comes to it is still an error.
DEFINITIONS = """struct __kb_thrown {
    template <class _T> __device__ operator _T&() const { for (;;) __trap(); }
};
[[noreturn]] __device__ inline __kb_thrown __kb_throw() { for (;;) __trap(); }
"""


def trap(outlines: Outlines, patches: Patches, errors: Iterable[ProgramDiagnostic]) -> bool:
    changed = False
    for file, each in dict.fromkeys(found for e in errors for found in outlines.at(e.location)):
        is_constant = COMPILE_TIME & outlines.macros.expand(each.head)
        if each.kind is Kind.FUNCTION and is_constant and not is_marked(outlines.macros, each):
            for home, tokens in _runs(outlines, file, each):
                for start, end in _throws(tokens):
                    changed |= patches.write(home, start, end, "__kb_throw()")
    return changed


def _runs(
    outlines: Outlines, file: Outline, function: Declaration
) -> Iterator[tuple[Outline, Sequence[Token]]]:
    """Its own tokens, and those of the macros that it may use."""
    yield file, file.tokens.between(function.start, function.end)
    words = outlines.words(file, function)
    yield from ((home, body) for home, name, _, body in outlines.definitions() if name in words)


def _throws(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The span of each `throw` expression."""
    closers = pair_brackets(tokens)
    for first in (at for at, token in enumerate(tokens) if token.text == "throw"):
        at = first + 1
        while at < len(tokens) and tokens[at].text not in (";", ")", ":", "}"):
            at = closers.get(at, at) + 1
        yield tokens[first].start, tokens[at - 1].end
