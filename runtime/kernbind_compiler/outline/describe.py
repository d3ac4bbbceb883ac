"""Adds to an image what only the text of its source can tell: comments, and template kernels."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from kernbind_compiler.image.ctype import Array, CType, Enum, Pointer, Struct, View
from kernbind_compiler.image.model import Entry, Symbol
from kernbind_compiler.outline import comments
from kernbind_compiler.outline.declarations import CLASS_KEYS, Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.templates import TemplateParameter, kernel_templates

_UNMARKED = {"const", "constexpr", *CLASS_KEYS}
_GUESSES = (("float", "32"), ("int", "32"), ("float", "1"), ("int", "1"))
_Found = tuple[Outline, Declaration]


class Describer:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._named = defaultdict[str, list[_Found]](list)
        for file, declaration in outlines.walk():
            for name in dict.fromkeys(declaration.names):
                self._named[name].append((file, declaration))
        self._types: dict[int, tuple[CType, CType]] = {}

    def templates(self) -> tuple[str, ...]:
        names = (
            "::".join([*each.scope, *each.names])
            for _, each in self._outlines.walk()
            if each.is_template and each.names and self.is_kernel(each)
        )
        return tuple(dict.fromkeys(names))

    def heads(self) -> tuple[tuple[str, str], ...]:
        """Of a prototype and its definition, only the first: that is where the defaults are."""
        heads: dict[object, tuple[str, str]] = {}
        for each in kernel_templates(self._outlines):
            kinds = tuple(parameter.kind for parameter in each.template_parameters)
            heads.setdefault((each.name, kinds), (each.name, each.head))
        return tuple(heads.values())

    def guesses(self, name: str) -> list[str]:
        """Instances with the right kinds of argument, such as `tile<float, 32>`, to be tried."""
        found = next((e for e in kernel_templates(self._outlines) if e.name == name), None)
        if found is None:
            return []
        needed = list(found.template_parameters)
        while needed and needed[-1].default:
            needed.pop()
        pairs: tuple[tuple[str, str], ...] = _GUESSES
        # Numbers tend to multiply into one unrolled loop, and 32 to the fourth takes minutes.
        if sum(self._guess(each, "int", "1") == "1" for each in needed if not each.default) > 3:
            pairs = tuple((type, str(min(int(number), 4))) for type, number in pairs)
        listed = (self._arguments(needed, *pair) for pair in pairs)
        return list(dict.fromkeys(f"{name}<{', '.join(each)}>" for each in listed))

    def _arguments(self, parameters: list[TemplateParameter], type: str, number: str) -> list[str]:
        """A default that comes before a parameter with none must be written out."""
        chosen: dict[str, str] = {}
        for at, each in enumerate(parameters):
            default = " ".join(chosen.get(word, word) for word in each.default or ())
            chosen[each.name or f" {at}"] = default or self._guess(each, type, number)
        return list(chosen.values())

    def _guess(self, parameter: TemplateParameter, type: str, number: str) -> str:
        if parameter.kind != "value":
            return type
        for _, each in self._named.get("".join(parameter.type[-1:]), ()):
            members = [name for name in each.names if name != parameter.type[-1]]
            if "enum" in each.head and members:
                own = each.names[:1] if {"class", "struct"} & {*each.head} else []
                return "::".join([*each.scope, *own, members[0]])
        return "true" if "bool" in parameter.type else number

    def declarations(self, entry: Entry, line: int) -> list[_Found]:
        """`line` is where it is defined, which tells overloads and specialisations apart."""
        found = [each for each in self._find(entry.name) if self.is_kernel(each[1])]
        defined = [each for each in found if each[1].has_body]
        if len(defined) > 1:
            found = defined = [(file, each) for file, each in defined if each in file.at_line(line)]
        return [*defined, *found]  # A prototype in a header often carries the comment.

    def entry(self, entry: Entry, line: int) -> Entry:
        docs = (comments.above(*each) for each in self.declarations(entry, line))
        doc = next(filter(None, docs), "")
        parameters = tuple(replace(each, type=self._type(each.type)) for each in entry.parameters)
        return replace(entry, doc=doc, parameters=parameters)

    def symbol(self, symbol: Symbol) -> Symbol | None:
        """None for a host's constant, which is given a place on the device only to be read."""
        found = [each for each in self._find(symbol.name) if each[1].kind is not Kind.FUNCTION]
        spaces = {"__device__", "__constant__", "__managed__"}
        marked = [each for each in found if spaces & self._outlines.macros.expand(each[1].head)]
        if not marked and any(word in _UNMARKED for _, each in found for word in each.head):
            return None
        doc = next(filter(None, map(_doc, marked)), "")
        return replace(symbol, doc=doc, type=self._type(symbol.type))

    def _find(self, qualified: str) -> list[_Found]:
        *scope, name = qualified.partition("<")[0].partition("(")[0].split("::")
        found = self._named.get(name, [])
        return [each for each in found if list(each[1].scope) == scope] or found

    def is_kernel(self, declaration: Declaration) -> bool:
        is_function = declaration.kind is Kind.FUNCTION
        return is_function and "__global__" in self._outlines.macros.expand(declaration.head)

    def _type(self, type: CType) -> CType:
        # By identity: types share their parts, and comparing them would visit each many times.
        if id(type) not in self._types:
            self._types[id(type)] = type, self._documented(type)
        return self._types[id(type)][1]

    def _documented(self, type: CType) -> CType:
        if isinstance(type, Pointer):
            return replace(type, target=type.target and self._type(type.target))
        if isinstance(type, Array | View):
            return replace(type, element=self._type(type.element))
        if not isinstance(type, Struct | Enum):
            return type
        found = self._named.get(type.tag.partition("<")[0], [])
        found = [(file, each) for file, each in found if each.kind is Kind.TYPE and each.has_body]
        if len(found) > 1:  # DWARF has no namespaces to tell them apart by.
            found = []
        doc = comments.above(*found[0]) if found else ""
        if isinstance(type, Enum):
            return replace(type, doc=doc)
        docs = {
            name: _doc((file, member))
            for file, declaration in found
            for member in declaration.members
            for name in member.names
        }
        fields = (
            replace(field, type=self._type(field.type), doc=docs.get(field.name, ""))
            for field in type.fields
        )
        return replace(type, doc=doc, fields=tuple(fields))


def _doc(found: _Found) -> str:
    return comments.above(*found) or comments.beside(*found)
