"""The installed headers: which a build may have read, since NVRTC does not say, and their text."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from kernbind_compiler.toolkit import nvrtc

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*[<"]([^>"\n\0]{1,200})')


def reached(texts: Iterable[bytes]) -> tuple[str, ...]:
    """Those that the texts include, at any depth and under any `#if`."""
    folders = tuple(map(os.path.normpath, nvrtc.portable_folders()))
    return _closure(folders, frozenset(name for text in texts for name in _INCLUDE.findall(text)))


def edited(names: Iterable[str], edit: Callable[[str], str]) -> dict[str, str]:
    """What stands in for those of these headers of CUDA's that it has."""
    paths = ((name, Path(folder, name)) for name in names for folder in nvrtc.include_dirs())
    return {name: edit(path.read_text("utf-8")) for name, path in paths if path.is_file()}


@functools.lru_cache(16)  # Each instance of a template asks again.
def _closure(folders: tuple[str, ...], included: frozenset[bytes]) -> tuple[str, ...]:
    found: set[str] = set()

    # CUB reaches a thousand headers, so these use no `Path`, whose checks can raise too.
    @functools.cache
    def find(places: tuple[str, ...], name: bytes) -> str | None:
        relative = os.fsdecode(name)
        paths = (os.path.normpath(os.path.join(each, relative)) for each in places)  # noqa: PTH118
        return next(filter(os.path.isfile, paths), None)

    pending: list[tuple[tuple[str, ...], Iterable[bytes]]] = [((), included)]
    while pending:
        beside, names = pending.pop()
        for name in names:
            path = find(folders, name) or find(beside, name)
            if path and path not in found and path.startswith(folders):
                found.add(path)
                folder, text = path.rpartition(os.sep)[0], Path(path).read_bytes()
                pending.append(((folder,), _INCLUDE.findall(text)))
    return tuple(sorted(found))
