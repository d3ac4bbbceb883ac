"""Makes `constexpr` those `const` numbers that others are computed from.

nvcc folds `const double dt = dx / 2` as it compiles, so kernels may read it. NVRTC does so only if
`dx` is `constexpr`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kernbind_compiler.adapt.edits import edited
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.inputs.splicing import Edit
from kernbind_compiler.outline.declarations import Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import Token
from kernbind_contract import ProgramDiagnostic

IN_CLASS = "cannot have an in-class initializer"
"""For `static const float pi = 3.14f`, which GCC allows in a class."""
_CAST = re.compile(r"(signed char|u?int8_t|uchar|u8|(?i:byte)) \* \)$")
_NOT_PLAIN = frozenset({"*", "extern", "constexpr", "volatile", "__device__", "__constant__"})


def with_constant_strings(text: str) -> str:
    """NVRTC folds a string's cast to `unsigned char*` only if it goes by way of `void*`."""
    return edited(text, _casts_of_strings)


def _casts_of_strings(tokens: Sequence[Token]) -> Iterator[Edit]:
    for at, token in enumerate(tokens):
        if token.text[0] == '"' and _CAST.search(" ".join(t.text for t in tokens[at - 4 : at])):
            yield Edit(token.start, token.start, "(void*)")


class Constants:
    def __init__(self, outlines: Outlines, patches: Patches) -> None:
        self._outlines, self._patches = outlines, patches
        self._plain = defaultdict[str, list[tuple[Outline, Declaration]]](list)
        for file in outlines.files.values():
            for each in file.declarations:
                is_constant = each.kind is Kind.VARIABLE and "const" in each.head
                if is_constant and _NOT_PLAIN.isdisjoint(outlines.macros.expand(each.head)):
                    for name in each.names:
                        self._plain[name].append((file, each))

    def fold(self, errors: Sequence[ProgramDiagnostic]) -> bool:
        """Take in the constants behind these errors. False if there are no more."""
        pending = [each for error in errors for each in self._outlines.at(error.location)]
        before = len(self._plain)
        members = [
            self._make_constexpr(file, each)
            for error in errors
            if IN_CLASS in error.message
            for file, each in self._outlines.at(error.location)
            if each.kind is Kind.VARIABLE and {"static", "const"} <= {*each.head}
        ]
        while pending:
            for word in self._outlines.words(*pending.pop()):
                for home, each in self._plain.pop(word, ()):
                    self._make_constexpr(home, each)
                    pending.append((home, each))
        return len(self._plain) < before or any(members)

    def _make_constexpr(self, file: Outline, constant: Declaration) -> bool:
        tokens = file.tokens.between(constant.start, constant.end)
        const = next((token for token in tokens if token.text == "const"), None)
        return bool(const and self._patches.write(file, const.start, const.end, "constexpr"))
