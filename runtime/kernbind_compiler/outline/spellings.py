"""Which of the C++ types for one element type a source expects: `__half` or `c10::Half`, say."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kernbind_compiler.includes import known
from kernbind_compiler.outline.files import Outlines

_LONG = r"long(?: int)?(?! long| double)"
# Each spelling, and how a source shows that it uses it, in tokens with a space between them.
# Where a source shows no preference, their order here decides.
_SPELLINGS = {
    "bool": {"bool": ""},
    "int8": {"signed char": "int8_t|signed char", "char": r"(?<=[<,] )char(?= [,>])"},
    "int16": {"short": ""},
    "int32": {"int": ""},
    "int64": {
        "int64_t": "int64_t",
        "long long": r"(?<!unsigned )long long(?: int)?",
        "long": rf"(?<!unsigned )(?<!long ){_LONG}",
    },
    "uint8": {"unsigned char": ""},
    "uint16": {"unsigned short": ""},
    "uint32": {"unsigned int": ""},
    "uint64": {
        "uint64_t": "uint64_t",
        "unsigned long long": "unsigned long long(?: int)?",
        "unsigned long": rf"unsigned {_LONG}|(?<=[<,] )size_t(?= [,>])",
    },
    "float8_e4m3fn": {"__nv_fp8_e4m3": "__nv_fp8_e4m3", "c10::Float8_e4m3fn": "k?Float8_e4m3fn"},
    "float8_e5m2": {"__nv_fp8_e5m2": "__nv_fp8_e5m2", "c10::Float8_e5m2": "k?Float8_e5m2"},
    "float16": {"c10::Half": r"k?Half|\w*DISPATCH\w*_(?:HALF|REDUCED)\w*", "__half": "(?:__)?half"},
    "bfloat16": {"c10::BFloat16": "k?BFloat16", "__nv_bfloat16": "(?:__)?nv_bfloat16"},
    "float32": {"float": ""},
    "float64": {"double": ""},
    **{
        f"complex{bits}": {
            f"c10::complex<{part}>": r"c10 :: complex|\w*DISPATCH\w*_COMPLEX\w*",
            f"cuda::std::complex<{part}>": "(?:std|thrust) :: complex",
            f"cu{part.title()}Complex": rf"cu(?:fft)?{name}Complex",
        }
        for bits, part, name in [(64, "float", "(?:Float)?"), (128, "double", "Double")]
    },
}
_ONLY_IF_SEEN = {"char", "int64_t", "uint64_t", "cuFloatComplex", "cuDoubleComplex"}
_INCLUDED = re.compile(r'# include (?:< |")(\w+) ?/')
_TESTS_A_TYPE = re.compile(r"\b(?:is_same\w*|same_as|template < >) [^;{]{0,200}")


class Spellings:
    def __init__(self, outlines: Outlines, entries: Sequence[str]) -> None:
        lines = (
            line
            for file in outlines.files.values()
            for line in (file.tokens.code, *file.tokens.directives)
        )
        text = " ; ".join(" ".join(token.text for token in line) for line in lines)
        asked = re.findall(r"\w+|::|\S", ";".join(entries))
        self._text = f"{text} ; {' '.join(asked)}"
        self._has_torch = any(known.is_torch(f"{top}/") for top in _INCLUDED.findall(text))
        tests = " ".join(_TESTS_A_TYPE.findall(text))
        signs = (sign for spellings in _SPELLINGS.values() for sign in spellings.values())
        self._signs = {sign: (_shows(tests, sign), _shows(text, sign)) for sign in signs}

    def of(self, template: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """A type that its instances have comes first, then one that is tested for, then any."""
        name = re.escape(template.rpartition("::")[2])
        instances = " ".join(re.findall(rf" {name} (< [^;({{]{{0,200}})", self._text))
        return tuple((each, self._ranked(each, instances)) for each in _SPELLINGS)

    def _ranked(self, element: str, instances: str) -> tuple[str, ...]:
        evidence = {
            spelling: (_shows(instances, sign), *self._signs[sign])
            for spelling, sign in _SPELLINGS[element].items()
            if self._has_torch or not spelling.startswith("c10::")
        }
        possible = (each for each in evidence if any(evidence[each]) or each not in _ONLY_IF_SEEN)
        return tuple(sorted(possible, key=evidence.__getitem__, reverse=True))


def _shows(text: str, sign: str) -> bool:
    return bool(sign and re.search(rf"\b(?:{sign})\b", text))
