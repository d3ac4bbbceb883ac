"""What is wrong with a source, where, and the limits past which it is refused."""

from __future__ import annotations

from typing import NamedTuple

MOST_BYTES = 1 << 20
MOST_DEPTH = 100
MOST_NODES = 50_000
"""In one function, once its calls are inlined."""
MOST_FAULTS = 50
MOST_RANK = 4
MOST_SHARED_BYTES = 48 << 10
MOST_LOCAL_BYTES = 64 << 10

TOO_DEEP = f"this is nested over {MOST_DEPTH} deep; split it into variables or functions"


class Place(NamedTuple):
    line: int
    """From 1."""
    offset: int
    """Bytes into the line, as the parsers count. It becomes a column only if it is reported."""


class Fault(Exception):
    def __init__(self, at: Place, message: str) -> None:
        super().__init__(message)
        self.at, self.message = at, message


class Echo(Fault):
    """A fault that probably follows from another, so it is reported only if there is no other."""


def outside(what: str, remedy: str = "") -> str:
    return f"{what} is not supported in a kernel{remedy and f'; {remedy}'}"
