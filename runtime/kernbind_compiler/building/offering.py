"""What is asked about a source's instances. Only a miss in the cache loads what compiles them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from kernbind_compiler.building.build import build
from kernbind_compiler.building.specific import TOO_NEW
from kernbind_compiler.cache.builds import cached, remembered
from kernbind_compiler.cache.key import digest, key_of
from kernbind_compiler.image.model import Build, Image, Recipe
from kernbind_compiler.includes.gather import gather
from kernbind_compiler.inputs.fault import SourceFault
from kernbind_compiler.inputs.options import check, check_arch
from kernbind_compiler.inputs.source import load
from kernbind_compiler.inputs.target import Target
from kernbind_contract import ProgramFormat, ProgramOptions

if TYPE_CHECKING:
    from kernbind_compiler.building.trials import Trial

_TRIED, _TRIED_BESIDE = 8, 4


def build_with_instances(
    source: object, options: ProgramOptions | None, target: Target, needs_code: bool = True
) -> Build:
    """As `build`, with an `on_demand` entry for each instance that host code names and that
    compiles. The image is to be described or exported; its recipe builds none of those.

    Without `needs_code` they may not be optimised, so only their signatures are of any use.
    """
    plain = build(source, options, target)
    if not (image := plain.image):
        return plain
    has_only_templates = image.templates and not image.entries and not image.bundle
    if not (image.instances or image.has_more_instances or has_only_templates):
        return plain
    subject = _Subject(source, options, _as_built(target, image))

    def work() -> Build:
        from kernbind_compiler.building.offers import offered

        return offered(plain, image, subject.trial(needs_code))

    built = cached(subject.key("offered" if needs_code else "described"), work)
    return replace(built, image=built.image and replace(built.image, recipe=image.recipe))


def needs_newer_gpu(source: object, options: ProgramOptions | None, target: Target) -> bool:
    """Whether it has only templates, and the first and last instance of each use instructions
    that the target lacks. The assembler judges, since an `#if` may give the target another path.
    """
    try:
        if load(source).format is not ProgramFormat.CUDA:
            return False
        subject = _Subject(source, options, target)
    except SourceFault:
        return False
    image = build(source, options, target).image if subject.mentions(TOO_NEW) else None
    if not image or image.entries:
        return False
    of_template: dict[str, list[str]] = {}
    for name in image.instances:
        of_template.setdefault(name.partition("<")[0], []).append(name)
    sample = list(dict.fromkeys(own[at] for own in of_template.values() for at in (0, -1)))

    def work() -> tuple[str, ...]:
        trial = subject.trial()
        return ("",) if trial.sift(sample) else tuple(e.message for e in trial.reasons.values())

    return bool(sample) and all(".target" in e for e in remembered(subject.key("sample"), work))


def working_instances(image: Image, templates: Sequence[str], target: Target) -> tuple[str, ...]:
    """A few instances of these templates that do compile: of host code's, or else a guess."""
    if not image.recipe or image.bundle or not templates:
        return ()
    options = replace(image.recipe.options, entries=())
    subject = _Subject(image.recipe.source, options, _as_built(target, image))

    def work() -> tuple[str, ...]:
        trial = subject.trial()
        named = [each for each in image.instances if each.partition("<")[0] in templates]
        if kept := trial.sift(named[:_TRIED]):
            return tuple(kept)
        rounds = zip_longest(*trial.guesses(templates[:_TRIED]))
        guesses = [each for round in rounds for each in round if each]
        # Where other kernels were found, a guess is a courtesy, and each costs a few compiles.
        for guess in guesses[:_TRIED_BESIDE] if image.entries else guesses:
            if trial.sift([guess]):
                return (guess,)
        return ("",)  # So that the failure is remembered too.

    return tuple(filter(None, remembered(subject.key("working", *templates), work)))


def symbols_of(recipe: Recipe, instances: Sequence[str], target: Target) -> dict[str, str]:
    """The symbol of each of these instances that compiles."""
    subject = _Subject(recipe.source, replace(recipe.options, entries=()), target)

    def work() -> tuple[str, ...]:
        symbols = subject.trial().sift(instances)
        return tuple(symbols.get(each, "") for each in instances)

    found = remembered(subject.key("symbols", *instances), work)
    return {name: symbol for name, symbol in zip(instances, found, strict=True) if symbol}


class _Subject:
    def __init__(self, source: object, options: ProgramOptions | None, target: Target) -> None:
        self._options, self._device = check(options), check_arch(target.arch)
        self._bundle = gather(load(source), self._options)

    def key(self, *purpose: str) -> str:
        return digest(key_of(self._bundle, self._options, self._device), purpose)

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(each.text) for each in self._bundle.files)

    def trial(self, needs_code: bool = True) -> Trial:
        from kernbind_compiler.building.trials import LinkedTrial, Trial

        kind = LinkedTrial if self._bundle.parts else Trial
        return kind(self._bundle, self._options, self._device, needs_code)


def _as_built(target: Target, image: Image) -> Target:
    """A source that needed `sm_90a` needs it for its instances too."""
    return replace(target, arch=image.arch) if image.arch == f"{target.arch}a" else target
