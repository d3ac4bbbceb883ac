"""The sources of the library: the files of `library/`, which serve any spec, and this spec's."""

from importlib import resources
from pathlib import Path, PurePosixPath

from ...abi import lower
from ...output import banner
from ...spec import Spec
from .core import Core
from .header import rendered
from .tables import Tables

_COMMENTS = {".c": "//", ".h": "//", ".py": "#"}


def sources(spec: Spec, runtime: str) -> dict[str, str]:
    abi = lower(spec, None)
    core = Core(spec, abi, runtime)
    tables = Tables(abi, core)
    mark = banner(Path(spec.source.file).name)
    fixed = resources.files(__name__.rpartition(".")[0]).joinpath("library").iterdir()
    return {
        **{
            file.name: f"{comment} {mark}\n{file.read_text(encoding='utf-8')}"
            for file in sorted(fixed, key=lambda file: file.name)
            if (comment := _COMMENTS.get(PurePosixPath(file.name).suffix))
        },
        "abi.h": rendered("abi", abi, p="Abi", P="ABI"),
        "api.c": rendered(
            "api", abi, first_key=tables.first_key, types=tables.types, functions=tables.functions
        ),
        "manifest.json": core.manifest(mark),
    }
