"""Builds CUDA C++: one compile for the code and then one for the types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from kernbind_compiler.adapt.repairs import RENAMED, RESERVED
from kernbind_compiler.adapt.retry import Attempt, compile_with_repairs
from kernbind_compiler.adapt.switches import hiding_kernels
from kernbind_compiler.adapt.unit import Unit
from kernbind_compiler.binary.ptx import Ptx, placed_nowhere, read_ptx
from kernbind_compiler.binary.variables import restricted
from kernbind_compiler.building.checked import with_checks
from kernbind_compiler.building.naming import instances_in, with_parameters
from kernbind_compiler.contracts.cuda import with_contracts
from kernbind_compiler.image.lookup import find_entry, parameters_of
from kernbind_compiler.image.model import Build, Entry, Image
from kernbind_compiler.image.names import declaration, name_entries
from kernbind_compiler.includes.gather import Bundle
from kernbind_compiler.inputs.arch import Arch
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.outline.deduction import deducible
from kernbind_compiler.outline.describe import Describer
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.reflection import probe
from kernbind_compiler.reflection.compiles import DebugCompiles
from kernbind_compiler.reflection.dwarf import DwarfError
from kernbind_compiler.reflection.signatures import Signatures
from kernbind_compiler.sharing import statics
from kernbind_compiler.toolkit import installed, nvrtc
from kernbind_compiler.toolkit.log import GENERATED_PTX, parse_log, parse_resources
from kernbind_compiler.values.constants import read_constants
from kernbind_compiler.values.defaults import read_defaults
from kernbind_compiler.values.definitions import Definitions
from kernbind_contract import KernelNotFoundError, ProgramDiagnostic, Severity

_STATIC = re.compile(r"\bstatic\b(?!\s+(?:__global__|constexpr|inline)\b)")
_UNREFERENCED = re.compile(r'(?:function|variable) "(.*)" was (?:declared|set) but never')


def build_cuda(bundle: Bundle, options: Options, device: Arch) -> Build:
    arch = nvrtc.target(device, options.arch)
    return finished(compile_with_repairs(bundle, options, arch), bundle, options, device)


def finished(
    attempt: Attempt, bundle: Bundle, options: Options, device: Arch, like: Image | None = None
) -> Build:
    """The build that follows from the compile for the code.

    `like` is an image of the same source with fewer instances, whose constants will do.
    """
    arch = nvrtc.target(device, options.arch)
    unit, output, diagnostics, repairs = attempt
    if not output.succeeded or not output.ptx:
        if not any(each.severity is Severity.ERROR for each in diagnostics):
            reason = output.log.strip() or "check the flags"
            diagnostics.append(
                ProgramDiagnostic(Severity.ERROR, f"the compiler gave no code: {reason}")
            )
        return Build(None, with_parameters(diagnostics, unit), output.log)

    given = unit.input()
    describer, known = Describer(unit.outlines), Definitions(unit.outlines)
    ptx = read_ptx(output.ptx, output.symbols)
    probes = probe.foreseen((each.symbol for each in ptx.entries), partial(_types_named, known))
    debug = DebugCompiles(given, options, arch, probes)
    # These questions ride on the compile that reflection needs in any case.
    constants, first = (
        (like.constants, None) if like else read_constants(unit.outlines, known, options, debug)
    )
    if not first and (options.gives_types or not _has_types(ptx, unit)):
        first = output
    signatures = Signatures(lambda more: first if first and not more else debug(b"", more))
    found = instances_in(unit, options, describer)
    named = (name.partition("<")[0] for name in found.names)  # A macro may define one.
    templates = tuple(dict.fromkeys([*describer.templates(), *named]))
    if templates and unit.rewrite(
        partial(statics.kept, names=statics.names_in(signatures.unoptimised_ptx))
    ):
        given = unit.input()
        output = given.compile(options.code_flags(arch), options.entries)
        if not output.succeeded:
            logged = parse_log(output.log, GENERATED_PTX)
            return Build(None, tuple(unit.explain(logged, output.ptx)), output.log)
        ptx = read_ptx(output.ptx, output.symbols)
    entries, problems = _entries(ptx, output, options.entries, signatures)
    typed = signatures.symbols(ptx.symbols, unit.file_names)
    own = (replace(each, name=each.name.replace(RENAMED, RESERVED)) for each in typed)
    of_device = (each for each in own if each.name not in unit.host.measured)
    symbols = tuple(filter(None, map(describer.symbol, of_device)))
    described = (describer.entry(entry, ptx.lines[entry.symbol]) for entry in entries)
    taken = (each.type for entry in entries for each in entry.parameters)
    text = placed_nowhere(output.ptx, unit.names_with_no_file)
    image = Image(
        name=bundle.files[0].name,
        entries=restricted(described, symbols, ptx.storage),
        code=output.cubin or text.encode(),
        ptx=text,
        cubin=output.cubin or None,
        fatbin=None,
        arch=arch.requirement(device),
        symbols=symbols,
        constants=constants,
        defaults=read_defaults(unit.outlines, known, taken, debug),
        storage=ptx.storage,
        templates=templates,
        heads=describer.heads(),
        instances=found.names,
        has_more_instances=not found.is_complete,
        repairs=repairs,
        deducible=deducible(unit.outlines, entries, options.entries),
    )
    contracts = (
        own_contracts(image, options.contracts) if options.relocatable else options.contracts
    )
    image, mistakes = with_contracts(image, unit.outlines, ptx.lines, contracts, debug)
    diagnostics = [*_without_unused(diagnostics, image), *problems, *mistakes]
    if any(each.severity is Severity.ERROR for each in diagnostics):
        return Build(None, tuple(diagnostics), output.log)
    if options.check_indices:
        compile = partial(given.compile, expressions=options.entries)
        image = with_checks(image, compile, options, arch, unit.names_with_no_file)
    if options.relocatable:  # Only its PTX is linked.
        image = replace(image, code=b"", cubin=None)
    elif not entries and not image.deducible:
        diagnostics.append(_no_kernels(image, unit.outlines))
    read = installed.reached(given.texts())
    return Build(image, tuple(diagnostics), output.log, installed=read, assumed=unit.assumed())


def own_contracts(image: Image, given: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those that are for this one of several files, by the names that its kernels have in it."""
    stems = {*image.templates, *(declaration(e.symbol)[0].partition("<")[0] for e in image.entries)}
    stems |= {each.rpartition("::")[2] for each in stems}
    own = []
    for name, text in given:
        if name.rstrip().endswith(")"):  # Its overloads may be in other files.
            with suppress(KernelNotFoundError):
                own.append((find_entry(image, name).name, text))
        elif name.partition("<")[0].strip(": ") in stems:
            own.append((name, text))
    return own


def _types_named(known: Definitions, name: str) -> list[list[str]]:
    """The heads of the source's types of this name, but for members, which may be private."""
    found = known.classes(name.rpartition("::")[2])
    return [each.declaration.head for each in found if not each.owner]


def _has_types(ptx: Ptx, unit: Unit) -> bool:
    """A file of templates alone has none yet, unless a function may have a static variable."""
    has_parameters = any(each.parameters for each in ptx.entries)
    return has_parameters or bool(ptx.symbols) or any(map(_STATIC.search, unit.texts().values()))


def _entries(
    ptx: Ptx, output: nvrtc.Output, expressions: Sequence[str], signatures: Signatures
) -> tuple[tuple[Entry, ...], list[ProgramDiagnostic]]:
    resources = parse_resources(output.log)
    aliases: dict[str, tuple[str, ...]] = {}
    for expression, symbol in zip(expressions, output.symbols, strict=True):
        aliases[symbol] = (*aliases.get(symbol, ()), expression)

    entries, problems = [], []
    for entry in ptx.entries:
        if declaration(entry.symbol)[0].startswith("cub::") and entry.symbol not in aliases:
            continue  # CUB adds an empty kernel of its own to whatever includes it.
        parameters = entry.parameters
        try:
            parameters = parameters and signatures.parameters(entry)
        except DwarfError as reason:
            message = (
                f"the parameter types of {declaration(entry.symbol)[0]} are unknown, so its "
                f"arguments are checked by count and size alone: {reason}"
            )
            problems.append(ProgramDiagnostic(Severity.WARNING, message))
        entries.append(
            replace(
                entry,
                parameters=parameters,
                resources=resources.get(entry.symbol),
                aliases=aliases.pop(entry.symbol, ()),
            )
        )
    for expression, *_ in aliases.values():
        message = f"the entry `{expression}` is not a __global__ function that the source defines"
        problems.append(ProgramDiagnostic(Severity.ERROR, message))
    return name_entries(entries), problems


def _no_kernels(image: Image, outlines: Outlines) -> ProgramDiagnostic:
    if image.templates:
        message = (
            f"{image.name} has no kernels yet, only templates that need an instance:\n"
            f"{parameters_of(image.heads, image.templates)}"
            "  Name one with its template arguments, in entries or in program.kernel()."
        )
    elif macros := hiding_kernels(outlines):
        message = (
            f"{image.name} has no kernels\n"
            f"  They are under an #if. Define what that asks for: {', '.join(macros)}."
        )
    else:
        message = (
            f"{image.name} has no kernels\n"
            "  A kernel is a __global__ function. Check that no #if leaves it out."
        )
    return ProgramDiagnostic(Severity.WARNING, message)


def _without_unused(diagnostics: list[ProgramDiagnostic], image: Image) -> list[ProgramDiagnostic]:
    """NVRTC warns of the static kernels and variables that only a host would use."""
    used = {declaration(entry.symbol)[0] for entry in image.entries}
    used |= {symbol.name for symbol in image.symbols}

    def is_spurious(diagnostic: ProgramDiagnostic) -> bool:
        found = _UNREFERENCED.match(diagnostic.message)
        return bool(found and found[1].replace("<unnamed>::", "").partition("(")[0] in used)

    return [diagnostic for diagnostic in diagnostics if not is_spurious(diagnostic)]
