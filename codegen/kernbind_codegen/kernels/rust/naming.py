"""Rust's names for a source's names. A name is kept wherever Rust allows it."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from ...targets.rust.naming import PATH_KEYWORDS, escaped, unused, words

_CONSTANTS = words("Err None Ok Some BUFFER HEADERS KERNELS NAME SOURCE TENSOR VALUE")
IN_MODULE = _CONSTANTS | words(
    "kb std core bool str usize i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 Char Clone FnOnce From Into "
    "Kernels Launch Option Parameter PhantomData Pointer PointerTo Vec Void"
)
"""What the module's own code names, and so what a type must not hide."""
FOR_ENUMS = words(
    "_bytes _value agrees arguments bound buffer bytes cause compile compiled decode device each "
    "encode error fields found given is_alike kernel kernels launch load lookup name of options "
    "outdated parameters program remedy source stale value workgroups"
)
"""Its functions and variables, since an enum is a tuple struct, which is a function too."""
IN_KERNELS = words("clone into program")
IN_METHODS = _CONSTANTS | {"launch"}
"""A parameter is a pattern, in which a constant's name would match that constant."""

_SPELLED = {"*": "ptr", "-": "minus"}


def assign(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    """A distinct name for each. One that needs no change keeps it, and the source's order has no
    say among the rest.
    """
    taken = {*reserved, *PATH_KEYWORDS, "_"}
    wanted = list(map(_identifier, names))
    for _, _, index in sorted((wanted[at] != name, name, at) for at, name in enumerate(names)):
        wanted[index] = unused(wanted[index], taken)
        taken.add(wanted[index])
    return list(map(escaped, wanted))


def _identifier(name: str) -> str:
    """`fill_float_ptr` for `fill(float*)`, and `tile_16` for `tile<16u>`."""
    name = unicodedata.normalize("NFC", name)
    if name.isidentifier():
        return name
    parts = (
        _SPELLED.get(part) or re.sub(r"^(\d+)[uUlL]+$", r"\1", part).strip("_")
        for part in re.findall(r"[*-]|\w+", name)
    )
    joined = "_".join(part for part in parts if part and f"x{part}".isidentifier())
    return joined if joined.isidentifier() else f"x{joined}"
