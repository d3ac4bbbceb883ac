"""Runs clang in three steps: from C++ to LLVM's code, to optimise that, and from that to PTX."""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernbind_compiler.image.names import demangle
from kernbind_compiler.toolkit.clang import HEADERS, ir, log
from kernbind_compiler.toolkit.clang import flags as spelling
from kernbind_compiler.toolkit.output import Output
from kernbind_contract import BackendError, UnsupportedError
from kernbind_system import NOWHERE

_HELD = f"{NOWHERE}/held"
# All that kernels use of these is declared ahead of every source.
_BUILT_IN = """builtin_types cuda cuda_runtime cuda_runtime_api device_atomic_functions
    device_functions device_launch_parameters math_functions vector_functions vector_types"""
# The headers of `cuda::std` that libc++ stands in for.
_STANDARD = """algorithm array bit cfloat climits cmath concepts cstddef cstdint functional iterator
    limits numbers numeric optional span tuple type_traits utility"""
# The host is fixed, so that types and symbols are the same on every machine.
_FRONT = """-x cuda --cuda-device-only --target=x86_64-linux-gnu
    -U__x86_64__ -U__SSE2__ -U__SSE__ -U__linux__ -fkeep-persistent-storage-variables
    --cuda-path=/dev/null -nocudainc -nocudalib -nostdinc -std=c++17 -O3 -fno-exceptions -fno-rtti
    -ffp-contract=fast-honor-pragmas -fno-strict-aliasing -fno-jump-tables
    -D__CUDACC__ -D__CUDACC_RTC__ -D__CUDACC_VER_MAJOR__=13 -D__CUDACC_VER_MINOR__=0
    -Wunused-variable -fno-aligned-allocation -fno-sized-deallocation
    -Wno-macro-redefined -Wno-c++11-narrowing -Wno-register -Wno-unknown-cuda-version
    -Werror=dangling -Wno-error=return-stack-address
    -ferror-limit=100 -fno-spell-checking -fno-diagnostics-show-option
    -fno-diagnostics-show-line-numbers -fno-diagnostics-fixit-info -ftabstop=1 -fshow-overloads=best
    --cuda-feature=+ptx88 -S -emit-llvm -Xclang -disable-llvm-passes"""
# Vectors of two would only be taken apart again, by a device with no such instructions.
_BACK = """-x ir --target=nvptx64-nvidia-cuda -nogpulib -S -w -fno-verbose-asm -fno-vectorize
    -fno-slp-vectorize --cuda-feature=+ptx88"""
# libc++ must find its own headers, and not what stands in for them.
_UNLESS_IN_LIBRARY = b"#ifdef __CL_IN_LIBRARY\n#include_next <%b>\n#else\n%b\n#endif\n"
_UNDEFINED = re.compile(r"^\.extern \.func\s+(?:\(.*?\)\s*)?([\w$]+)", re.M)
_OF_THE_DEVICE = {"vprintf", "malloc", "free", "__assertfail"}


@functools.cache
def version(zig: Path) -> str:
    """Such as `clang 22.1.8`."""
    return f"clang {_clang(zig, ['-dumpversion'], '')[1].strip()}"


def run(
    zig: Path,
    source: bytes,
    name: str,
    flags: Sequence[str],
    expressions: Sequence[str],
    headers: Sequence[tuple[str, bytes]],
) -> Output:
    arch, words = spelling.respelt(flags)
    if not arch.virtual:
        raise UnsupportedError(
            f"Code for {arch} needs NVRTC, and the compiler here is clang, which gives only PTX.\n"
            f"  Ask for {arch._replace(virtual=True)}, or {log.BUNDLES}."
        )
    gpu = arch._replace(virtual=False)
    named = (f"__device__ auto {ir.ENTRY}{n} = {each};\n" for n, each in enumerate(expressions))
    main = f'#include "{name}"\n#line 1 "{log.ENTRIES}"\n{"".join(named)}'
    with tempfile.TemporaryDirectory(prefix="kernbind-") as folder:
        front = [*_FRONT.split(), f"--cuda-gpu-arch={gpu}"]
        front += (
            "-ivfsoverlay",
            _overlay(Path(folder), _held([*headers, (name, source)])),
            f"-I{_HELD}",
        )
        front += (f"-isystem{zig.parent}/lib/{each}" for each in ("libcxx/include", "include"))
        front += f"-include{HEADERS}/builtin.cuh", *words
        succeeded, code, said = _clang(zig, [*front, "-o", "-", "-"], main)
    said = log.as_nvrtcs(said, expressions)
    if not succeeded:
        return Output(False, said, "")
    is_linked = spelling.RELOCATABLE in words
    code, private = ir.private_names(code) if is_linked else (code, set[str]())
    code, symbols = ir.take_entries(code)
    code = ir.without_lines_of([str(HEADERS.parent)], ir.with_variables_kept(code))
    back = [*_BACK.split(), f"-march={gpu}", "-O0" if "-O0" in words else "-O3", "-o", "-", "-"]
    succeeded, code, more = _clang(zig, [*back, "-emit-llvm"], code)
    ptx = ""
    if succeeded:
        last = [*back, "-Xclang", "-disable-llvm-passes"]
        succeeded, ptx, more = _clang(zig, last, ir.with_shifts_masked(code))
    said += log.as_nvrtcs(more, expressions)
    # An unoptimised build keeps calls that never run, so only NVRTC's assembler refuses those.
    undefined = set() if is_linked or "-O0" in words else set(_UNDEFINED.findall(ptx))
    missing = sorted(undefined - _OF_THE_DEVICE)
    said += "".join(f"error: Unresolved extern function '{demangle(n)}'\n" for n in missing)
    return Output(succeeded and not missing, said, ir.as_nvrtcs(ptx, private), symbols=symbols)


def _held(given: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    """These texts by name, among the headers that are too short to have files."""
    held = {f"{each}.h": b"" for each in _BUILT_IN.split()}
    for each in _STANDARD.split():
        held[f"cuda/std/{each}"] = (
            f"#define __CL_LIBRARY <{each}>\n#include <library.cuh>\n".encode()
        )
    fast = (f"{sign}int_fast{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))
    held["cuda/std/cstdint"] += "".join(f"using cuda::std::{each};\n" for each in fast).encode()
    for name, text in given:
        held[name] = text if name.startswith("/") else _UNLESS_IN_LIBRARY % (name.encode(), text)
    return held


def _overlay(folder: Path, held: dict[str, bytes]) -> str:
    """Write a file system in which clang finds these texts by their names."""
    files = []
    for index, (name, text) in enumerate(held.items()):
        (real := folder / str(index)).write_bytes(text)
        place = os.path.normpath(Path(_HELD, name))
        files.append({"type": "file", "name": place, "external-contents": str(real)})
    overlay = {"version": 0, "use-external-names": False, "case-sensitive": True, "roots": files}
    (folder / "overlay").write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
    return str(folder / "overlay")


def _clang(zig: Path, arguments: Sequence[str], given: str) -> tuple[bool, str, str]:
    # With no variables, since those such as CPATH would change a build and not its key.
    command = [str(zig), "clang", "--no-default-config", "-fno-crash-diagnostics", *arguments]
    try:
        done = subprocess.run(command, input=os.fsencode(given), capture_output=True, env={})
    except OSError as error:
        raise BackendError(f"clang did not start: {error}.\n  Install ziglang again.") from None
    return (
        not done.returncode,
        done.stdout.decode(errors="replace"),
        done.stderr.decode(errors="replace"),
    )
