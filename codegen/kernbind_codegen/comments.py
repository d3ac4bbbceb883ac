"""A spec's docs as comments, for any language whose comments end with their line."""

import textwrap


def line_comment(doc: str, opening: str, width: int = 100) -> str:
    """Each line after `opening`, and ended. No character that could end a comment is kept."""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in doc)
    room = width - len(opening) - 1
    paragraphs = printable.strip("\n").split("\n\n") if printable.strip() else []
    lines = "\n\n".join(_fitted(paragraph, room) for paragraph in paragraphs).splitlines()
    return "".join(f"{opening} {line}".rstrip() + "\n" for line in lines)


def _fitted(paragraph: str, room: int) -> str:
    """Only prose is filled again: the lines of code, a list or a table mean something."""
    lines = paragraph.split("\n")
    is_prose = not any(line.startswith((" ", "- ", "* ", "|", "```")) for line in lines)
    if not is_prose or max(map(len, lines)) <= room:
        return paragraph
    return textwrap.fill(paragraph, room, break_long_words=False, break_on_hyphens=False)
