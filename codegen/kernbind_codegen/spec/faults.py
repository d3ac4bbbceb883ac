"""Places in a spec, and the faults found there."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """Where something starts. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def warning(self, cause: str, remedy: str) -> str:
        return f"{self}: warning: {cause}; {remedy}"


class SpecError(Exception):
    """A fault in a spec: its place, its cause and its remedy."""

    def __init__(self, span: Span, cause: str, remedy: str) -> None:
        super().__init__(span, cause, remedy)
        self.span = span
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.span}: {self.cause}; {self.remedy}"


def suggest(name: str, known: Iterable[str], otherwise: str) -> str:
    """A remedy that offers the nearest known name, where one is near."""
    near = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.7)
    return f"write `{near[0]}`, or {otherwise}" if near else otherwise


def refuse_duplicates(names: Iterable[tuple[str, Span]], what: str) -> None:
    seen: dict[str, Span] = {}
    for name, span in names:
        if name in seen:
            cause = f"{what} `{name}` is already declared at {seen[name]}"
            raise SpecError(span, cause, "change or remove one of the two")
        seen[name] = span
