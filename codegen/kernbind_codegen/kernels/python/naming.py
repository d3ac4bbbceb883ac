"""Python's names for C++ names.

A name is kept wherever Python allows it. Users' code depends on these rules, so they may only
ever change for names that did not work.
"""

import keyword
import re
from collections.abc import Collection, Sequence


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


IN_CLASSES = _set(
    "np kb dataclasses bool complex int list object property tuple Any ClassVar EllipsisType "
    "ForeignArray NDArray Sequence _Bool _Complex _Float _Int"
)
"""What the bodies of classes refer to, and so what an attribute must not hide."""
IN_MODULE = IN_CLASSES | _set(
    "load Kernels enum all dict getattr isinstance len map str Callable DTypeLike Protocol "
    "_BUFFER _TENSOR _VALUE _OPTIONS _SIGNATURES _SOURCE _SYMBOLS _CudaArray _JaxArray _Parameter "
    "_by_c_name _kernel _matches _stale"
)
IN_KERNELS = IN_CLASSES | _set("program _kernels")
IN_STRUCTS = IN_CLASSES | _set("dtype mro self")
IN_METHODS = _set("self workgroups workgroup_size stream shared_bytes _by_c_name")
IN_ENUMS = _set(
    "name value mro as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag "
    "is_integer numerator real to_bytes"
)

_SYMBOLS = str.maketrans({"*": " ptr ", "-": " minus "})
_INTEGER_SUFFIX = re.compile(r"(?i)\b(\d+)[ul]+\b")
# Python mangles `__x` in a class, and enums keep `_x_` for themselves.
_SPECIAL = re.compile(r"__.*|_.*_")


def assign(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    """A distinct name for each. Those that need no change choose first, then the rest by name,
    so that moving things about in the source swaps none of them.
    """
    wanted = [_identifier(name) for name in names]
    taken = {*reserved, *keyword.kwlist}
    for index in sorted(range(len(names)), key=lambda i: (wanted[i] != names[i], names[i])):
        if wanted[index] in taken:
            wanted[index] = _marked(wanted[index])
        while wanted[index] in taken:
            wanted[index] += "_"
        taken.add(wanted[index])
    return wanted


def _identifier(name: str) -> str:
    """`ns_scale_half` for `ns::scale<__half>`."""
    if not name.isidentifier():
        words = re.findall(r"\w+", _INTEGER_SUFFIX.sub(r"\1", name).translate(_SYMBOLS))
        name = "_".join(filter(None, (word.strip("_") for word in words)))
    return _marked(name) if _SPECIAL.fullmatch(name) or not name.isidentifier() else name


def _marked(name: str) -> str:
    """The name with a trailing underscore, and none in front."""
    stem = name.lstrip("_")
    return f"{stem}_" if stem.isidentifier() else f"x{stem}_"
