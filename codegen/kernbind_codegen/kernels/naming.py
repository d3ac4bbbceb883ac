"""What all targets' names for a source's names have in common.

A name is kept wherever the target allows it. Users' code depends on these rules, so they may only
ever change for names that did not work.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

from ..names import fresh

_SYMBOLS = str.maketrans({"*": " ptr ", "-": " minus "})
# The search for instances spells some types so, at a length that suits no name.
_INFERRED = re.compile(r"decltype\(.*\*\) 0.*\)")
_INTEGER_SUFFIX = re.compile(r"(?i)\b(\d+)[ul]+\b")


def identifier(name: str) -> str:
    """`ns_scale_half` for `ns::scale<__half>`, and `tile_8` for `tile<8u>`."""
    name = unicodedata.normalize("NFC", name)
    if name.isidentifier():
        return name
    name = _INFERRED.sub("auto", name)
    found = re.findall(r"\w+", _INTEGER_SUFFIX.sub(r"\1", name).translate(_SYMBOLS))
    words = (word.strip("_") for word in found if f"x{word}".isidentifier())
    joined = "_".join(filter(None, words))
    return joined if joined.isidentifier() else f"x{joined}"


def distinct(
    names: Sequence[str],
    reserved: Collection[str],
    spell: Callable[[str], str] = identifier,
    mark: Callable[[str], str] = "{}_".format,
) -> list[str]:
    """A name for each, where `mark` gives the next choice for one that is taken.

    Those that need no change choose first, then the rest by name, so that moving things about in
    the source swaps none of them.
    """
    chosen, taken = list(map(spell, names)), set(reserved)
    for index in sorted(range(len(names)), key=lambda at: (chosen[at] != names[at], names[at])):
        if chosen[index] in taken:
            chosen[index] = fresh(mark(chosen[index]), taken)
        taken.add(chosen[index])
    return chosen
