"""Takes the branches of `#if` that nvcc takes. CCCL would believe its macros, so none is set."""

from __future__ import annotations

import re

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:.*\\\n)*.*", re.M)
# What nvcc defines on x86 Linux, and a macro of NVRTC's that answers alike.
OF_NVCC = {
    **dict.fromkeys(("__NVCC__", "_LP64"), "__CUDACC__"),
    **{
        f"__{name}{end}": "__CUDACC__"
        for name in ("linux", "unix", "x86_64", "amd64")
        for end in ("", "__")
    },
    **dict.fromkeys(("__GNUC__", "__GNUG__"), "__CUDACC_VER_MAJOR__"),  # It passes for GCC 13.
}
_WORD = re.compile(rf"\b(?:{'|'.join(OF_NVCC)})\b")


def as_if_nvcc(text: str) -> str:
    return _CONDITION.sub(lambda line: _WORD.sub(lambda word: OF_NVCC[word[0]], line[0]), text)
