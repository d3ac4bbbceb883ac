"""Tells from its errors that a source is C++20. NVRTC starts with C++17, as nvcc does."""

from __future__ import annotations

import re

from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic

FLAG = "-std=c++20"
_SYNTAX = re.compile(
    r"\bconcept \w+ =|[>)] (?:const |noexcept )*requires [\w(!]|^requires [\w(!]"
    r"|\bconst(?:eval|init) \w|<= >|\busing enum\b|\bexplicit \(|\[ [&=]? ?\] < (?:class|typename)"
    r"|\bstd :: (?:(?:(?:un)?signed_)?integral|floating_point|same_as|convertible_to)\b"
)
_SAYS_SO = re.compile(r'[cC]\+\+ ?20|"auto" is not allowed here|floating-point template parameter')
# No standard would help with these.
_LACKS = re.compile(
    r'identifier "(?!char8_t)\w+" is undefined|name followed by|.* has no member'
    r"|(?:cannot|could not) open source"
)


def is_shown(outlines: Outlines, error: ProgramDiagnostic) -> bool:
    """Whether the error's message or its line is sure to be of C++20."""
    for file, offset in outlines.offsets(error.location):
        line = file.line(offset)
        start, end = [*file.line_starts[line - 1 : line + 1], len(file.text)][:2]
        if _SYNTAX.search(" ".join(token.text for token in file.tokens.between(start, end))):
            return True
    return bool(_SAYS_SO.search(error.message.partition("\n")[0]))


def changes_layout(outlines: Outlines) -> bool:
    """nvcc heeds `[[no_unique_address]]` in C++17 too. NVRTC quietly ignores it there."""
    files = (each for each in outlines.files.values() if "no_unique_address" in each.text)
    return any(token.text == "no_unique_address" for file in files for token in file.tokens.code)


def may_help(error: ProgramDiagnostic) -> bool:
    return error.location is not None and not _LACKS.match(error.message)
