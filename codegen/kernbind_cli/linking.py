"""Building a spec's library into the cache, where any number of processes may do so at once."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kernbind_codegen.abi import lower
from kernbind_codegen.spec import Spec
from kernbind_codegen.targets.c import text
from kernbind_codegen.targets.c.header import header
from kernbind_codegen.targets.c.library.probe import find_libpython
from kernbind_codegen.targets.c.sources import sources

# It is never unloaded, since threads and the interpreter keep pointers into it.
_COMPILE = ["-std=c11", "-O2", "-fPIC", "-shared", "-pthread", "-fvisibility=hidden"]
_LINK = ["-Wl,-z,nodelete", "-ldl"]


class BuildError(Exception):
    """The library cannot be built here."""


def header_folder(spec: Spec) -> Path:
    abi = lower(spec, "c")
    content = header(abi)
    path = _folder(abi.prefix, content) / f"{abi.prefix}.h"
    if not path.is_file():
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            draft = Path(drafts, path.name)
            draft.write_text(content, encoding="utf-8")
            draft.replace(path)
    return path.parent


def shared_library(spec: Spec, runtime: str) -> Path:
    abi, files, compiler = lower(spec, None), sources(spec, runtime), _compiler()
    command = [
        *compiler,
        *_COMPILE,
        *_interpreter(),
        *_split("CFLAGS"),
        *(name for name in files if name.endswith(".c")),
        *["-o", abi.library_file, f"-Wl,-soname,{abi.library_file}", *_LINK],
    ]
    status = Path(compiler[0]).stat()
    inputs = repr([files, command, status.st_size, status.st_mtime_ns])
    path = _folder(abi.prefix, inputs) / abi.library_file
    if not path.is_file():
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            for name, content in files.items():
                Path(drafts, name).write_text(content, encoding="utf-8")
            _compile(command, Path(drafts, path.name)).replace(path)
    return path


def _compile(command: list[str], product: Path) -> Path:
    try:
        result = subprocess.run(
            command, cwd=product.parent, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}; check CC") from None
    # Under a parent that ignores SIGCHLD, every status reads as 0.
    if result.returncode or not product.is_file():
        cause = f"{command[0]} could not build {product.name}; check CC and CFLAGS"
        raise BuildError(f"{result.stdout}{result.stderr}{cause}")
    return product


def _compiler() -> list[str]:
    name, *options = _split("CC") or ["cc"]
    if found := shutil.which(name):
        return [str(Path(found).absolute()), *options]
    raise BuildError(f"there is no C compiler `{name}`; install gcc or clang, or name one in CC")


def _split(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise BuildError(f"{variable}: {error}; quote it as for a shell") from None


def _interpreter() -> list[str]:
    try:
        libpython = find_libpython()
    except LookupError as error:
        raise BuildError(f"{sys.executable} {error}; the library runs Python from that") from None
    # `python` and `python3` in one folder are one interpreter, and need but one build.
    versioned = Path(sys.executable).with_name(f"python3.{sys.version_info.minor}")
    is_same = versioned.exists() and versioned.samefile(sys.executable)
    paths = {"EXECUTABLE": versioned if is_same else sys.executable, "LIBPYTHON": libpython}
    return [f"-DBUILDER_{name}={text.string(os.fsencode(path))}" for name, path in paths.items()]


def _folder(prefix: str, inputs: str) -> Path:
    """The folder for what is made of these inputs. It holds code to run, so it must be private."""
    from kernbind_runtime.compiler import cache

    digest = hashlib.sha256(inputs.encode()).hexdigest()[:20]
    folder = cache.directory() / "libraries" / f"{prefix}-{digest}"
    for each in (folder.parents[1], folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise BuildError(f"others can write to {folder}; remove it, or set KERNBIND_CACHE_DIR")
    return folder
