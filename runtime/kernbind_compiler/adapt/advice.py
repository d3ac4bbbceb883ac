"""Adds the way out to errors that no repair can mend."""

from __future__ import annotations

import re
from dataclasses import replace

from kernbind_compiler.adapt import cpp20, switches
from kernbind_compiler.adapt.host.blanks import missing_name
from kernbind_compiler.adapt.host.launches import needs_linking
from kernbind_compiler.image.names import demangle
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.outline.files import Outlines
from kernbind_contract import ProgramDiagnostic, Severity

NO_LAUNCHES = "kernbind's kernels cannot launch others or call CUDA's runtime. Do it from the host."
_LINK = "If another .cu file defines it, add that file to the option `link`."
_ONLY_DECLARED = re.compile("extern declaration of the entity .* is treated as a static")
_MISSING = re.compile(r'(?:cannot|could not) open source file "(.*)"')
_UNSYNCHRONISED = re.compile("__(shfl(_up|_down|_xor)?|ballot|any|all)")
UNRESOLVED = re.compile(r"Unresolved extern (?:function|variable) '(.*?)'")
_TOO_OLD = re.compile(
    r"not supported for this GPU architecture|requires \.target sm_90|_before_SM_90"
    r"""|not supported on \.target 'sm_[78]\d'|has no member "(this_cluster|cluster_group)\""""
)
_NOT_SPECIFIC = re.compile(r"not supported on \.target '(sm_\d+)'")
_MACRO = re.compile("_?[A-Z][A-Z0-9_]+")
_OLDER_STANDARD = re.compile(r"c\+\+[01]")


def defining(macro: str) -> str:
    return f"If its project's build defines `{macro}`, give it in defines."


def advised(error: ProgramDiagnostic, outlines: Outlines, options: Options) -> ProgramDiagnostic:
    if _ONLY_DECLARED.match(error.message):
        return replace(error, message=f"{error.message}\n  It starts as zeros. {_LINK}")
    if error.severity is not Severity.ERROR:
        return error
    message, name = error.message, missing_name(error)
    if missing := _MISSING.match(message):
        message = f'cannot find the header "{missing[1]}"' + "".join(message.partition("\n")[1:])
        advice = (
            "Add its folder to include_dirs, or its text to headers. If only host code needs it, "
            "put its #include under #ifndef __CUDACC_RTC__."
        )
    elif any(map(_OLDER_STANDARD.search, options.flags)) and cpp20.is_shown(outlines, error):
        advice = f"This is C++20. Give the flag {cpp20.FLAG} in place of the older standard."
    elif _UNSYNCHRONISED.fullmatch(name):
        advice = f"GPUs from sm_70 on have only {name}_sync, which first takes a mask of lanes."
    elif _TOO_OLD.search(message):
        advice = 'This needs a newer GPU. Name one with --arch, or use kb.emulator(arch="sm_90").'
    elif plain := _NOT_SPECIFIC.search(message):
        advice = f"If only that GPU has it, name its own architecture, {plain[1]}a, or name none."
    elif unresolved := UNRESOLVED.search(message):
        advice = f"`{demangle(unresolved[1])}` is declared and not defined. {_LINK}"
    elif needs_linking(error):
        advice = NO_LAUNCHES
    elif name and (macros := switches.hiding(outlines, name)):
        advice = (
            f"`{name}` is declared under an #if. Define what that asks for: {', '.join(macros)}."
        )
    elif _MACRO.fullmatch(name) and name not in outlines.macros:
        advice = defining(name)
    else:
        return error
    return replace(error, message=f"{message}\n  {advice}")
