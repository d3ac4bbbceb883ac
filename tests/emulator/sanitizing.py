"""Runs the annotated kernels of `kernels/` under the sanitizer."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.emulator.harness import Program, pointer
from tests.emulator.nvrtc import compile_ptx

ITEMS = 1024
_CASE = re.compile(r"^// (\d+) (\d+) (.+)\nCASE\((\w+)\) \{\n(?s:.*?)^\}", re.MULTILINE)


class SanitizedProgram(Program):
    sanitize = True


@cache
def sanitized(source, *options):
    source = re.sub(r"\bKERNEL\b", 'extern "C" __global__ void', source)
    return SanitizedProgram(compile_ptx(source, *options), lambda: compile_ptx(source, "-G"))


class Case(NamedTuple):
    name: str
    source: str
    grid: int
    block: int
    expected: str
    marked_lines: list[int]

    def run(self, *options):
        program, out = sanitized(self.source, *options), np.zeros(ITEMS, np.int32)
        fresh = pointer(program.memory.allocate(4 * ITEMS, "a fresh buffer"))
        arguments = np.arange(ITEMS, dtype=np.int32), out, fresh
        program.run(self.name, self.grid, self.block, *arguments, names=("in", "out", "fresh"))
        return out


def cases(file):
    source = (Path(__file__).parent / "kernels" / file).read_text()
    found = {}
    for match in _CASE.finditer(source):
        lines = enumerate(match[0].splitlines(), source.count("\n", 0, match.start()) + 1)
        marked = [number for number, line in lines if line.endswith("//!")]
        found[match[4]] = Case(match[4], source, int(match[1]), int(match[2]), match[3], marked)
    assert len(found) == source.count("\nCASE(")
    return found
