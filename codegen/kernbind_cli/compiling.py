"""Running the compiler for a command."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import kernbind as kb
from kernbind_compiler import (
    Arch,
    Build,
    Image,
    Target,
    as_loaded,
    build_with_instances,
    needs_newer_gpu,
    ship,
)

from .entries import idle_templates, other_entries
from .failure import fail
from .local import PORTABLE_ARCH
from .terminal import progress
from .wording import retold, reworded

_NEWER_ARCHS = ("sm_90", "sm_100", "sm_120")
_MAY_NEED_NEWER = re.compile(
    r"\.target|is undefined|has no member|no instance of|namespace name|#error|cluster"
    r"|this GPU architecture|too much shared data"
)
# The command words these better, since it can give the flag to type.
_ONLY_TEMPLATES = re.compile(r"has no kernels yet, only templates")


def program_options(
    arch: str | None,
    entries: list[str] | None,
    defines: list[str] | None,
    include_dirs: list[Path] | None,
    flags: list[str] | None,
    contracts: list[str] | None,
    link: list[Path] | None,
) -> kb.ProgramOptions:
    macros = (each.partition("=") for each in defines or ())
    lines: dict[str, list[str]] = {}
    for each in contracts or ():
        name, line = re.split(r"=\s*(?=@)", each, maxsplit=1)
        lines.setdefault(name.strip(), []).append(line)
    return kb.ProgramOptions(
        entries=entries or (),
        defines={name: value if equals else None for name, equals, value in macros},
        include_dirs=include_dirs or (),
        flags=flags or (),
        arch=arch,
        contracts={name: "\n".join(each) for name, each in lines.items()},
        link=link or (),
    )


def compile_file(
    file: Path,
    options: kb.ProgramOptions,
    arch: str,
    deduces: bool = False,
    needs_code: bool = True,
    loader: kb.Device | None = None,
) -> Build:
    """A build with the instances that host code names, in which every failure is a diagnostic.

    `deduces` says that a template is not left out if its arguments can choose its instance.
    Without `needs_code` it is for a module, and shares a build with its `load` on `loader`.
    """
    target = Target(arch, only_describes=options.arch is None)
    source: object = file
    names: dict[str, str] = {}
    try:
        with progress(f"Compiling {file} for {arch}"):
            if not needs_code and (found := as_loaded(file, options)):
                recipe, names = found
                source, options = recipe.source, recipe.options
            if loader and loader.vendor is kb.Vendor.EMULATOR:
                target = replace(target, checks_indices=True)
            built = build_with_instances(source, options, target, needs_code)
            if names and built.image:
                built = replace(built, image=replace(built.image, recipe=recipe))
            said = [each for each in built.diagnostics if not _ONLY_TEMPLATES.search(each.message)]
            said += idle_templates(built.image, target, deduces) if built.image else ()
            said += other_entries(source, options, target, built)
    except kb.ComputeError as error:
        built, said = Build(None, (), ""), [kb.ProgramDiagnostic(kb.Severity.ERROR, error.message)]
    return replace(built, diagnostics=tuple(retold(each, names) for each in said))


def ship_image(image: Image, archs: list[str] | None) -> dict[Arch, Image]:
    """Its code for other machines, whatever GPU this one has. A failure ends the command."""
    archs = archs or ([] if image.bundle else [PORTABLE_ARCH])
    try:
        with progress(f"Compiling {image.name} for other machines"):
            return ship(image, archs)
    except kb.ComputeError as error:
        fail(reworded(error.message))


def compile_portably(
    file: Path,
    options: kb.ProgramOptions,
    deduces: bool,
    needs_code: bool,
    loader: kb.Device | None,
) -> tuple[Build, str]:
    """A build and its architecture: never the local GPU's, so that all machines agree."""
    arch = options.arch or PORTABLE_ARCH

    @cache
    def built_for(arch: str) -> Build:
        return compile_file(file, options, arch, deduces, needs_code, loader)

    # The sample comes first: to find that each of many large instances fails can take minutes.
    if not options.arch and (_sample_fails(file, options) or _may_need_newer(built_for(arch))):
        for newer in _NEWER_ARCHS:
            built = built_for(newer)
            if _lacks_instructions(built):
                continue
            if built.image and (built.image.entries or not built_for(arch).image):
                message = f"{file} does not compile for {arch}, so it was bound for {newer}"
                warning = kb.ProgramDiagnostic(kb.Severity.WARNING, message)
                return replace(built, diagnostics=(*built.diagnostics, warning)), newer
            break
    return built_for(arch), arch


def _sample_fails(file: Path, options: kb.ProgramOptions) -> bool:
    try:
        with progress(f"Compiling {file} for {PORTABLE_ARCH}"):
            return needs_newer_gpu(file, options, Target(PORTABLE_ARCH, only_describes=True))
    except kb.ComputeError:  # The whole build reports it.
        return False


def _lacks_instructions(built: Build) -> bool:
    """Whether the build failed for that, or every instance was left out."""
    has_kernels = built.image and built.image.entries
    return not has_kernels and any(".target" in each.message for each in built.diagnostics)


def _may_need_newer(built: Build) -> bool:
    if built.image:
        return _lacks_instructions(built)
    errors = (each.message for each in built.diagnostics if each.severity is kb.Severity.ERROR)
    return any(map(_MAY_NEED_NEWER.search, errors))
