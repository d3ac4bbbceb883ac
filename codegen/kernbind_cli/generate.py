"""`kernbind generate`: bindings from a spec."""

import keyword
import os
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from kernbind_codegen import checkout, output
from kernbind_codegen.installed import target_names
from kernbind_codegen.output import Change
from kernbind_codegen.spec import Spec, SpecError, load_spec
from kernbind_codegen.targets import Target, TargetError, find_target

from .failure import fail

_Option = TypeVar("_Option")


def generate(
    specs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SPEC", help="Spec files. The first names the package."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            help="python, c, rust, typescript, zig, elixir, json, markdown, or one you installed.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write.")] = None,
    runtime: Annotated[
        str | None, typer.Option(metavar="MODULE", help="The Python module that implements it.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if the output is out of date.")
    ] = False,
) -> None:
    """Generate bindings from a spec. With no spec, in a checkout: all of `generated/`."""
    try:
        if specs:
            root = _required(out, "--out")
            chosen = _target(target)
            module = _module_name(runtime) if chosen.needs_runtime or runtime else None
            tree = chosen.render(_load(specs), module)
        elif (target, out, runtime) != (None, None, None):
            raise typer.BadParameter("--target, --out and --runtime need one", param_hint="SPEC")
        else:
            root = _checkout()
            tree = checkout.render_all(_load([root / checkout.SPEC]))
        changes = output.compare(tree, root) if check else output.write(tree, root)
    except (SpecError, TargetError, output.OutputError) as error:
        fail(error)
    except OSError as error:
        fail(f"{error.filename or out}: {error.strerror}; the output needs a writable folder")
    if check and changes:
        lines = [f"{path}: {change}" for path, change in changes.items()]
        fail("\n".join([*lines, "Run the same command without --check to bring them up to date."]))
    for path, change in changes.items():
        typer.echo(f"{'removed' if change is Change.ORPHANED else 'wrote'} {path}")
    if not changes:
        typer.echo(f"{out or root / checkout.GENERATED} is up to date")


def _load(paths: list[Path]) -> Spec:
    spec = load_spec(paths)
    for warning in spec.warnings:
        typer.echo(warning, err=True)
    return spec


def _checkout() -> Path:
    root = checkout.find_root(Path.cwd())
    if root is None:
        raise typer.BadParameter("give one, or run this in kernbind's checkout", param_hint="SPEC")
    return Path(os.path.relpath(root))


def _required(value: _Option | None, option: str) -> _Option:
    if value is None:
        raise typer.BadParameter("it is required with a spec", param_hint=option)
    return value


def _target(name: str | None) -> Target:
    if target := find_target(_required(name, "--target")):
        return target
    message = f"{name!r} is not one of: {', '.join(target_names())}"
    raise typer.BadParameter(message, param_hint="--target")


def _module_name(given: str | None) -> str:
    name = _required(given, "--runtime")
    is_file = name.endswith(".py")
    if is_file or not all(p.isidentifier() and not keyword.iskeyword(p) for p in name.split(".")):
        message = f"{name!r} is not a module's name; write it as you would import it"
        raise typer.BadParameter(message, param_hint="--runtime")
    return name
