"""Users' text in Rust, where it must stay text."""

import re

from ...comments import escaped, printable

# Markdown reads a line that starts in any other way as code, a list, a quote or HTML.
_PROSE = re.compile(r"""[^\W\d_]|["'(]|`(?!``)|\[`|\d+[^\d.)]|# \w""")
_CODE_OR_TAG = re.compile(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|\\.|<(?=[A-Za-z/!?])(?!https?:)")


def doc(text: str, indent: str = "", marker: str = "///") -> str:
    """A documentation comment and its newline. What is not prose is fenced, so it is no doctest."""
    trimmed = "\n".join(line.rstrip() for line in printable(text).split("\n")).strip("\n")
    paragraphs = map(_paragraph, re.split(r"\n\n+", trimmed)) if trimmed else ()
    lines = "\n\n".join(paragraphs).splitlines()
    return "".join(f"{indent}{marker} {line}".rstrip() + "\n" for line in lines)


def _paragraph(text: str) -> str:
    if all(map(_PROSE.match, text.split("\n"))):
        return _CODE_OR_TAG.sub(lambda found: r"\<" if found[0] == "<" else found[0], text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def string(text: str) -> str:
    return '"' + escaped(text, '"') + '"'


def long_string(text: str) -> str:
    """A literal that keeps its lines, and is raw where it can be."""
    if not all(char.isprintable() or char in "\n\t" for char in text):
        return '"' + "\n".join(string(line)[1:-1] for line in text.split("\n")) + '"'
    hashes = "#" * max(map(len, re.findall('"#*', text)), default=0)
    return f'r{hashes}"{text}"{hashes}' if len(hashes) < 256 else string(text)
