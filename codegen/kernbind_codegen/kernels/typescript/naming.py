"""TypeScript's names for C++ names.

A name is kept wherever TypeScript allows it. Users' code depends on these rules, so they may only
ever change for names that did not work.
"""

import re
from collections.abc import Collection, Sequence

from ...targets.typescript.naming import KEYWORDS, TYPE_KEYWORDS, fresh, words
from ...targets.typescript.text import string

IN_MODULE = (
    KEYWORDS
    | TYPE_KEYWORDS
    | words("kb load then Kernels LaunchOptions _OPTIONS _SOURCE _Parameter _check _kernel _stale")
    | words("Object exports require")  # A module may be compiled to CommonJS.
)
IN_KERNELS = words("close constructor program then")
IN_METHODS = KEYWORDS | words("options workgroups")

_SPELLED = {"*": " ptr ", "-": " minus "}


def assign(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    """A distinct name for each, whatever their order in the source."""
    chosen: dict[int, str] = {}
    taken = set(reserved)
    wishes = [(_identifier(name), name, index) for index, name in enumerate(names)]
    for wanted, _, index in sorted(wishes, key=lambda wish: (wish[0] != wish[1], wish[1])):
        chosen[index] = fresh(wanted, taken)
        taken.add(chosen[index])
    return [chosen[index] for index in range(len(names))]


def key(name: str) -> str:
    """A property's name, which may be any text."""
    if name == "__proto__":  # Written plainly in an object, it would set the prototype.
        return f"[{string(name)}]"
    return name if name.isidentifier() else string(name)


def _identifier(name: str) -> str:
    """`ns_scale_half` for `ns::scale<__half>`, and `tile_8` for `tile<8u>`."""
    if name.isidentifier():
        return name
    spelled = re.sub(r"(?i)\b(\d+)[ul]+\b|[*-]", lambda found: found[1] or _SPELLED[found[0]], name)
    parts = (word.strip("_") for word in re.findall(r"\w+", spelled))
    joined = "_".join(filter(None, parts))
    return joined if joined.isidentifier() else f"x{joined}"
