"""`kernbind library`: the shared library behind the C ABI."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from kernbind_codegen import checkout
from kernbind_codegen.spec import SpecError

from .failure import fail
from .generate import _load, _module_name
from .libraries import BuildError, Product, find


def library(
    specs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SPEC", help="Spec files. By default, kernbind's own."),
    ] = None,
    runtime: Annotated[
        str | None, typer.Option(metavar="MODULE", help="The Python module that implements it.")
    ] = None,
    cflags: Annotated[
        bool, typer.Option("--cflags", help="Print the compiler's flags for its header.")
    ] = False,
    libs: Annotated[bool, typer.Option("--libs", help="Print the linker's flags for it.")] = False,
) -> None:
    """Build the C library if need be, and print its path. `CC` and `CFLAGS` are honoured."""
    if runtime and not specs:
        raise typer.BadParameter("--runtime needs one", param_hint="SPEC")
    module = _module_name(runtime) if specs else checkout.RUNTIME
    paths, flags = specs or [_own_spec()], []
    try:
        if cflags:
            flags.append(f"-I{find(Product.HEADER, paths, module, _load).parent}")
        if libs:
            path = find(Product.LIBRARY, paths, module, _load)
            # Unlike `-Wl,`, `-Xlinker` does not split a path at its commas.
            rpath = ["-Xlinker", f"-rpath={path.parent}"]
            flags += [f"-L{path.parent}", f"-l{path.stem.removeprefix('lib')}", *rpath]
        typer.echo(shlex.join(flags) or find(Product.LIBRARY, paths, module, _load))
    except (SpecError, BuildError) as error:
        fail(error)
    except OSError as error:
        remedy = "set KERNBIND_CACHE_DIR to a folder that you can write to"
        fail(f"{error.filename}: {error.strerror}; {remedy}")


def _own_spec() -> Path:
    """An editable install has a copy too, which is as old as the install."""
    packages = Path(__file__).parents[1]
    in_checkout = packages.parent / checkout.SPEC
    if packages.name == "codegen" and in_checkout.is_file():
        return in_checkout
    return packages / "kernbind_spec" / checkout.SPEC.name
