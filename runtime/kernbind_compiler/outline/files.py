"""The outlines of all of a source's files, which share their macros."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kernbind_compiler.outline.declarations import Declaration, split
from kernbind_compiler.outline.macros import Macros, definitions
from kernbind_compiler.outline.tokens import Token, Tokens, tokenize
from kernbind_contract import SourceLocation


@dataclass(slots=True, eq=False)
class Outline:
    name: str
    text: str
    tokens: Tokens
    declarations: list[Declaration]
    line_starts: list[int]

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def at_line(self, line: int, column: int | None = None) -> list[Declaration]:
        """The declarations at file scope that hold this character, or any of this line."""
        if line > len(self.line_starts):
            return []
        start = self.line_starts[line - 1] + (column or 1) - 1
        end = start + 1 if column else (self.line_starts[line : line + 1] or [len(self.text)])[0]
        first = bisect_right(self.declarations, start, key=lambda each: each.end)
        return self.declarations[first : bisect_left(self.declarations, end, key=lambda d: d.start)]

    def directives_in(self, declaration: Declaration) -> list[list[Token]]:
        directives = self.tokens.directives
        first, last = (
            bisect_left(directives, offset, key=lambda directive: directive[0].start)
            for offset in (declaration.start, declaration.end)
        )
        return directives[first:last]


class Outlines:
    def __init__(self, files: Mapping[str, tuple[str, str]], defines: str) -> None:
        """`files` gives the name and the text of each file, by what includes call it."""
        tokens = {key: tokenize(text) for key, (_, text) in files.items()}
        self.macros = Macros([*tokens.values(), tokenize(defines)])
        self.files = {
            key: Outline(
                name,
                text,
                tokens[key],
                split(self.macros.balanced(tokens[key].structure), self.macros),
                [0, *(found.end() for found in re.finditer("\n", text))],
            )
            for key, (name, text) in files.items()
        }
        for file, each in self.walk():
            start, end = file.tokens.closing.get(each.end, (0, 0))
            each.end = end if each.start < start else each.end
        self._forget_fragments()

    def withdrawn(self) -> set[str]:
        """The macros that an `#undef` names."""
        lines = (line for file in self.files.values() for line in file.tokens.directives)
        return {line[2].text for line in lines if line[2:] and line[1].text == "undef"}

    def walk(self) -> Iterator[tuple[Outline, Declaration]]:
        for file in self.files.values():
            for declaration in file.declarations:
                yield from ((file, each) for each in declaration.walk())

    def definitions(self) -> Iterator[tuple[Outline, str, list[Token] | None, list[Token]]]:
        """Each `#define`, with its file."""
        return ((file, *each) for file in self.files.values() for each in definitions(file.tokens))

    def at(self, place: SourceLocation | None) -> Iterator[tuple[Outline, Declaration]]:
        """The declarations at this place, with the members that share its line."""
        for file in self.files.values():
            if place and file.name == place.file:
                for outer in file.at_line(place.line, place.column):
                    for each in outer.walk():
                        if file.line(each.start) <= place.line <= file.line(each.end - 1):
                            yield file, each

    def offsets(self, place: SourceLocation | None) -> Iterator[tuple[Outline, int]]:
        """The file of this place, and how far into its text that lies."""
        for file in self.files.values():
            if place and file.name == place.file and place.line <= len(file.line_starts):
                yield file, file.line_starts[place.line - 1] + (place.column or 1) - 1

    def words(self, file: Outline, declaration: Declaration) -> set[str]:
        """All that a declaration may mention."""
        tokens = file.tokens.between(declaration.start, declaration.end)
        return self.macros.expand(token.text for token in tokens)

    def _forget_fragments(self) -> None:
        """A file that is included inside a function or a table holds no declarations of its own."""
        inner = [
            directive
            for file in self.files.values()
            for declaration in file.declarations
            for directive in file.directives_in(declaration)
        ]
        headers = dict(list(self.files.items())[1:])
        while inner:
            words = [token.text for token in inner.pop()]
            if words[1:2] == ["include"] and words[2:] and words[2] != "<":
                # A macro may name any header that nothing else is seen to include.
                keys = [words[2][1:-1]] if words[2][0] == '"' else self._unnamed(headers)
                for fragment in filter(None, [headers.pop(key, None) for key in keys]):
                    fragment.declarations = []
                    inner += fragment.tokens.directives

    def _unnamed(self, headers: Mapping[str, Outline]) -> list[str]:
        named = {
            token.text[1:-1]
            for file in self.files.values()
            for directive in file.tokens.directives
            for token in directive[2:3]
        }
        return [key for key in headers if key not in named]
