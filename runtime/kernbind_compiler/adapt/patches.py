"""Changes to a source that move nothing, so that all else keeps its line and column."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from kernbind_compiler.inputs.splicing import Edit, blank, spliced
from kernbind_compiler.outline.files import Outline

# A macro's name must be short. Libraries such as CCCL have the likes of `_10`, so it has a letter.
_LETTERS = "jqyz"
_NAME = re.compile(rf"_\d+[{_LETTERS}]")


class Patches:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` are all that the user wrote."""
        self._taken = {name for text in texts for name in _NAME.findall(text)}
        self._written = defaultdict[Outline, dict[int, Edit]](dict)
        self._macros: dict[str, str] = {}

    def write(self, file: Outline, start: int, end: int, text: str = "") -> bool:
        """Put `text` or a macro for it over a span. False if it is there, or nothing fits."""
        name = text if len(text) < 2 else self._macros.get(text) or self._free_name()
        spaces = blank(file.text[start:end])
        if start in self._written[file] or not spaces.startswith(" " * len(name)):
            return False
        if name != text:
            self._macros[text] = name
            self._taken.add(name)
        self._written[file][start] = Edit(start, end, name + spaces[len(name) :])
        return True

    def definitions(self) -> str:
        return "".join(f"#define {name} {text}\n" for text, name in self._macros.items())

    def applied(self, file: Outline, text: str) -> str:
        """`text` is that file's, less any host code, which stays blank."""
        edits = self._written[file].items()
        return spliced(text, (edit for start, edit in edits if text[start] == file.text[start]))

    def _free_name(self) -> str:
        names = (f"_{number}{letter}" for number in count() for letter in _LETTERS)
        return next(name for name in names if name not in self._taken)
