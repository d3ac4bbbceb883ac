"""Compiles a source, and repairs it until that succeeds or the errors are the source's own."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from kernbind_compiler.adapt.advice import UNRESOLVED
from kernbind_compiler.adapt.repairs import REPAIRS, Repair
from kernbind_compiler.adapt.unit import Input, Unit
from kernbind_compiler.includes.gather import Bundle
from kernbind_compiler.inputs.arch import Arch
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.toolkit import nvrtc
from kernbind_compiler.toolkit.log import FRONT_END_FAILED, GENERATED_PTX, parse_log
from kernbind_contract import ProgramDiagnostic, Severity

# Each attempt clears no more errors than NVRTC reports.
_MOST_ATTEMPTS = 32
_FATAL = re.compile("(cannot|could not) open source file|#error")
# Of recent compiles with no entries, by a hash of all that their front end was given.
_failures = deque[tuple[int, nvrtc.Output]](maxlen=64)


class Attempt(NamedTuple):
    unit: Unit
    output: nvrtc.Output
    diagnostics: list[ProgramDiagnostic]
    repairs: tuple[str, ...]
    """The names of those that were applied before it, in the order of the table."""


def compile_with_repairs(
    bundle: Bundle, options: Options, arch: Arch, may_guess: bool = True
) -> Attempt:
    """`may_guess` allows the guesses that the source triggers, before any error is seen."""
    unit = Unit(bundle, options)
    failures: list[Attempt] = []
    errors, applied = list[ProgramDiagnostic](), list[Repair]()
    used = first = before_compile(unit, may_guess)
    for _ in range(_MOST_ATTEMPTS):
        output = _compiled(unit.input(), options, arch)
        logged = parse_log(output.log, GENERATED_PTX)
        names = tuple(repair.name for repair in REPAIRS if repair in used)
        attempt = Attempt(unit, output, unit.explain(logged, output.ptx), names)
        if unit.bodies.are_called(output.ptx):
            break
        # A name that is undefined is the source's own fault, whatever was guessed on the way.
        if output.succeeded or (failures and UNRESOLVED.search(output.log)):
            return attempt
        earlier, errors = errors, [each for each in logged if each.severity is Severity.ERROR]
        for repair in applied:
            if repair.undo and not _has_helped(unit, earlier, errors):
                repair.undo(unit)
                used.remove(repair)
                errors = earlier
        applied = _after_errors(unit, errors)
        if failures or all(repair.guess for repair in applied):  # No sure repair is left.
            failures.append(attempt)
        if not applied:
            break
        used = [*used, *applied, *before_compile(unit, may_guess=False)]
    if any(repair.guess for repair in first):  # No attempt came before it, so start again.
        return compile_with_repairs(bundle, options, arch, may_guess=False)
    return _real_errors_first(failures or [attempt])


def _compiled(given: Input, options: Options, arch: Arch) -> nvrtc.Output:
    """A source's own errors come with any entries, so no instance need compile to meet them."""
    key = hash(
        (given.source, *given.headers, *given.flags, *options.unoptimised().code_flags(arch))
    )
    if options.entries and (known := dict(_failures.copy()).get(key)):  # Other threads append.
        return known
    output = given.compile(options.code_flags(arch), options.entries)
    if not options.entries and FRONT_END_FAILED.search(output.log):
        _failures.append((key, output))
    return output


def _has_helped(
    unit: Unit, before: Sequence[ProgramDiagnostic], after: Sequence[ProgramDiagnostic]
) -> bool:
    is_cut_short = any(_FATAL.match(each.message) for each in after)
    cleared = {each.location for each in before} - {each.location for each in after}
    return not is_cut_short and any(at and at.file in unit.file_names for at in cleared)


def _real_errors_first(failures: Sequence[Attempt]) -> Attempt:
    """The attempt before any guess, less the errors that guesses cleared while others stayed."""
    first, *later = failures
    errors = [each for each in first.diagnostics if each.severity is Severity.ERROR]
    others = [each for each in first.diagnostics if each.severity is not Severity.ERROR]
    for attempt in later:
        errors = [each for each in errors if each in attempt.diagnostics] or errors
    return first._replace(diagnostics=[*errors, *others])


def before_compile(unit: Unit, may_guess: bool) -> list[Repair]:
    """Apply the repairs that the source triggers, and give those that had work to do."""
    allowed = (repair for repair in REPAIRS if may_guess or not repair.guess)
    return [each for each in allowed if each.source and each.source(unit) and each.apply(unit, ())]


def _after_errors(unit: Unit, errors: Sequence[ProgramDiagnostic]) -> list[Repair]:
    unit.host.look_for_signs(errors)
    triggered = {r: [e for e in errors if r.error(unit, e)] for r in REPAIRS if r.error}
    applied: list[Repair] = []
    for repair, its_errors in triggered.items():
        if applied and not repair.joins:
            break
        if its_errors and repair.apply(unit, its_errors):
            applied.append(repair)
    return applied
