"""Source names, recovered from mangled symbols."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kernbind_compiler.image import demangler
from kernbind_compiler.image.model import IN_FILE, Entry

# What a demangler prints and nobody writes: hidden namespaces, and the suffix of `<4u>`.
_UNWRITTEN = re.compile(r"\(anonymous namespace\)::|\b_INTERNAL_?\w+::")
_INTEGER_SUFFIX = re.compile(r"\b(\d+)[ul]+\b")
_IN_FILE = re.compile(rf"{IN_FILE}\d+$")
_OPERATOR = re.compile(r"<=>|<<|[<>]= |->")
_TRAILING_CONST = re.compile(r"^([\w: ]+) const\b")


def demangle(symbol: str) -> str:
    """The declaration that `symbol` stands for; `symbol` itself if it is not mangled."""
    symbol = _IN_FILE.sub("", symbol)
    text = demangler.expand(symbol) if symbol.startswith("_Z") else None
    return symbol if text is None else _UNWRITTEN.sub("", text)


def split_signature(text: str) -> tuple[str, tuple[str, ...] | None]:
    """`fill(float*, int)` as its name and its parameters, which are None if it lists none."""
    text = text.strip()
    if not text.endswith(")"):
        return text, None
    parameters: list[str] = []
    end = len(text) - 1
    for index, depth in _depths(text):
        if depth == 0 or (depth == 1 and text[index] == ","):
            parameters.append(text[index + 1 : end].strip())
            end = index
        if depth == 0:
            listed = () if parameters in ([""], ["void"]) else tuple(reversed(parameters))
            return text[:index].strip(), listed
    return text, None


def _depths(text: str) -> Iterator[tuple[int, int]]:
    """From the end, each index and the number of brackets that are open before it.

    A `>` that compares is always in round brackets, which end it. A `<` has spaces around it.
    """
    text = _OPERATOR.sub(lambda found: " " * len(found[0]), text)
    if re.search(r"\w<", text):  # Else it is written `Box < int >`.
        text = text.replace(" < ", "   ")
    closers: list[str] = []
    for index in reversed(range(len(text))):
        if text[index] in ")>]}":
            closers.append(text[index])
        elif text[index] == "<" and closers[-1:] == [">"]:
            closers.pop()
        elif text[index] in "([{":
            while closers and closers.pop() == ">":
                pass
        yield index, len(closers)


def declaration(symbol: str) -> tuple[str, tuple[str, ...] | None]:
    """A kernel's name and canonical parameter types. `extern "C"` leaves no types."""
    name, types = split_signature(demangle(symbol))
    return _INTEGER_SUFFIX.sub(r"\1", _without_result(name)), types


def _without_result(name: str) -> str:
    """A template's symbol has its result type, which may be `void` by way of an `enable_if`."""
    for index, depth in _depths(name):
        if not depth and name[index] == " ":
            return name[index + 1 :]
    return name.removeprefix("void ")


def variable_name(symbol: str) -> str:
    try:
        return _INTEGER_SUFFIX.sub(r"\1", demangle(symbol))
    except ModuleNotFoundError:  # A slim install has no demangler, and needs this only for errors.
        return symbol


def name_entries(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Give each entry the shortest name that no other has."""
    choices = [_names(entry) for entry in entries]
    uses = Counter(name for names in choices for name in set(names))
    return tuple(
        replace(entry, name=next((name for name in names if uses[name] == 1), entry.symbol))
        for entry, names in zip(entries, choices, strict=True)
    )


def _names(entry: Entry) -> tuple[str, ...]:
    name, types = declaration(entry.symbol)
    if types is not None:
        listed = (_TRAILING_CONST.sub(r"const \1", each) for each in types)
    elif name.startswith("_Z") and entry.aliases:
        return entry.aliases  # The demangler gives up on very long symbols.
    else:
        listed = (parameter.type.name for parameter in entry.parameters)
    return name, f"{name}({', '.join(listed)})"


def unique(names: Sequence[str]) -> list[str]:
    """Number the names that repeat: a pack `xs` becomes `xs0`, `xs1`."""
    uses, seen, taken = Counter(names), Counter[str](), set(names)
    result = []
    for name in names:
        chosen = name
        if uses[name] > 1:
            chosen = f"{name}{seen[name]}"
            seen[name] += 1
            while chosen in taken:
                chosen += "_"
            taken.add(chosen)
        result.append(chosen)
    return result


def stem(name: str) -> str:
    """`scale` for `ns::scale<float>`."""
    return name.partition("<")[0].rpartition("::")[2].strip("& ")
