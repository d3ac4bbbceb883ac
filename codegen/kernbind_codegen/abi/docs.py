"""A spec's docs for foreign callers. A sentence that starts with "In Python" is not for them."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import TypeVar

from ..spec import model

_Part = TypeVar("_Part")

# A sentence runs to a full stop that is outside code, or else to the end of its paragraph.
_SENTENCE = r"In\s+Python\b(?:`[^`\n]*`|(?!\n\n|[.!?](?:\s|\Z)).)*[.!?]?"
_SENTENCES = rf"{_SENTENCE}(?:[ \n]{_SENTENCE})*"
_AFTER_ANOTHER = re.compile(rf"(?<=[.!?])(?: +|\n){_SENTENCES}", re.DOTALL)
_OPENING = re.compile(rf"(?:\A|(?<=\n\n)){_SENTENCES}\s*", re.DOTALL)
_HOLDERS = frozenset(
    ["case", "cases", "declarations", "fields", "kind_field", "kinds", "members", "parameters"]
)
_UNSAFE = "Unsafe: a wrong argument can corrupt memory, and no check can tell."


def with_warning(member: model.Member) -> str:
    """Its doc, for a language that cannot mark a function as `@unsafe`."""
    return "\n\n".join(filter(None, [member.doc, _UNSAFE * bool(member.decorator("unsafe"))]))


def foreign_doc(doc: str) -> str:
    return _OPENING.sub("", _AFTER_ANOTHER.sub("", doc)).rstrip() if "Python" in doc else doc


def with_foreign_docs(part: _Part) -> _Part:
    """A spec, or any part of one, with `foreign_doc` applied throughout."""
    if not is_dataclass(part) or isinstance(part, type):
        return part
    changes: dict[str, object] = {}
    for name in (field.name for field in fields(part)):
        value = getattr(part, name)
        if name == "doc":
            changes[name] = foreign_doc(value)
        elif name in _HOLDERS:
            is_many = isinstance(value, tuple)
            changes[name] = (
                tuple(map(with_foreign_docs, value)) if is_many else with_foreign_docs(value)
            )
    return replace(part, **changes)
