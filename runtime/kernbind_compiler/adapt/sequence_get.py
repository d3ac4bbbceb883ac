"""Hides CCCL's `get` for an `integer_sequence`, from a source that defines its own, as CuTe does.

Under nvcc such a sequence is of the host's library, which has no `get` to rival the source's.
"""

from __future__ import annotations

import re

from kernbind_compiler.toolkit import installed

ERROR = re.compile(r"^more than one .* cuda::std::\S*get<\S*integer_sequence", re.DOTALL)


def headers() -> dict[str, str]:
    name = "cuda/std/__utility/integer_sequence.h"
    return installed.edited([name], lambda text: text.replace(" get(", " __kb_get("))
