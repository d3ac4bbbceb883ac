"""Writes new text over spans of a source."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, edits: Iterable[Edit]) -> str:
    """An edit that starts inside an earlier one is dropped."""
    parts, done = [], 0
    for start, end, new in sorted(edits):
        if start >= done:
            parts += [text[done:start], new]
            done = end
    return "".join([*parts, text[done:]])


def blank(text: str) -> str:
    """Spaces in the same lines and columns. A macro's lines stay joined."""
    return re.sub(r"(?!\\\n)[^\n]", " ", text)
