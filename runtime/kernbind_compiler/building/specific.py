"""Builds for a GPU's own architecture, such as `sm_90a`, but only the sources that need it.

Such code runs on no later GPU, so it is not the default.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from kernbind_compiler.image.model import Build
from kernbind_compiler.inputs.arch import Arch

# A source that tests these macros compiles without them too, into kernels that trap or do nothing.
_ASKS = re.compile(r"wgmma|setmaxnreg|tcgen05|__CUDA_ARCH_(?:FEAT_|SPECIFIC|FAMILY_SPECIFIC)")
_LACKS = re.compile(r"on \.target 'sm_\d+'|_SM_\d+[af]|uses too much shared data")
TOO_NEW = re.compile(r"\b(wgmma|tcgen05|cp\.async\.bulk|setmaxnreg|stmatrix)\b")
"""Instructions that no GPU before `sm_90` has."""


def build_as_needed(build: Callable[[Arch], Build], device: Arch, texts: Iterable[str]) -> Build:
    if device.number < 90 or device.suffix:
        return build(device)
    if not any(map(_ASKS.search, texts)):
        portable = build(device)
        if portable.image or not _LACKS.search(portable.log):
            return portable
    return build(device._replace(suffix="a"))
