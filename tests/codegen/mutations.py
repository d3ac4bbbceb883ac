"""Seeded damage to real specs."""

import re

_TOKEN = re.compile(r'///[^\n]*\n|"(?:[^"\\\n]|\\.)*"|@\w+|\w+|\s+|.')
DECORATORS = [
    *("@acceptsValue", "@blocking", "@borrowed", "@function", "@method", "@misuse", "@property"),
    *("@shorthand", "@stale", "@threadBound", "@variadic", "@kinds(kind)", "@when(Overflow)"),
    *('@name("close")', '@only("c")', '@only("python")', '@pythonAccepts("int")'),
    *('@python("__await__")', '@python("__exit__")', '@python("__len__")', '@python("x")'),
    *('@pythonReturns("int")', "@odd({ a: [1e999] })", "@odd({ a: [1, b] })", "/** <b> */"),
]
ODDITIES = [
    *("", "\0", "?", "[]", "| undefined", "= {}", "= []", "= undefined", "&", "<T>", "/// #\n"),
    *("void", "Value", "Path", "ElementType", "HostArray<int8>", "None", "self", "kind", "-1"),
]


def mutate(text, chance):
    """One edit. Many keep the syntax sound, and so reach the later stages."""
    tokens = _TOKEN.findall(text)
    chance.choice([_swap, _swap, _decorate, _decorate, _insert, _drop_line])(tokens, chance)
    return "".join(tokens)


def _swap(tokens, chance):
    place = chance.choice([at for at, token in enumerate(tokens) if token[:1].isalnum()])
    is_upper = tokens[place][0].isupper()
    alike = [token for token in tokens if token[:1].isalnum() and token[0].isupper() == is_upper]
    tokens[place] = chance.choice(alike)


def _decorate(tokens, chance):
    starts = [at for at, token in enumerate(tokens) if "\n" in token or token == "("]
    tokens.insert(chance.choice(starts) + 1, f" {chance.choice(DECORATORS)} ")


def _insert(tokens, chance):
    place = chance.randrange(len(tokens))
    tokens[place : place + chance.randint(0, 1)] = [f" {chance.choice(ODDITIES)} "]


def _drop_line(tokens, chance):
    ends = [at for at, token in enumerate(tokens) if "\n" in token]
    line = chance.randrange(len(ends) - 1)
    del tokens[ends[line] + 1 : ends[line + 1] + 1]
