"""Doc comments as Markdown that stays in its place.

A comment is parsed and written again, so that the page gets only what is understood here: no HTML,
headings, images or definitions, and no block that is left open.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token

_DEEPEST = 16
"""The parser drops what lies a little deeper than this."""
_MARKUP = re.compile(r"[\\`*\[\]<>&#~$]|!$|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARK = re.compile(r"^([0-9]+(?=[.)])|(?=[-+]))")
_PLAIN_ADDRESS = re.compile(r"https?://|mailto:|[\w./#-]+$")
_STYLES = {"em": "*", "strong": "**"}


def blocks(doc: str) -> str:
    tokens = _parser().parse(doc)
    if any(token.level > _DEEPEST for token in tokens):
        return fenced(doc)
    return "\n\n".join(_blocks(iter(tokens)))


def cell(doc: str) -> str:
    """The words of a comment on one line, for a table."""
    tokens = _parser().parse(doc)
    if any(token.level > _DEEPEST for token in tokens):
        return code(doc)
    parts = (token for token in tokens if token.content.strip())
    return " ".join(_inline(part) if part.children else code(part.content) for part in parts)


def text(plain: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", plain))


def code(source: str) -> str:
    source = re.sub(r"[\r\n]", " ", source).strip() or " "
    ticks, pad = _ticks(source, 1), " " * ("`" in source)
    return f"{ticks}{pad}{source}{pad}{ticks}"


def fenced(source: str, language: str = "") -> str:
    ticks = _ticks(source, 3)
    return f"{ticks}{language}\n{source.rstrip()}\n{ticks}"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles, *others = ([each.replace("|", r"\|") for each in row] for row in (header, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *others))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")


def _ticks(source: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", source))])


def _blocks(tokens: Iterator[Token]) -> Iterator[str]:
    """Each block up to the token that closes their container."""
    for token in tokens:
        match token.type:
            case "inline":
                yield _BLOCK_MARK.sub(r"\1\\", _inline(token))
            case "fence" | "code_block":
                yield fenced(token.content, token.info if token.info.isalnum() else "")
            case "heading_open":
                yield from (f"**{title}**" for title in _blocks(tokens) if title)
            case "blockquote_open":
                yield _contained(tokens, "> ", "> ")
            case "bullet_list_open" | "ordered_list_open":
                yield "\n".join(_blocks(tokens))
            case "list_item_open":
                marker = f"{token.info}{token.markup} "
                yield _contained(tokens, marker, " " * len(marker))
            case "table_open":
                header, *rows = _rows(tokens)
                yield table(header, rows)
            case "paragraph_open":
                yield from _blocks(tokens)
            case _ if token.nesting < 0:
                return


def _contained(tokens: Iterator[Token], marker: str, margin: str) -> str:
    # Not `textwrap.indent`, which ends lines at more characters than Markdown does.
    first, *others = "\n\n".join(_blocks(tokens)).split("\n")
    return "\n".join(
        [marker + first, *(margin + line if line else margin.strip() for line in others)]
    )


def _rows(tokens: Iterator[Token]) -> list[list[str]]:
    rows: list[list[str]] = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_inline(token))
    return rows


def _inline(parent: Token) -> str:
    parts = []
    closings = []
    for token in parent.children or ():
        if token.type == "code_inline":
            parts.append(code(token.content))
        elif token.type == "image":
            parts.append(text(f"[{token.content}]({token.attrs['src']})"))
        elif token.type == "link_open":
            # Escaped, so that no renderer can find more in the address than was checked.
            address = quote(str(token.attrs["href"]), "/:?=#%@+,&").replace("&", r"\&")
            escape = "" if _PLAIN_ADDRESS.match(address) else "\\"
            parts.append(f"{escape}[")
            closings.append(f"{escape}]({address})")
        elif token.type == "link_close":
            parts.append(closings.pop())
        elif token.type in ("softbreak", "hardbreak"):
            parts.append(" ")
        else:
            parts.append(_STYLES.get(token.tag) or text(token.content))
    return "".join(parts).strip()
