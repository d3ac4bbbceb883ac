"""`int64_t` as `long`, for a source that relies on nvcc's choice.

Under NVRTC, NVIDIA's headers make it `long long`. The two are alike in all but name, which matters
to code that overloads on both, or passes a `uint64_t*` for a `size_t*`.
"""

from __future__ import annotations

import functools
import re

from kernbind_compiler.toolkit import installed

_HEADERS = ("cuda/std/cstdint", "cuda_pipeline_helpers.h", "cuda_awbarrier_helpers.h")
_DEFINES_ONE = re.compile(r".*\bu?int(?:_least)?(?:64|ptr|max)_(?:t|min|max|c)\b.*", re.I)
_SPELLINGS = {
    r"\blong long\b": "long",
    # Not LONG_MAX, which CCCL defines as LLONG_MAX.
    r"\bLLONG_MAX\b": f"{2**63 - 1}L",
    r"\bLLONG_MIN\b": f"(-{2**63 - 1}L - 1)",
    r"LL\b": "L",
}
_LONG = r"[<,]\s*(?:const\s+)?(?:unsigned\s+)?long(?:\s+int)?\s*[,>]"
_TESTS_A_TYPE = re.compile(r"\bis_same(?:_v)?\s*<[^;{]{0,200}|\btemplate\s*<\s*>[^;{]{0,200}")


def is_told_apart(text: str) -> bool:
    """Whether it tests for `long` alone, and so may compile either way but mean another thing."""
    tests = " ".join(_TESTS_A_TYPE.findall(text)) if "int64_t" in text else ""
    return bool(re.search(_LONG, tests)) and not re.search(r"\blong\s+long\b", tests)


def respelt(text: str) -> str:
    """The text, with `long` in each line that defines a 64-bit type, limit or suffix."""
    return _DEFINES_ONE.sub(_respelt_line, text)


def _respelt_line(found: re.Match[str]) -> str:
    line = found[0]
    for pattern, spelling in _SPELLINGS.items():
        line = re.sub(pattern, spelling, line)
    return line


@functools.cache
def headers() -> dict[str, str]:
    """What stands in for those of NVIDIA's headers that define the types themselves."""
    return installed.edited(_HEADERS, respelt)
