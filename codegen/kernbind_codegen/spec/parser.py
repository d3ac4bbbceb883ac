"""Parsing one file, with Lark's errors turned into located faults."""

from functools import cache

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedCharacters, UnexpectedToken, VisitError

from . import syntax
from .builder import Builder
from .faults import Span, SpecError
from .tokens import Tokens

_TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "DOC": "a doc comment",
    "_LIFETIME": "a lifetime",
    "$END": "the end of the file",
}
_CHARACTER_REMEDIES = {
    '"': "close the string on the same line",
    "'": "write strings in double quotes",
    "/": "start a comment with `//`, or close this one with `*/`",
    "#": "start a comment with `//`",
    "_": "start a name with a letter",
    "\0": "save the file as UTF-8; it looks like UTF-16",
}
_TOKEN_REMEDIES = {
    ("as", "`,` or `}`"): "a spec has one namespace, so use the name as it is declared",
    (":", "`(` or `<`"): "an interface holds operations; declare data with `export struct`",
    (";", "`:`"): "write a type after a colon, such as `: void`",
}


def parse(text: str, file: str) -> syntax.File:
    tokens = Tokens(text, file)
    try:
        return Builder(file, tokens).transform(_parse_tree(text, file, tokens))
    except VisitError as error:
        raise error.orig_exc from None


@cache
def _parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", lexer="basic")


def _parse_tree(text: str, file: str, tokens: Tokens) -> Tree[Token]:
    parser = _parser().parse_interactive("")
    last = Token("$END", "", 0, 1, 1)
    try:
        for last in tokens.sift(_parser().lex(text)):
            parser.feed_token(last)
        tree: Tree[Token] = parser.feed_token(last.update("$END", ""))
    except UnexpectedCharacters as error:
        remedy = _CHARACTER_REMEDIES.get(error.char, "remove it; names are ASCII")
        span = Span(file, error.line, error.column)
        raise SpecError(span, f"unexpected character {error.char!r}", remedy) from None
    except UnexpectedToken as error:
        found = _TERMINALS[error.token.type] if error.token.type in ("$END", "DOC") else None
        cause = f"found {found or f'`{error.token}`'}"
        span = Span(file, error.line, error.column)
        error.interactive_parser = parser
        expected = _describe(error.accepts)
        remedy = _TOKEN_REMEDIES.get((str(error.token), expected), f"expected {expected}")
        raise SpecError(span, cause, remedy) from None
    return tree


def _describe(terminals: set[str]) -> str:
    """What may come next, less what may come almost anywhere."""
    words = {
        _TERMINALS.get(name) or f"`{_parser().get_terminal(name).pattern.value}`"
        for name in terminals - {"DOC", "AT", "$END"}
    }
    if "NAME" in terminals:
        words = {word for word in words if not word.strip("`").isalpha()}
    *others, final = sorted(words)
    return f"{', '.join(others)} or {final}" if others else final
