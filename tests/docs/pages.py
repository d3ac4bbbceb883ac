"""The manual's pages, as their fenced blocks, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """The name in a first line such as `// blas.cu`."""
        named = re.match(r"(?://|#) ([\w/]+\.\w+)\n", self.text)
        return named and named[1]


@cache
def _tokens(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))


def blocks(path):
    code = [token for token in _tokens(path) if token.type in ("fence", "code_block")]
    return [Block(path.name, each.map[0] + 1, each.info, each.content) for each in code]


def links(path):
    inline = [child for token in _tokens(path) for child in token.children or ()]
    return [token.attrs["href"] for token in inline if token.type == "link_open"]


@cache
def anchors(path):
    """As GitHub makes them of the headings."""
    tokens = _tokens(path)
    titles = [tokens[i + 1] for i, token in enumerate(tokens) if token.type == "heading_open"]
    words = ["".join(part.content for part in title.children).lower() for title in titles]
    counts = Counter(re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in words)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}
