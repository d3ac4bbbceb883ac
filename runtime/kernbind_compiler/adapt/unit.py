"""What NVRTC is given: a source and its headers in memory, as the repairs have left them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from operator import call
from pathlib import Path
from typing import NamedTuple

from kernbind_compiler.adapt import (
    constants,
    cpp20,
    gnu,
    kernel_keyword,
    long64,
    static_members,
    switches,
    throws,
)
from kernbind_compiler.adapt.advice import UNRESOLVED, advised
from kernbind_compiler.adapt.attributes import Attributes
from kernbind_compiler.adapt.host import blanks, bodies, members
from kernbind_compiler.adapt.host.code import HostCode
from kernbind_compiler.adapt.patches import Patches
from kernbind_compiler.adapt.standard import prelude
from kernbind_compiler.binary.ptx import origin
from kernbind_compiler.image.names import split_signature
from kernbind_compiler.includes import known
from kernbind_compiler.includes.gather import Bundle
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.toolkit import nvrtc
from kernbind_compiler.toolkit.log import GENERATED_PTX
from kernbind_contract import ProgramDiagnostic, SourceLocation
from kernbind_system import NOWHERE

# NVRTC searches the folder of each file that it reads, so these are in one that holds nothing.
_PRELUDE, _DEFINES = f"{NOWHERE}/prelude.h", f"{NOWHERE}/defines.h"
# Any other assumption is the name of a switch.
_LONG, _CPP20 = "int64-as-long", "c++20"
# PyTorch builds every extension with these, and some compile in no other way.
_OF_TORCH = [
    f"-D__CUDA_NO_{each}__"
    for each in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
]


class Input(NamedTuple):
    """One attempt's text."""

    source: bytes
    name: str
    headers: list[tuple[str, bytes]]
    flags: list[str]
    has_gaps: bool = False
    """Whether a class has lost a field or a type."""

    def texts(self) -> list[bytes]:
        return [self.source, *(text for _, text in self.headers)]

    def compile(
        self, flags: Sequence[str], expressions: Sequence[str], appendix: bytes = b""
    ) -> nvrtc.Output:
        def run(*more: str) -> nvrtc.Output:
            all_flags = [*self.flags, *flags, *more]
            return nvrtc.run(
                self.source + appendix,
                self.name,
                all_flags,
                list(map(as_expression, expressions)),
                self.headers,
            )

        output = run()
        if output.succeeded and self.has_gaps:
            # Unoptimised code shows every use of such a class, even a pointer to it.
            debug = [] if "-G" in flags else ["-G"]
            narrow = run(*debug) if debug else output
            if not members.is_same_code(narrow.ptx, run(*debug, members.WIDE).ptx):
                return nvrtc.Output(False, members.LAYOUT_MATTERS, "")
        return output


class Unit:
    def __init__(self, bundle: Bundle, options: Options) -> None:
        self._options = options
        # NVRTC finds a header in memory by its spelling alone, so each gets one that is its own.
        keys = {file: f"{NOWHERE}/{index}" for index, file in enumerate(bundle.files)}
        self.forwards = {name: f'#include "{keys[f]}"\n' for name, f in bundle.indirect.items()}
        self._names = {keys[file]: _printable(file.name) for file in bundle.files}
        self._texts = {keys[file]: file.respelt(lambda _, to: keys[to]) for file in bundle.files}
        self._real_names = {_printable(file.name): file.name for file in bundle.files}
        self.file_names = list(self._names.values())
        self.names_with_no_file = [self._names[keys[f]] for f in bundle.files if f.path is None]
        self.knows_nvrtc = any("__CUDACC_RTC__" in text for text in self._texts.values())
        defines = "".join(f"#define {name} {body}\n" for name, body in options.defines)
        self._dialect = kernel_keyword.definition([*self._texts.values(), defines])
        self.outlines = Outlines(
            {key: (self._names[key], text) for key, text in self._texts.items()},
            self._dialect + defines,
        )
        self.prelude = prelude.Prelude(bundle.external(), self.outlines.macros)
        self.attributes = Attributes(self.outlines)
        self.patches = Patches([*self._texts.values(), defines])
        self.constants = constants.Constants(self.outlines, self.patches)
        self.members = members.Members(self.outlines, self.patches)
        self.bodies = bodies.Bodies(self.outlines, self.patches, options.exports)
        needed = *options.entries, *options.exports
        self.host = HostCode(self.outlines, needed, options.default_device)
        self.host.has_signs = any(map(known.is_host_only, bundle.external()))
        assumed = set(options.assumed)
        self._rewrites: list[Callable[[str], str]] = []
        self._edited = cache(call)  # Most files are the same in every attempt.
        self._int64_is_long, self._is_cpp20 = _LONG in assumed, _CPP20 in assumed
        self._tried_switches = assumed - {_LONG, _CPP20}
        self._switches = [sorted(self._tried_switches)]  # Those of each turn.
        self._is_standard_settled = options.names_standard or self._is_cpp20
        self._replaced: dict[str, str] = {}
        self._torch_flags = list[str]()
        self._may_use_torch_flags = any(map(known.is_torch, bundle.external()))

    def assumed(self) -> tuple[str, ...]:
        """The repairs so far that change what a header means, and not only whether it compiles."""
        made = {_LONG: self._int64_is_long, _CPP20: self._is_cpp20}
        return *self.switches(), *filter(made.__getitem__, made)

    def heeds(self, assumption: str) -> bool:
        """Whether this source may come out otherwise with it."""
        texts = [*self._texts.values(), repr(self._options.defines)]
        return assumption in (_LONG, _CPP20) or any(assumption in text for text in texts)

    def texts(self) -> dict[str, str]:
        return self.host.texts() if self.host.is_hidden() else self._texts

    def rewrite(self, edit: Callable[[str], str]) -> bool:
        """Pass each file through `edit` from now on. False if that changes nothing."""
        texts = self.texts().values()
        if edit in self._rewrites or all(self._edited(edit, text) == text for text in texts):
            return False
        self._rewrites.append(edit)
        return True

    def replace_headers(self, texts: dict[str, str]) -> bool:
        """These are NVIDIA's. False if that was done."""
        before = len(self._replaced)
        self._replaced |= texts
        return len(self._replaced) > before

    def use_long(self) -> bool:
        was_long, self._int64_is_long = self._int64_is_long, True
        return not was_long

    def use_cpp20(self) -> bool:
        """False if that was tried, or if a flag names the standard."""
        if self._is_standard_settled:
            return False
        self._is_standard_settled = self._is_cpp20 = True
        return True

    def drop_cpp20(self) -> None:
        self._is_cpp20 = False

    def use_torch_flags(self) -> bool:
        """False if that was tried, or if the source is no extension."""
        if not self._may_use_torch_flags:
            return False
        self._may_use_torch_flags, self._torch_flags = False, _OF_TORCH
        return True

    def drop_torch_flags(self) -> None:
        self._torch_flags = []

    def turn_on_switches(self, has_failed: bool) -> bool:
        """Those that hide the kernels, and others only after an error. False if none is new."""
        names = (switches.undefined if has_failed else switches.ahead)(self.outlines)
        fresh = {n for n in names if f"-U{n}" not in self._options.flags} - self._tried_switches
        if fresh:
            self._tried_switches |= fresh
            self._switches.append(sorted(fresh))
        return bool(fresh)

    def switches(self) -> list[str]:
        """Those that are on."""
        return [name for turn in self._switches for name in turn]

    def turn_off_switches(self) -> None:
        self._switches.pop()

    def supply_names(self) -> bool:
        files = [(self._names[key], text) for key, text in self.texts().items()]
        return self.prelude.supply(files, [self._options.late_defines(), *self._options.entries])

    def input(self) -> Input:
        named = {}
        for key, text in self.texts().items():
            text = self.patches.applied(self.outlines.files[key], text)
            for edit in self._rewrites:
                text = self._edited(edit, text)
            named[key] = f'#line 1 "{self._names[key]}"\n{text}'
        (main, source), *others = named.items()
        supplied, of_nvidia = self.prelude.text(), {}
        if self._int64_is_long:
            supplied, of_nvidia = long64.respelt(supplied), long64.headers()
        forced = "".join(f'#include "{name}"\n' for name in self._options.pre_includes)
        helpers = blanks.DEFINITIONS
        if patched := self.patches.definitions():
            helpers += members.DEFINITIONS + static_members.DEFINITIONS + bodies.DEFINITIONS
            helpers += throws.DEFINITIONS * ("__kb_throw" in patched) + patched
        if gnu.standardised in self._rewrites:
            helpers += gnu.HEADER
        headers = {
            **self.prelude.stand_ins,
            **of_nvidia,
            **self._replaced,
            _PRELUDE: helpers + self._dialect + supplied,
            _DEFINES: f'#line 1 "<options>"\n{self._options.late_defines()}{forced}',
            **self.forwards,
            **dict(others),
        }
        flags = [*nvrtc.include_flags(), *(f"--pre-include={n}" for n in (_PRELUDE, _DEFINES))]
        if self.host.is_hidden() and not self._options.default_device:
            # What is left with no execution space, such as a constexpr function, is for kernels.
            flags.append("-default-device")
        flags += (f"-D{name}=1" for name in self.switches())
        flags += self._torch_flags
        if self._is_cpp20:
            flags.append(cpp20.FLAG)
        encoded = [(name, _encoded(text)) for name, text in headers.items()]
        return Input(_encoded(source), main, encoded, flags, bool(self.members.gaps))

    def explain(self, logged: Iterable[ProgramDiagnostic], ptx: str) -> list[ProgramDiagnostic]:
        """The diagnostics of the last attempt, in terms of the source as it was written."""
        shown = (
            advised(each, self.outlines, self._options)
            for each in logged
            if not self.prelude.is_noise(each)
        )
        told = self.host.explain(shown) if self.host.is_hidden() else shown
        return [
            replace(each, location=self._placed(each.location or _last_use(each, ptx), ptx))
            for each in told
        ]

    def _placed(self, at: SourceLocation | None, ptx: str) -> SourceLocation | None:
        if at and at.file == GENERATED_PTX:  # ptxas finds bad inline assembly there.
            path, line = origin(ptx, at.line) or ("", 0)
            name = next((n for n in self.file_names if Path(path) == Path(n).absolute()), path)
            at = SourceLocation(file=name, line=line) if line else None
        return at and replace(at, file=self._real_names.get(at.file, at.file))


def _last_use(error: ProgramDiagnostic, ptx: str) -> SourceLocation | None:
    """The assembler gives no line for a name that nothing defines."""
    if not (found := UNRESOLVED.search(error.message)):
        return None
    uses = [each.start() for each in re.finditer(rf"\b{re.escape(found[1])}\b", ptx)]
    if len(uses) < 2:  # The first is its declaration.
        return None
    return SourceLocation(file=GENERATED_PTX, line=ptx.count("\n", 0, uses[-1]) + 1)


def as_expression(entry: str) -> str:
    """C++ picks an overload, such as `fill<4>(float*)`, by a cast."""
    name, types = split_signature(entry)
    if types is None or not name.endswith(">") or "_cast<" in name:
        return entry
    return f"(void (*)({', '.join(types)})){name}"


def _printable(name: str) -> str:
    """NVRTC writes a file's name into PTX unescaped, and then cannot assemble a quote."""
    return "".join(c if c.isprintable() and c not in '"\\' else "?" for c in name)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
