"""Takes the execution space off lambdas. NVRTC refuses it, and gives them their function's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kernbind_compiler.adapt.host.spaces import names_a_space
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.outline.macros import Macros, definitions
from kernbind_compiler.outline.tokens import Token, is_name, pair_brackets

# What may follow a lambda's space. It may also end a macro's body.
_FOLLOWERS = frozenset({"(", "{", "<", "->", "mutable", "constexpr", "noexcept", ""})


def unmark(outlines: Outlines, patches: Patches) -> bool:
    """False if no mark is left."""
    changed = False
    for file in outlines.files.values():
        for tokens in (file.tokens.code, *(body for _, _, body in definitions(file.tokens))):
            for mark in _marks(tokens, outlines.macros):
                changed |= patches.write(file, mark.start, mark.end)
    return changed


def _marks(tokens: Sequence[Token], macros: Macros) -> Iterator[Token]:
    words, closers = [token.text for token in tokens] + [""], pair_brackets(tokens)

    def is_mark(word: str) -> bool:
        return is_name(word) and (word == "__host__" or names_a_space(macros, [word]))

    for opener, closer in closers.items():
        if words[opener] != "[" or words[opener - 1] == "operator" or words[opener + 1] == "[":
            continue
        starts = [closer + 1]
        if words[closer + 1] == "(":  # It may come after the parameters.
            starts.append(closers.get(closer + 1, closer) + 1)
        for start in starts:
            end = next(at for at in range(start, len(words)) if not is_mark(words[at]))
            if words[end] in _FOLLOWERS:
                yield from tokens[start:end]
