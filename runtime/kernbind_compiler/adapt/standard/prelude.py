"""The text that is compiled ahead of a source, and how it gives way to the source's own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache

from kernbind_compiler.adapt.standard.containers import announced, container
from kernbind_compiler.adapt.standard.definitions import (
    complex_maths,
    definition,
    promotion,
)
from kernbind_compiler.includes import known
from kernbind_compiler.inputs import lexical
from kernbind_contract import ProgramDiagnostic, Severity

_WORD = re.compile(
    rf"{lexical.COMMENT}|{lexical.STRING}|#\s*include[^\n]*"
    # A keyword may stand before a name that starts with `::`.
    r"|(?:using|typedef|typename|return|const|constexpr|static|else)\b"
    r"|(?P<name>\w++(?:\s*+::\s*+\w++)*+)",
    re.DOTALL,
)
_OPENED = re.compile(r"\bnamespace\s+(?:::)?(\w+)")
_SUPPLIED = re.compile(r"<kernbind: (.*)>")
UNDEFINED = re.compile(
    r'^(?:identifier "(\w+)" is undefined|(\w+) is not a template'
    r'|namespace "(\w+)" has no member (?:class )?"(\w+)")'
)
UNQUALIFIED = "(?:name followed by|qualified name is not allowed)"
NO_CLASS = "not a class or struct name|expected an identifier"
"""For a base, or a specialised template, that is not declared."""
AMBIGUOUS = re.compile(r'^more than one instance of overloaded function "(?:std::)?(\w+)"')
_CLASH = re.compile(
    "redeclaration|already|incompatible with|cannot overload|expected an identifier"
    "|expected either a definition or a tag name"
)
_REDEFINED = re.compile(r"incompatible redefinition of .* of (<kernbind: |.*/kernbind/torch/)")
_OF_GCC = re.compile(r"\s*#\s*pragma\s+(GCC|clang|omp|warning|comment|region|endregion)\b")
_HAS_DRIVER = re.compile(r"cuda(Typedefs|GL)?\.h|(ATen|c10)/cuda/.*|helper_cuda_drvapi\.h")
_DRIVER_NAME = re.compile(r"CU[a-z]\w+|CU_\w+|CUDA_(SUCCESS|ERROR_\w+)|cuuint\d+_t")
_NARROW_FLOATS = re.compile(r"torch/(half|float8)\.cuh")
_IN_PRELUDE = "__KB_IN_PRELUDE"

# What a header that is stood in for would have brought along: its name, the names that a source
# must use to need it, and the text.
_LIBRARIES = rf"{known.TORCH}|(cub|thrust)/.*|(cublas|cudnn|cusparse|cusolver|cufft|nccl).*"
_SAMPLES = r"(.*/)?(helper_\w+|cutil\w*)\.h|sys/param\.h"
_VECTOR_MATHS = re.compile(r"(.*/)?(helper|cutil)_math\.h")
_GL = {
    **{name: name for name in ("short", "int", "float", "double")},
    **{f"u{name}": f"unsigned {name}" for name in ("short", "int")},
    "ubyte": "unsigned char",
    "enum": "unsigned",
    "sizei": "int",
}
_BROUGHT = [
    (_LIBRARIES, r"cublas(?!\w*Handle)\w+_t|CUBLAS_\w+", "#include <kernbind/cublas.cuh>"),
    (_LIBRARIES, r"(__)?half2?|__\w*2half\w*|__half\w+", "#include <cuda_fp16.h>"),
    (_LIBRARIES, r"(__)?nv_bfloat162?|__\w*bfloat16\w*", "#include <cuda_bf16.h>"),
    (_LIBRARIES, r"__nv_fp8\w*", "#include <cuda_fp8.h>"),
    (_LIBRARIES, r"(make_)?cu(fft)?(Float|Double)?Complex\w*", "#include <cuComplex.h>"),
    (_LIBRARIES, r"cuC(real|imag|onj|add|sub|mul|div|abs|fma)f?", "#include <cuComplex.h>"),
    (
        _LIBRARIES,
        r"cufft((Double)?(Complex|Real)|Callback\w+)|CUFFT_\w+",
        "#include <kernbind/cufft.cuh>",
    ),
    (_LIBRARIES, "cufftHandle", "typedef int cufftHandle;"),
    (known.TORCH, "atomicAdd", "#include <kernbind/torch/atomic.cuh>"),
    (_LIBRARIES, r"CUDART_(?!VERSION|CB)\w+", "#include <math_constants.h>"),
    (_LIBRARIES, r"CUB_(PTX_\w+|RUNTIME_FUNCTION)", "#include <cub/util_arch.cuh>"),
    *((r"(GL|GLFW|GLUT|OpenGL|glad)/.*", f"GL{n}", f"typedef {t} GL{n};") for n, t in _GL.items()),
    (r"opencv2?/.*", "uchar", "typedef unsigned char uchar;"),
    (r"[wW]indows\.h", "BYTE", "typedef unsigned char BYTE;"),
    (_SAMPLES, "MAX", "#define MAX(a, b) ((a) > (b) ? (a) : (b))"),
    (_SAMPLES, "MIN", "#define MIN(a, b) ((a) < (b) ? (a) : (b))"),
]


class Prelude:
    def __init__(self, external: Sequence[str], macros: Iterable[str]) -> None:
        """`external` are the included headers that are not local, and `macros` the source's own."""
        self._external, self._macros = external, set(macros)
        self._has_own_cub = "CUB_NS_PREFIX" in self._macros
        self.stand_ins: dict[str, str] = {}
        """The text of each absent header."""
        self._files: dict[str, str] = {}
        self._names_in = cache(_names)  # Most files are the same in every attempt.
        self._used: dict[str, None] = {}
        self._asked: dict[str, None] = {}
        self._added: dict[str, str] = {}
        self._withdrawn: set[str] = set()
        self._supplied: dict[str, str] = {}

    def text(self) -> str:
        texts = (f'#line 1 "<kernbind: {name}>"\n{text}\n' for name, text in self._supplied.items())
        text = "".join(texts)
        return text and f"#define {_IN_PRELUDE}\n{text}#undef {_IN_PRELUDE}\n"

    def supply(self, files: Sequence[tuple[str, str]], more: Iterable[str]) -> bool:
        """Define the standard names in these named texts, and in `more`. False if none is."""
        self._files = dict(files)
        texts = [*(text for _, text in files), *more]
        used = self._used = {name: None for text in texts for name in self._names_in(text)}
        if self._uses_driver():
            used |= dict.fromkeys(["uint32_t", "uint64_t"])
        self._supplied = dict(self._added)
        for name in [*used, *self._asked]:
            self._supply(name)
        if {"std::complex", "thrust::complex"} & self._supplied.keys():
            self._supplied |= {f"{name}()": text for name in used if (text := complex_maths(name))}
        if any(name.endswith(("numeric_limits", "::native")) for name in self._supplied):
            for kind in _NARROW_FLOATS.findall("".join(self._supplied.values())):
                self._supplied[f"limits of {kind}"] = f"#include <kernbind/torch/{kind}_limits.cuh>"
        return len(self._supplied) > len(self._added)

    def stand_in(self) -> bool:
        """Replace the headers that NVRTC lacks, and supply what they bring. False if none is."""
        empty = [n for n in self._external if n in known.STANDARD or known.is_host_only(n)]
        if self._uses_driver():
            empty += ["stdint.h", "stdlib.h"]
            self._supplied["cuda.h"] = "#include <cuda.h>"
        elif "cuda.h" in self._external:  # It is long, and few kernels use any of it.
            empty.append("cuda.h")
        if any("thrust/random" in text for text in self._supplied.values()):
            # The one of CUDA 13.0 includes these.
            empty += ["cmath", "cstddef", "cstdint", "iostream", "limits"]
        for headers, names, text in _BROUGHT:
            if any(re.fullmatch(headers, name) for name in empty):
                wanted = filter(re.compile(names).fullmatch, self._used)
                # A source's macro for a type may be in a branch that is not taken, as for HIP.
                own = self._macros if text.startswith("#define") else set()
                if (word := next(wanted, None)) and word not in own | self._withdrawn:
                    self._supplied[word] = text
        maths = filter(_VECTOR_MATHS.fullmatch, self._external)
        self.stand_ins = {name: _stand_in(name) for name in empty}
        self.stand_ins |= dict.fromkeys(maths, "#include <kernbind/vector_maths.cuh>\n")
        if "compare" in self._external:
            self.stand_ins["compare"] = "#include <kernbind/compare.cuh>\n"
        return bool(self.stand_ins)

    def withdraw(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Stop supplying the names that these errors clash with."""
        before = len(self._withdrawn)
        for error in errors:
            if name := _blamed(error):
                self._withdrawn.add(name)
            elif word := self._word_at(error):
                self._withdrawn |= {word, f"std::{word}"} & self._supplied.keys()
        return len(self._withdrawn) > before

    def ask(self, errors: Sequence[ProgramDiagnostic]) -> bool:
        """Supply the undefined names that a macro pastes together, or `using namespace` hides."""
        lines = (self._line_at(each) for each in errors if re.match(UNQUALIFIED, each.message))
        if self._has_own_cub and any("cub::" in line for line in lines):
            self._has_own_cub = False  # Its copy is for an older CUDA, under an `#if`.
            return True
        before = len(self._asked)
        opened = sorted({space for text in self._files.values() for space in _OPENED.findall(text)})
        undefined = _unless_clashing(UNDEFINED, errors)
        words = [found[1] or found[2] or f"{found[3]}::{found[4]}" for found in undefined]
        words += (self._word_at(each) for each in errors if re.match(NO_CLASS, each.message))
        for word in words:
            for name in [word] if "::" in word else [word, *(f"{each}::{word}" for each in opened)]:
                if name not in self._supplied and self._definition(name):
                    self._asked[name] = None
        return len(self._asked) > before

    def promote(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Add overloads for integer and mixed arguments to the functions of these calls."""
        names = (found[1] for found in _unless_clashing(AMBIGUOUS, errors))
        return self.add({f"{name}(...)": text for name in names if (text := promotion(name))})

    def add_containers(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Supply the host's containers that these errors' lines name."""
        lines = "\n".join(map(self._line_at, errors))
        names = (name if "::" in name else f"std::{name}" for name in _names(lines))
        return self.add(
            {name: text for name in names if (text := container(name))} | announced(lines)
        )

    def is_noise(self, diagnostic: ProgramDiagnostic) -> bool:
        """A warning of the prelude's own text, that a source's macro replaces one of it, or of a
        pragma that is meant for the host's compiler."""
        at, message = diagnostic.location, diagnostic.message
        is_ours = (at and _SUPPLIED.fullmatch(at.file)) or _REDEFINED.match(message)
        is_hosts = message == "unrecognized #pragma" and _OF_GCC.match(self._line_at(diagnostic))
        return diagnostic.severity is not Severity.ERROR and bool(is_ours or is_hosts)

    def add(self, texts: dict[str, str]) -> bool:
        """Supply these texts under their names, whether they are used or not."""
        before = len(self._added)
        self._added |= texts
        return len(self._added) > before

    def _uses_driver(self) -> bool:
        is_included = any(map(_HAS_DRIVER.fullmatch, self._external))
        return is_included and any(map(_DRIVER_NAME.fullmatch, self._used.keys() - self._macros))

    def _line_at(self, error: ProgramDiagnostic) -> str:
        at = error.location
        if at is None or at.file not in self._files:
            return ""
        return "".join(self._files[at.file].split("\n", at.line)[at.line - 1 : at.line])

    def _word_at(self, error: ProgramDiagnostic) -> str:
        """Or the one that ends there."""
        at = ((error.location and error.location.column) or 1) - 1
        words = re.finditer(r"\w+", self._line_at(error))
        return next((word[0] for word in words if word.start() <= at <= word.end()), "")

    def _supply(self, name: str) -> None:
        if name not in self._supplied and (text := self._definition(name)):
            for needed in _names(text):
                if needed != name and not needed.startswith("cuda::"):
                    self._supply(needed)
            self._supplied[name] = text

    def _definition(self, name: str) -> str | None:
        text = None if name in self._withdrawn else definition(name)
        # A library's names come only with one of its headers that is stood in for.
        library = text and re.search("<(?:kernbind/)?(torch|cub|thrust)/|namespace (thrust)", text)
        if library:
            key = library[1] or library[2]
            if key == "cub" and self._has_own_cub:
                return None
            found = (
                each
                for each in self._external
                if (known.is_torch(each) if key == "torch" else each.startswith(f"{key}/"))
            )
            is_dropped = "namespace cub" in str(text)  # Its real headers lack it too.
            return text if any(is_dropped or known.is_host_only(n) for n in found) else None
        return text


def _stand_in(header: str) -> str:
    """Empty, except while the prelude reads Thrust's own headers, which need each other."""
    # Under another spelling, it is not this stand-in again.
    real = header.replace("/", "/./", 1)
    return f"#ifdef {_IN_PRELUDE}\n#include <{real}>\n#endif\n" * header.startswith("thrust/")


def is_clash(error: ProgramDiagnostic) -> bool:
    """Whether the source may define a name that was supplied."""
    return bool(_blamed(error) or _CLASH.search(error.message))


def _blamed(error: ProgramDiagnostic) -> str | None:
    """The supplied name in whose text an error lies, or that makes a call ambiguous."""
    if ours := _SUPPLIED.fullmatch(error.location.file if error.location else ""):
        return ours[1]
    found = AMBIGUOUS.match(error.message)
    return found[1] if found and f"<kernbind: {found[1]}>" in error.message else None


def _unless_clashing(
    pattern: re.Pattern[str], errors: Iterable[ProgramDiagnostic]
) -> Iterable[re.Match[str]]:
    return filter(None, (pattern.match(each.message) for each in errors if not is_clash(each)))


def _names(text: str) -> list[str]:
    """Each name in code, cut to its first two parts: `std::numeric_limits`."""
    written = dict.fromkeys(found["name"] for found in _WORD.finditer(text))
    return ["::".join(re.findall(r"\w+", name)[:2]) for name in written if name]
