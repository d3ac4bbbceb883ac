"""The repairs, in the order in which they are tried.

A new repair is one row here, one case in `test_repairs.py`, and one line in `docs/compiling.md`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernbind_compiler.adapt import (
    cpp20,
    gnu,
    ignored,
    lambdas,
    long64,
    sequence_get,
    static_members,
    suffixes,
    switches,
    throws,
)
from kernbind_compiler.adapt.constants import IN_CLASS, with_constant_strings
from kernbind_compiler.adapt.nvcc_macros import as_if_nvcc
from kernbind_compiler.adapt.standard import specialised
from kernbind_compiler.adapt.standard.prelude import (
    AMBIGUOUS,
    NO_CLASS,
    UNDEFINED,
    UNQUALIFIED,
    is_clash,
)
from kernbind_compiler.adapt.unit import Unit
from kernbind_compiler.toolkit import choice
from kernbind_contract import ProgramDiagnostic

RESERVED, RENAMED = "WARP_SZ", "kernbind_WARP_SZ"
"""The one word of PTX that a variable's name can be, and what it is compiled as."""
DROPPED = "cuda/std/__tuple_dir/structured_bindings.h"
"""CuTe includes it. Later releases of CCCL have its declarations elsewhere."""


class Repair(NamedTuple):
    name: str
    """What the build report calls it."""
    apply: Callable[[Unit, Sequence[ProgramDiagnostic]], bool]
    """Changes the unit, given the errors that triggered it. False if it had nothing to do."""
    source: Callable[[Unit], bool] | None = None
    """Triggers it before a compile. Every row that is triggered so is applied."""
    error: Callable[[Unit, ProgramDiagnostic], object] | None = None
    """Triggers it after a failed compile. The first row that changes something gets a retry."""
    joins: bool = False
    """It shares that retry with the row above."""
    guess: bool = False
    """It may make things worse, so if the build fails, the errors from before it are reported."""
    undo: Callable[[Unit], None] | None = None
    """Takes it back, if it cleared none of the errors."""


def _says(pattern: str | re.Pattern[str]) -> Callable[[Unit, ProgramDiagnostic], object]:
    return lambda _, error: re.search(pattern, error.message)


def _any(*_: object) -> bool:
    return True


def _host_code(unit: Unit, _: ProgramDiagnostic) -> bool:
    """With no sign of host code, an error is reported wherever it lies."""
    return unit.host.is_suspected()


REPAIRS = (
    Repair("own-names", lambda u, e: u.prelude.withdraw(e), error=lambda _, e: is_clash(e)),
    Repair(
        "hidden-names",
        lambda u, e: u.prelude.ask(e),
        error=_says(f"{UNDEFINED.pattern}|^({UNQUALIFIED}|{NO_CLASS})"),
        joins=True,
    ),
    Repair("mixed-maths", lambda u, e: u.prelude.promote(e), error=_says(AMBIGUOUS), joins=True),
    Repair(
        "own-specialisations",
        lambda u, e: u.prelude.add(specialised.definitions(u.outlines, e)),
        source=lambda u: bool(specialised.traits_in(u.outlines)),
        error=_says(specialised.ERROR),
        joins=True,
    ),
    Repair(
        "sequence-get",
        lambda u, _: u.replace_headers(sequence_get.headers()),
        error=_says(sequence_get.ERROR),
        joins=True,
    ),
    Repair(
        "dropped-headers",
        lambda u, _: u.replace_headers({DROPPED: ""}),
        error=_says(f'open source file "{DROPPED}"'),
        joins=True,
    ),
    Repair(
        "host-code",
        lambda u, _: u.host.hide(),
        # A source that may compile as it is gets that chance, above all one written for NVRTC.
        source=lambda u: u.host.has_functions() and not u.knows_nvrtc,
        error=_host_code,
        joins=True,
    ),
    Repair(
        "marked-lambdas",
        lambda u, _: lambdas.unmark(u.outlines, u.patches),
        error=_says("annotation on lambda"),
        joins=True,
    ),
    Repair(
        "glued-macros", lambda u, _: suffixes.part(u.outlines, u.patches), error=_any, joins=True
    ),
    Repair(
        "restricted-values",
        lambda u, e: ignored.drop_restrict(u.outlines, u.patches, e),
        error=_says('^"restrict" is not allowed'),
        joins=True,
    ),
    Repair(
        "host-variables",
        lambda u, e: ignored.drop_host(u.outlines, u.patches, e),
        error=_says('^attribute "__host__" does not apply here'),
        joins=True,
    ),
    Repair(
        "constant-throws",
        lambda u, e: throws.trap(u.outlines, u.patches, e),
        error=_says(throws.ERROR),
        joins=True,
    ),
    Repair(
        "gnu-expressions",
        lambda u, _: u.rewrite(gnu.standardised),
        error=_says(gnu.ERROR),
        joins=True,
    ),
    Repair(
        "cpp20-syntax",
        lambda u, _: u.use_cpp20(),
        source=lambda u: cpp20.changes_layout(u.outlines),
        error=lambda u, e: cpp20.is_shown(u.outlines, e),
    ),
    Repair(
        "reserved-names",
        lambda u, _: u.prelude.add({RESERVED: f"#define {RESERVED} {RENAMED}"}),
        error=_says(f"^Parsing error near '{RESERVED}'"),
    ),
    Repair("host-types", lambda u, e: u.host.widen(e), error=_host_code),
    Repair(
        "computed-constants",
        lambda u, e: u.constants.fold(e) or u.rewrite(with_constant_strings),
        error=_says(f"^(dynamic initialization|expression must have a constant value)|{IN_CLASS}"),
    ),
    Repair(
        "static-members",
        lambda u, e: static_members.qualify(u.outlines, u.patches, e),
        error=_says("constant (value|expression)"),
        guess=True,
    ),
    Repair("device-launches", lambda u, e: u.host.launches.widen(e), error=_any, guess=True),
    Repair("host-containers", lambda u, e: u.prelude.add_containers(e), error=_any, guess=True),
    Repair(
        "torch-flags",
        lambda u, _: u.use_torch_flags(),
        error=_says("half|bfloat16"),
        guess=True,
        undo=Unit.drop_torch_flags,
    ),
    Repair(
        "int64-as-long",
        lambda u, _: u.use_long(),
        source=lambda u: long64.is_told_apart("\n".join(u.texts().values())),
        # Some errors name no type.
        error=_says("long long|int(64|ptr|max)_t|already been defined|return value type"),
        guess=True,
    ),
    Repair("host-sizeof", lambda u, e: u.host.restore_measured(e), error=_host_code, guess=True),
    Repair(
        "host-callees",
        lambda u, e: u.host.restore_callees(e),
        error=_says("instantiation of"),
        guess=True,
    ),
    Repair(
        "cuda-switches",
        lambda u, e: u.turn_on_switches(has_failed=bool(e)),
        source=lambda u: bool(switches.ahead(u.outlines)),
        error=_says(f"{UNDEFINED.pattern}|^#error|^{UNQUALIFIED}"),
        guess=True,
        undo=Unit.turn_off_switches,
    ),
    Repair(
        "cpp20-rules",
        lambda u, e: cpp20.may_help(e[0]) and u.use_cpp20(),
        error=_any,
        guess=True,
        undo=Unit.drop_cpp20,
    ),
    Repair("uncalled-methods", lambda u, e: u.bodies.remove(e), error=_host_code, guess=True),
    Repair("host-members", lambda u, e: u.members.remove(e), error=_host_code, guess=True),
    Repair(
        "shadowed-globals",
        lambda u, e: u.host.set_aside_shadowed(e),
        error=_host_code,
        guess=True,
    ),
    Repair(
        "layout-attributes",
        lambda u, _: u.rewrite(u.attributes.moved),
        source=lambda _: not choice.clang(),
    ),
    Repair("nvcc-macros", lambda u, _: u.rewrite(as_if_nvcc), source=_any),
    # These two come last, since they serve the code that the others leave.
    Repair("standard-names", lambda u, _: u.supply_names(), source=_any),
    Repair("absent-headers", lambda u, _: u.prelude.stand_in(), source=_any),
)
