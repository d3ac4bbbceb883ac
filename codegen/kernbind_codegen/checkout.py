"""Regenerating kernbind's own `generated/` folder, and its API reference."""

from pathlib import Path, PurePosixPath

from .installed import own_targets
from .output import Tree
from .spec import Spec
from .targets import Target

SPEC = Path("spec/kernbind.ds")
GENERATED = Path("generated")
REFERENCE = Path("docs/reference.md")
RUNTIME = "kernbind_runtime"


def find_root(start: Path) -> Path | None:
    """The checkout that `start` is in."""
    return next((folder for folder in (start, *start.parents) if (folder / SPEC).is_file()), None)


def render_all(spec: Spec) -> Tree:
    """The checkout's generated files, from its root. No third party's target has a say."""
    return {
        _place(entry.name, path): text
        for entry in own_targets()
        if entry.name != "json"
        for path, text in Target(entry).render(spec, RUNTIME).items()
    }


def _place(target: str, path: PurePosixPath) -> PurePosixPath:
    return PurePosixPath(REFERENCE if target == "markdown" else GENERATED / target / path)
