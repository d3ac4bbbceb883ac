"""Copying a library and its header out of the cache, to where programs can rely on them."""

import filecmp
import os
import shutil
from pathlib import Path, PurePosixPath

from kernbind_codegen import output

from .toolchain import drafting


def keep(header: Path, library: Path, folder: Path) -> None:
    """Each is replaced in one step and only if it changed, so running programs are not harmed."""
    kept = folder / library.name
    if os.path.lexists(kept) and not _is_ours(kept):
        raise output.OutputError(f"{kept} was not written by kernbind; move it out of the way")
    text = output.sign(header.read_text(encoding="utf-8"), "c")
    output.write({PurePosixPath(header.name): text}, folder)
    if not (kept.exists() and filecmp.cmp(library, kept, shallow=False)):
        with drafting(kept) as draft:
            shutil.copy(library, draft)


def _is_ours(library: Path) -> bool:
    """A library carries its manifest, which starts with the banner."""
    is_plain = library.is_file() and not library.is_symlink()
    return is_plain and output.MARK.encode() in library.read_bytes()
