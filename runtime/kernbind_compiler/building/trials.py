"""Compiles instances together, and sets apart those that fail."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from kernbind_compiler.adapt.advice import UNRESOLVED
from kernbind_compiler.adapt.retry import Attempt, compile_with_repairs
from kernbind_compiler.adapt.unit import Unit, as_expression
from kernbind_compiler.building.cuda import finished
from kernbind_compiler.building.linked import build_linked, unclear
from kernbind_compiler.building.naming import faulty_entry, is_overloaded
from kernbind_compiler.building.specific import TOO_NEW
from kernbind_compiler.cache.builds import cached
from kernbind_compiler.cache.key import key_of
from kernbind_compiler.image.lookup import find_entry
from kernbind_compiler.image.model import Build, Image
from kernbind_compiler.image.names import stem
from kernbind_compiler.includes.gather import Bundle
from kernbind_compiler.inputs.arch import Arch
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.linking.parts import Parts
from kernbind_compiler.outline.describe import Describer
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.toolkit import choice, nvrtc
from kernbind_compiler.toolkit.log import FRONT_END_FAILED, GENERATED_PTX, parse_log
from kernbind_contract import ProgramDiagnostic, Severity

UNDEFINED_MACRO = re.compile(r'identifier "(_?[A-Z][A-Z0-9_]+)" is undefined')
_ENTRY = re.compile(r"^(?!\.extern)[.\w \t]*\.entry\s+([\w$]+)", re.M)
_ONLY_DECLARED = ProgramDiagnostic(Severity.ERROR, "its template is declared and not defined")
_USES = "<instances>"
_USED_AT = re.compile(rf"at line (\d{{1,9}}) of {_USES}")


class Trial:
    def __init__(self, bundle: Bundle, options: Options, device: Arch, needs_code: bool) -> None:
        # Unoptimised, clang would not show which instances call what is undefined.
        self._haste = not (needs_code or choice.clang())
        self.bundle, self.options, self._device = bundle, options, device
        self._last: tuple[Attempt, Options] | None = None
        self.reasons: dict[str, ProgramDiagnostic] = {}
        """The first error of each instance that has failed."""

    @cached_property
    def _outlines(self) -> Outlines:
        return Unit(self.bundle, self.options).outlines

    def source_of(self, template: str) -> Outlines:
        return self._outlines

    def guesses(self, templates: Sequence[str]) -> list[list[str]]:
        return list(map(Describer(self._outlines).guesses, templates))

    def sift(self, names: Sequence[str]) -> dict[str, str]:
        """Those that compile together, each with its symbol."""
        while names := [each for each in names if each not in self.reasons]:
            options = self._with(names)
            arch = nvrtc.target(self._device, options.arch)
            chosen = options.unoptimised() if self._haste else options
            attempt = compile_with_repairs(self.bundle, chosen, arch)
            if attempt.output.succeeded:
                symbols = dict(zip(options.entries, attempt.output.symbols, strict=True))
                defined = set(_ENTRY.findall(attempt.output.ptx))
                if declared := [each for each in names if symbols[each] not in defined]:
                    self.reasons |= dict.fromkeys(declared, _ONLY_DECLARED)
                    continue
                self._last = attempt, chosen
                return {name: symbols[name] for name in names}
            if self._haste and not FRONT_END_FAILED.search(attempt.output.log):
                self._haste = False  # The fault may lie in code that the optimiser removes.
                continue
            before = len(self.reasons)
            if len(names) > 1:
                self._blame(names, attempt, options.code_flags(arch._replace(virtual=True)))
            if len(self.reasons) == before and len(names) > 1:
                self.sift(names[: len(names) // 2])
                self.sift(names[len(names) // 2 :])
            if len(self.reasons) == before:  # It is alone, or fails only beside the others.
                self.reasons[names[-1]] = first_error(attempt.diagnostics)
        return {}

    def finish(self, names: Sequence[str], plain: Image) -> Build:
        """The build of what the last `sift` gave. `plain` is the one with none of them."""
        assert self._last
        attempt, options = self._last
        return finished(attempt, self.bundle, options, self._device, like=plain)

    def _with(self, names: Sequence[str]) -> Options:
        return replace(self.options, entries=tuple(dict.fromkeys([*self.options.entries, *names])))

    def _blame(self, names: list[str], attempt: Attempt, flags: list[str]) -> None:
        """An error says where its instance was first used, so each is used on a line of its own.

        This repeats, since an error in what two instances share is reported for the first alone.
        """
        given = attempt.unit.input()
        while names := [each for each in names if each not in self.reasons]:
            taken = enumerate(as_expression(f"&{each}") for each in names)
            uses = "".join(f"__device__ void __kb_use{n}() {{ (void){e}; }}\n" for n, e in taken)
            output = given.compile(flags, names, f'\n\n#line 1 "{_USES}"\n{uses}'.encode())
            if output.succeeded:  # So it was the assembler that failed, and it gives symbols.
                for name, symbol in zip(names, output.symbols, strict=True):
                    said = _about(symbol, output.ptx, attempt.diagnostics)
                    if (error := first_error(said)).message:
                        self.reasons[name] = error
                return
            logged = attempt.unit.explain(parse_log(output.log, GENERATED_PTX), "")
            blamed = dict(reversed(list(_culprits(logged, names))))
            blamed |= dict(_in_templates(logged, names, attempt.unit.outlines))
            if not blamed:
                return
            self.reasons |= blamed


class LinkedTrial(Trial):
    """Each file sifts its own, which is quick. What is left must also link."""

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.bundle, self.options)

    def source_of(self, template: str) -> Outlines:
        return next((part.outlines for part in self._parts.homes(template)), self._outlines)

    def guesses(self, templates: Sequence[str]) -> list[list[str]]:
        return [
            [self._parts.qualified(part, each) for each in own]
            for name in templates
            for part in self._parts.homes(name)[:1]
            for own in [Describer(part.outlines).guesses(part.bare(name))]
        ]

    def sift(self, names: Sequence[str]) -> dict[str, str]:
        reasons = {name: first_error(list(unclear(self._parts, [name]))) for name in names}
        for turn in range(len(self._parts)):
            for part in self._parts:
                here = [n for n in reasons if self._parts.homes(n)[turn : turn + 1] == [part]]
                bare = list(map(part.bare, here))
                trial = Trial(part.knowing(bare), part.options, self._device, not self._haste)
                kept = trial.sift(bare)
                for name, own in zip(here, bare, strict=True):
                    if own in kept:
                        del reasons[name]
                    elif not turn:
                        reasons[name] = trial.reasons[own]
        self.reasons |= reasons
        return self._linking(names)

    def finish(self, names: Sequence[str], plain: Image) -> Build:
        return self._built(names)

    def _built(self, names: Sequence[str]) -> Build:
        options = self._with(names)
        build = partial(build_linked, self.bundle, options, self._device)
        return cached(key_of(self.bundle, options, self._device), build)

    def _linking(self, names: Sequence[str]) -> dict[str, str]:
        while names := [each for each in names if each not in self.reasons]:
            built, before = self._built(names), len(self.reasons)
            if built.image:
                return {name: find_entry(built.image, name).symbol for name in names}
            if len(names) > 1:
                self._linking(names[: len(names) // 2])
                self._linking(names[len(names) // 2 :])
            if len(self.reasons) == before:
                self.reasons[names[-1]] = first_error(built.diagnostics)
        return {}


def _about(symbol: str, ptx: str, said: Sequence[ProgramDiagnostic]) -> list[ProgramDiagnostic]:
    """The assembler names the kernel, or else an instruction of it that only later GPUs have."""
    code = ptx.partition(f".entry {symbol}(")[2].partition("\n.entry ")[0]
    code = re.split(r"\n\.(?:visible|weak|func)\b", code, maxsplit=1)[0]
    own = set(TOO_NEW.findall(code))
    return [
        each
        for each in said
        if f"'{symbol}'" in each.message
        or (
            (lacked := UNRESOLVED.search(each.message))
            and re.search(rf"\b{re.escape(lacked[1])}\b", code)
        )
        or (".target" in each.message and own.intersection(TOO_NEW.findall(each.message)))
    ]


def _culprits(
    diagnostics: Sequence[ProgramDiagnostic], names: Sequence[str]
) -> Iterator[tuple[str, ProgramDiagnostic]]:
    error, undefined = None, dict[str, ProgramDiagnostic]()
    for each in diagnostics:
        if each.severity is not Severity.INFO:  # A note carries on the diagnostic before it.
            error = each if each.severity is Severity.ERROR else None
        if error and (entry := faulty_entry(each)) in names:
            if found := UNDEFINED_MACRO.search(error.message):
                undefined[found[1]] = error
            # The compiler says only once that a name is undefined.
            said = (undefined[word] for word in re.findall(r"\w+", str(entry)) if word in undefined)
            yield str(entry), next(said, error)
        elif error and (used := _USED_AT.search(each.message)):
            yield from ((name, error) for name in names[int(used[1]) - 1 :][:1])


def _in_templates(
    diagnostics: Sequence[ProgramDiagnostic], names: Sequence[str], outlines: Outlines
) -> Iterator[tuple[str, ProgramDiagnostic]]:
    """An error in a kernel that names no instance is in its text, and so is of every instance."""
    is_traced = False
    for error in reversed(diagnostics):
        is_traced |= "instantiation of" in error.message  # That may be in a note after it.
        if error.severity is Severity.ERROR and not is_traced:
            for _, kernel in outlines.at(error.location):
                if kernel.is_template and not any(is_overloaded(outlines, n) for n in kernel.names):
                    yield from ((name, error) for name in names if stem(name) in kernel.names)
        is_traced &= error.severity is Severity.INFO


def first_error(diagnostics: Sequence[ProgramDiagnostic]) -> ProgramDiagnostic:
    errors = (each for each in diagnostics if each.severity is Severity.ERROR)
    return next(errors, ProgramDiagnostic(Severity.ERROR, ""))
