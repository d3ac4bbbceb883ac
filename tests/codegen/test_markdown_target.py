"""The API reference, as a renderer that allows HTML reads it."""

import random
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from kernbind_codegen.spec import Span, load_spec
from kernbind_codegen.targets.markdown import prose, render
from tests.codegen.support import EXAMPLE, load

READER = MarkdownIt("commonmark", {"html": True}).enable("table")
READER.validateLink = lambda _: True
PIECES = [
    *("\n", "\n", "\n\n", " ", "    ", "word", "`", "```", "~~~", "\\", "|", "*", "_", "!", "#"),
    *("# ", "> ", "- ", "1. ", "===", "---", "\n|-|\n", "[", "]", "](", ")", "[a]: ", "&lt;", "&"),
    *("<b>", "<!--", "<script>", "<a:b>", "javascript:x", "[a](b:c)", "[`a`](d&amp;#58;e)"),
    *("![a](http://b)", "&#10;", "&#32;", "\r", "\x0c", "\u2028", "\t"),
]


def page(spec):
    (text,) = render(spec).values()
    return text


def headings(text):
    return re.findall(r"<(h\d)>(.*?)</h", re.sub("</?code>", "", READER.render(text)))


def test_members_stand_under_their_handle_in_both_spellings(tmp_path):
    spec = """export newtype Counter = intrinsic;
        export interface I { counterAddAll(c: &Counter, from?: [int8]): void; makeOne(): Counter; }
        @only("rust", "c") export interface J { rawParts(c: &readonly Counter): uint64; }"""
    text = page(load(tmp_path, spec))
    assert headings(text)[1:] == [
        ("h2", "Functions"),
        ("h3", "make_one"),
        ("h2", "Handle Counter"),
        ("h3", "Counter.add_all"),
        ("h3", "Counter.rawParts"),
    ]
    assert "counterAddAll(c: Counter, from?: [int8]): void" in text
    assert "def add_all(self, from_: Sequence[SupportsIndex] | None = None) -> None" in text
    assert text.endswith("rawParts(c: Counter): uint64\n```\n\n**Only for `c`, `rust`.**\n")


def test_every_name_is_on_the_page_and_every_link_has_its_heading():
    spec = load_spec([EXAMPLE / "ledger.ds"])
    text = page(spec)
    anchors = {re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for _, t in headings(text)}
    links = set(re.findall(r"\]\(#(.*?)\)", text))
    assert links
    assert links <= anchors
    assert all(re.search(rf"^{member.name}[(<]", text, re.MULTILINE) for member in spec.members)


def test_spec_that_python_refuses_has_a_reference(tmp_path):
    assert "Struct `point`" in page(load(tmp_path, "export struct point {}"))


def test_file_name_stays_text(tmp_path):
    spec = replace(load(tmp_path, ""), source=Span("--><b>[a](b)\n# \udcff.ds"))
    assert not re.search(b"<b>|<a ", READER.render(page(spec)).encode())
    assert len(headings(page(spec))) == 1


@pytest.mark.parametrize(
    "doc",
    [
        "Some *light* and **strong** words, `code`, `` a`b ``, snake_case, 1 < 2 & 3 * 4.",
        "- one\n- two\n\n3. three\n4. four\n\n> Quoted.",
        "See [the guide](https://example.com/a_b?c=1&d=2) and [this](other.md#part).",
        "```python\nprint('<b>')\n```\n\n    indented",
        "- ```\n  \u2028<b>\n\n  x\n  ```\n\n> One.\n>\n> Two.",
        "| a | b |\n|---|---|\n| `x \\| y` | z |",
    ],
)
def test_ordinary_markdown_reads_as_it_was_written(doc):
    assert READER.render(prose.blocks(doc)) == READER.render(doc)


def test_text_that_is_nested_deeply_is_not_lost():
    doc = "> " * 100 + "needle"
    assert "needle" in prose.blocks(doc)
    assert "needle" in prose.cell(doc)


def test_no_comment_reaches_beyond_its_place():
    chance = random.Random(1)
    for _ in range(400):
        doc = "".join(chance.choices(PIECES, k=chance.choice([3, 8, 30])))
        row = prose.table(["a", "b"], [[prose.cell(doc), "end"]])
        text = f"# First\n\n{prose.blocks(doc)}\n\n# Second\n\n{row}\n\n# Third"
        assert [title for _, title in headings(text)] == ["First", "Second", "Third"], doc
        html = READER.render(text)
        assert html.endswith("<td>end</td>\n</tr>\n</tbody>\n</table>\n<h1>Third</h1>\n"), doc
        assert not re.search(r'<(b>|!--|script|img|a href="(?!http:)[^"]*:)', html), doc


def test_protocol_has_the_signature_that_python_gives_it(tmp_path):
    spec = """export newtype H = intrinsic;
        export interface I { @only("python") @python("__exit__") leave(h: &H): void; }"""
    assert "def __exit__(self, *exception: object) -> None" in page(load(tmp_path, spec))


def test_unsafe_member_carries_a_warning(tmp_path):
    spec = "export interface I { @unsafe poke(address: uint64): void; peek(): void; }"
    poke, peek = page(load(tmp_path, spec)).split("### `peek`")
    assert "can corrupt memory" in poke
    assert "can corrupt memory" not in peek
