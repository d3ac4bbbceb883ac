"""Users' text in C, where it must stay text."""

import re
import textwrap

WIDTH = 100


def comment(doc: str, indent: int = 0) -> str:
    """A documentation comment and its newline, or nothing for no text."""
    if not doc:
        return ""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in doc)
    # A space defuses what would open or close a comment, or make a trigraph.
    safe = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable)
    margin = " " * indent
    lines = [
        wrapped
        for line in safe.split("\n")
        for wrapped in textwrap.wrap(line, WIDTH - indent - 3, break_long_words=False) or [""]
    ]
    if len(lines) == 1 and len(lines[0]) + indent + 7 <= WIDTH:
        return f"{margin}/** {lines[0]} */\n"
    body = "".join(f"{margin} * {line}".rstrip() + "\n" for line in lines)
    return f"{margin}/**\n{body}{margin} */\n"


def string(data: bytes) -> str:
    """A literal of exactly these bytes. Unlike a hex escape, an octal one has a fixed length."""
    plain = set(range(0x20, 0x7F)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def signature(head: str, parameters: list[str], tail: str) -> str:
    line = f"{head}({', '.join(parameters) or 'void'}){tail}"
    if len(line) <= WIDTH:
        return line
    return f"{head}(\n" + ",\n".join(f"    {each}" for each in parameters) + f"){tail}"
