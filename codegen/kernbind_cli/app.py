"""The table of commands. Each lives in a module of its own."""

import typer

from .bind import bind
from .build import build
from .cache import cache
from .compat import compat
from .generate import generate
from .info import info
from .library import library

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.command()(info)
app.command()(build)
app.command()(bind)
app.command()(generate)
app.command()(library)
app.command()(compat)
app.command()(cache)


@app.callback()
def _describe() -> None:
    """Typed, checked GPU kernel bindings, generated from one interface spec.

    Exits with 0 on success, 1 for a fault in the input or a failed check, and 2 for wrong usage.
    """


def main() -> None:
    app(prog_name="kernbind")
