"""Builds a program of several files: each apart, as `nvcc -rdc` does, and then one image of all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kernbind_compiler.building.checked import ROWS_EARLY, shows_accessor
from kernbind_compiler.building.cuda import build_cuda, own_contracts
from kernbind_compiler.cache.builds import cached
from kernbind_compiler.cache.key import key_of, needed_for
from kernbind_compiler.image.model import Build, Image
from kernbind_compiler.image.names import declaration, stem
from kernbind_compiler.includes.gather import Bundle
from kernbind_compiler.inputs.arch import Arch
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.linking.combine import combined, kept_apart
from kernbind_compiler.linking.complaints import complaints
from kernbind_compiler.linking.merge import Merged
from kernbind_compiler.linking.parts import Part, Parts, template_of
from kernbind_compiler.toolkit import assembler, installed, nvrtc
from kernbind_compiler.toolkit.log import GENERATED_PTX, parse_log, parse_resources
from kernbind_contract import ProgramDiagnostic, Severity

_PRUNING = frozenset({"host-types", "uncalled-methods"})


def build_linked(bundle: Bundle, options: Options, device: Arch) -> Build:
    parts = Parts(bundle, options)
    if said := list(unclear(parts, [*options.entries, *dict(options.contracts)])):
        return Build(None, tuple(said), "")
    return _linked(parts, bundle, options, device)


def _linked(parts: Parts, bundle: Bundle, options: Options, device: Arch) -> Build:
    builds = _objects(parts, options, device)
    images = [each.image for each in builds if each.image]
    said = list(dict.fromkeys(each for built in builds for each in built.diagnostics))
    log = "".join(each.log for each in builds)
    if len(images) < len(parts):
        return Build(None, tuple(sorted(said, key=lambda e: e.severity is not Severity.ERROR)), log)

    apart = kept_apart(parts, images)
    merged = Merged([each.unchecked_ptx or each.ptx or "" for each in images], apart)
    if options.debug and not _is_assembled(options, device):
        # Unoptimised code keeps calls that never run, which only an assembler refuses.
        merged.clashes = [each for each in merged.clashes if each.kind != "undefined"]
    missing = [stem(declaration(e.item.name)[0]) for e in merged.clashes if e.kind == "undefined"]
    pruned = (part for part, e in zip(parts, images, strict=True) if _PRUNING & {*e.repairs})
    if sum(part.export(missing) for part in pruned):  # It may have been set aside.
        return _linked(parts, bundle, options, device)
    said += complaints(merged, parts)
    if merged.clashes:
        return Build(None, tuple(said), log)
    image = combined(parts, images, merged)
    said += _stray_contracts(parts, images, image, options)
    if _is_assembled(options, device):
        output = assembler.assemble(image.ptx or "", options)
        logged = parse_log(output.log, GENERATED_PTX)
        said += (replace(each, location=None) for each in logged if not output.succeeded)
        resources, log = parse_resources(output.log), log + output.log
        entries = tuple(replace(e, resources=resources.get(e.symbol)) for e in image.entries)
        image = replace(image, entries=entries, code=output.cubin, cubin=output.cubin)
    if not image.code or any(each.severity is Severity.ERROR for each in said):
        return Build(None, tuple(said), log)
    if any(each.unchecked_ptx for each in images):
        checked = Merged([each.ptx or "" for each in images], apart)
        image = replace(image, ptx=str(checked), unchecked_ptx=image.ptx)
    if not (image.entries or image.templates):
        message = "none of the files has a kernel\n  A kernel is a __global__ function."
        said.append(ProgramDiagnostic(Severity.WARNING, message))
    texts = (each.text.encode(errors="replace") for each in bundle.files)
    reached = {*installed.reached(texts), *(path for each in builds for path in each.installed)}
    return Build(image, tuple(said), log, installed=tuple(sorted(reached)))


def _is_assembled(options: Options, device: Arch) -> bool:
    return not nvrtc.target(device, options.arch).virtual


def _objects(parts: Parts, options: Options, device: Arch) -> list[Build]:
    """An entry goes to the first file that can compile it. If none can, the first says why."""
    homes = {entry: parts.homes(entry) for entry in options.entries}
    first: list[Build] = []
    while True:
        builds = [
            _object(parts, part, [e for e in homes if homes[e][0] is part], options, device)
            for part in parts
        ]
        # A shared header must mean the same in every file, or they would lay a struct out apart.
        assumed = {each for built in builds for each in built.assumed}
        if sum(p.assume(built.assumed, assumed) for p, built in zip(parts, builds, strict=True)):
            continue
        first = first or builds
        images = [each.image for each in builds if each.image]
        if len(images) == len(parts):
            if any(map(shows_accessor, images)) and ROWS_EARLY not in options.flags:
                # All files must lay an accessor out alike.
                return _objects(parts, replace(options, flags=(*options.flags, ROWS_EARLY)), device)
            return builds
        moving = [
            entry
            for entry, (part, *others) in homes.items()
            if others and _is_blamed(part.bare(entry), builds[parts.index(part)])
        ]
        if not moving:
            return first
        homes |= {entry: homes[entry][1:] for entry in moving}


def _is_blamed(entry: str, built: Build) -> bool:
    return not built.image and any(f"entry `{entry}`" in e.message for e in built.diagnostics)


def _object(
    parts: Parts, part: Part, entries: Sequence[str], options: Options, device: Arch
) -> Build:
    """Each is cached by itself, so an edit or a new instance recompiles one file."""
    bundle = part.knowing(entries)
    own = replace(
        part.options,
        flags=options.flags,
        entries=tuple(dict.fromkeys(map(part.bare, entries))),
        contracts=tuple(_contracts_for(parts, part, options)),
    )
    own = needed_for(bundle, own)
    return cached(key_of(bundle, own, device), partial(build_cuda, bundle, own, device))


def _contracts_for(parts: Parts, part: Part, options: Options) -> Iterator[tuple[str, str]]:
    return ((part.bare(n), text) for n, text in options.contracts if part in parts.homes(n))


def unclear(parts: Parts, names: Sequence[str]) -> Iterator[ProgramDiagnostic]:
    for name in names:
        if not parts.homes(name):
            choices = (f"`{p.label}::{name}`" for p in parts if template_of(name) in p.templates)
            remedy = f"Name it as {' or '.join(choices)}."
            message = f"several files define a template for `{name}`\n  {remedy}"
            yield ProgramDiagnostic(Severity.ERROR, message)


def _stray_contracts(
    parts: Parts, images: Sequence[Image], whole: Image, options: Options
) -> Iterator[ProgramDiagnostic]:
    for name, text in options.contracts:
        homes = ((part, images[parts.index(part)]) for part in parts.homes(name))
        if not any(own_contracts(image, [(part.bare(name), text)]) for part, image in homes):
            kernels = [*(each.name for each in whole.entries), *whole.templates]
            listed = ", ".join(kernels[:8]) or "none"
            message = f"there is a contract for {name!r}, and no such kernel\n  It has {listed}."
            yield ProgramDiagnostic(Severity.ERROR, message)
