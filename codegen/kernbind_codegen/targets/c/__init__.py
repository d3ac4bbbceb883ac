"""The C target: a header, and the sources of the library behind it."""

from pathlib import PurePosixPath

from ...abi import lower
from ...output import Tree
from ...spec import Spec
from .header import header
from .sources import sources

SOURCES = PurePosixPath("library")


def render(spec: Spec, runtime: str) -> Tree:
    abi = lower(spec, "c")
    return {
        PurePosixPath(f"{abi.prefix}.h"): header(abi),
        **{SOURCES / name: text for name, text in sources(spec, runtime).items()},
    }
