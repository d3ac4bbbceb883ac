"""Reads a source and every local header that it may include, whatever the conditions around them.

Each file is read once, here. The cache's key, the compile and the recipe all come from that one
reading, so they agree even if a file changes meanwhile.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from kernbind_compiler.includes import known
from kernbind_compiler.inputs import lexical, limits
from kernbind_compiler.inputs.fault import SourceFault
from kernbind_compiler.inputs.options import Options
from kernbind_compiler.inputs.source import Source, load, normalised
from kernbind_compiler.inputs.splicing import Edit, spliced
from kernbind_contract import InvalidArgumentError, ProgramFormat

_DIRECTIVE = re.compile(
    rf"{lexical.COMMENT}|{lexical.STRING}|(?P<directive>{lexical.DIRECTIVE})", re.DOTALL
)
_LOOSE_SPLICE = re.compile(rf"\b(?:u8|[uUL])?{lexical.RAW}|(?P<splice>\\[ \t]++\n)", re.DOTALL)
_GAP = r"(?:[ \t]|\\\n|/\*[^\n]*?\*/)*+"
_NAME = r'("[^"\n]++"|<[^<>\n]++>)'
_INCLUDE = re.compile(rf"#{_GAP}include\b{_GAP}{_NAME}?")
_HAS_INCLUDE = re.compile(rf"__has_include{_GAP}\({_GAP}{_NAME}")
_FILE_NAME = re.compile(r"(?<![\w./+-])[\w./+-]+\.(?:h|hh|hpp|hxx|cuh|cu|inc|inl|def)\b")
_DEFINES_PATH = re.compile(rf"#{_GAP}define\b{_GAP}(\w++){_GAP}([\w./+-]++)\s*+(?:$|/[/*])")
_MOST_SPELLINGS = 1024


class Include(NamedTuple):
    start: int
    end: int
    """The span of the name, with its quotes or brackets."""
    name: str
    target: File | None
    """None if it is not local."""


@dataclass(slots=True, eq=False)
class File:
    name: str
    """What diagnostics call it."""
    text: str
    place: str
    """Its path from the source's folder or, failing that, the name that it was included by."""
    path: Path | None
    """None if it is held in memory."""
    includes: list[Include] = field(default_factory=list)

    def respelt(self, spell: Callable[[Include, File], str | None]) -> str:
        """The text, with each local include under the name that `spell` gives it, if any."""
        names = ((each, spell(each, each.target)) for each in self.includes if each.target)
        return spliced(self.text, (Edit(e.start, e.end, f'"{name}"') for e, name in names if name))


@dataclass(frozen=True, slots=True)
class Bundle:
    files: list[File]
    """The source, then its headers."""
    indirect: dict[str, File]
    """The headers that no directive names in full: those of `#include MACRO` and of flags."""
    parts: tuple[Bundle, ...] = ()
    """If files are linked, each with its own headers, from the source on. `files` has them all."""

    def external(self) -> list[str]:
        """The names that are included and are not local."""
        names = (each.name for file in self.files for each in file.includes if not each.target)
        return list(dict.fromkeys(names))


def gather(source: Source, options: Options) -> Bundle:
    limits.check_size("the source", len(source.data), limits.SOURCE_BYTES)
    return _Gatherer(source, options).run()


class _Gatherer:
    def __init__(self, source: Source, options: Options) -> None:
        self._options = options
        self._memory = dict(options.headers)
        self._main = File(source.name, _decoded(source.text()), "", source.path)
        self._files = [self._main]
        self._seen: dict[str | Path, File] = {}
        self._computing: list[File] = []
        self._candidates = {
            name: None for _, body in options.defines for name in _FILE_NAME.findall(body)
        }
        self._meanings = defaultdict(list, {name: [body] for name, body in options.defines})

    def run(self) -> Bundle:
        roots = dict.fromkeys([self._main, *map(self._linked, self._options.link)])
        indirect: dict[str, File] = {}
        for name in self._options.pre_includes:
            # As in a compiler's command line, a flag's path may start at the working directory.
            found = self._resolve(name, self._main, True)
            if found is None and self._main.path:
                found = self._on_disk(Path(name), name)
            if found:
                indirect[name] = found
        scanned = 0
        while scanned < len(self._files):
            batch, scanned = self._files[scanned:], len(self._files)
            for file in batch:
                file.includes = list(self._scan(file))
            candidates = self._candidates if self._computing else ()
            names = [each for name in candidates for each in self._spellings(name)]
            for includer in self._computing:
                for name in names:
                    if name not in indirect and (found := self._resolve(name, includer, True)):
                        indirect[name] = found
        parts = tuple(self._part(root, indirect) for root in roots if len(roots) > 1)
        return Bundle(self._files, indirect, parts)

    def _spellings(self, name: str) -> Iterator[str]:
        """What `STRING(CASE/constants.h)` may come to, under any definitions of its macros."""
        choices = ([word, *self._meanings.get(word, ())] for word in re.split(r"(\W+)", name))
        return map("".join, islice(product(*choices), _MOST_SPELLINGS))

    def _linked(self, name: str) -> File:
        if found := self._in_memory(posixpath.normpath(name)):
            return found
        source, path, main = load(Path(name)), Path(name), self._main.path
        if source.format is not ProgramFormat.CUDA:
            raise InvalidArgumentError(
                f"{name} is not CUDA C++, so it cannot be linked.\n"
                "  Link .cu files, and compile this one as a program of its own."
            )
        if main and main.resolve() == path.resolve():  # As when a whole folder is listed.
            return self._main
        if path.resolve() not in self._seen:
            place = Path(os.path.relpath(path, main.parent)).as_posix() if main else path.name
            limits.check_size(name, len(source.data), limits.SOURCE_BYTES)
            text = _header_text(lambda: source.data)
            self._add(path.resolve(), File(source.name, text, place, path))
        return self._seen[path.resolve()]

    def _part(self, root: File, indirect: dict[str, File]) -> Bundle:
        own = {name: indirect[name] for name in self._options.pre_includes if name in indirect}
        files, seen = [root], {root}
        for file in files:
            own = indirect if file in self._computing else own
            for each in (*(include.target for include in file.includes), *own.values()):
                if each and each not in seen:
                    seen.add(each)
                    files.append(each)
        return Bundle(files, own)

    def _scan(self, file: File) -> Iterator[Include]:
        for found in _DIRECTIVE.finditer(file.text):
            if not (directive := found["directive"]):
                continue
            include = _INCLUDE.match(directive)
            if include and include[1]:
                named = [include]
            else:
                named = list(_HAS_INCLUDE.finditer(directive))
                self._candidates |= dict.fromkeys(_FILE_NAME.findall(directive))
                if defined := _DEFINES_PATH.match(directive):
                    self._meanings[defined[1]].append(defined[2])
                if include and file not in self._computing:
                    self._computing.append(file)
            for each in named:
                start, end = (found.start() + offset for offset in each.span(1))
                name = each[1][1:-1]
                yield Include(start, end, name, self._resolve(name, file, each[1][0] == '"'))

    def _resolve(self, name: str, includer: File, quoted: bool) -> File | None:
        name = name.replace("\\", "/")
        beside, from_root = joined(includer.place, name), posixpath.normpath(name)
        if quoted and (found := self._in_memory(beside) or self._beside(includer, name, beside)):
            return found
        if found := self._in_memory(from_root):
            return found
        if known.serves_kernels(name):
            folders = *map(Path, self._options.include_dirs), *_torch_folders()
            return next(filter(None, (self._on_disk(each / name, name) for each in folders)), None)
        # kernbind stands in for these even where `include_dirs` has them.
        if known.is_host_library(name) or (known.is_system(name) and not quoted):
            return None
        for folder in map(Path, self._options.include_dirs):
            if not _is_foreign(name, folder) and (found := self._on_disk(folder / name, from_root)):
                return found
        if posixpath.isabs(name):
            return self._on_disk(Path(name), posixpath.basename(name))
        return self._beside(self._main, name, from_root) if quoted else None

    def _beside(self, includer: File, name: str, place: str) -> File | None:
        if includer.path is None or posixpath.isabs(name):
            return None
        return self._on_disk(includer.path.parent / name, place)

    def _in_memory(self, place: str) -> File | None:
        if place in self._memory and place not in self._seen:
            data = self._memory[place].encode(errors="replace")
            self._add(place, File(place, _header_text(lambda: data), place, None))
        return self._seen.get(place)

    def _on_disk(self, path: Path, place: str) -> File | None:
        if not os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long.)
            return None
        identity = path.resolve()
        if identity not in self._seen:
            tidy = os.path.normpath(path)
            name = tidy if Path(tidy).resolve() == identity else str(path)
            self._add(identity, File(name, _header_text(lambda: _read(path)), place, Path(name)))
        return self._seen[identity]

    def _add(self, identity: str | Path, file: File) -> None:
        if len(self._files) > limits.MOST_HEADERS:
            raise SourceFault(
                f"it includes over {limits.MOST_HEADERS} headers; name narrower include folders"
            )
        self._seen[identity] = file
        self._files.append(file)


def joined(includer: str, name: str) -> str:
    """The place of a header that lies beside the one at `includer`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))


def _torch_folders() -> list[Path]:
    """Where the installed PyTorch keeps its headers. It is not imported."""
    spec = PathFinder.find_spec("torch")
    return [Path(each, "include") for each in (spec and spec.submodule_search_locations) or ()]


def _is_foreign(name: str, folder: Path) -> bool:
    """Whether it would be the system's header or another toolkit's, which do not suit NVRTC."""

    def holds(*marks: str) -> bool:
        return any(os.access(folder / mark, os.F_OK) for mark in marks)

    if known.is_system(name):
        return holds("stdio.h", "iostream", "sys/types.h", "stdarg.h")
    return known.is_toolkit(name) and (folder.name == "cccl" or holds("cuda_runtime_api.h"))


def _read(path: Path) -> bytes:
    limits.check_size("the header", path.stat().st_size, limits.SOURCE_BYTES)
    return path.read_bytes()


def _header_text(read: Callable[[], bytes]) -> str:
    """A bad header becomes an `#error`, so that it fails only a compile that does include it."""
    try:
        return _decoded(normalised(read()))
    except SourceFault as fault:
        return "\n" * ((fault.line or 1) - 1) + f"#error {fault.message}\n"
    except OSError as error:
        return f"#error the file cannot be read: {error.strerror}\n"


def _decoded(data: bytes) -> str:
    """GCC and nvcc join a line to the next even if spaces follow its backslash. NVRTC does not."""
    text = data.decode(errors="surrogateescape")
    return _LOOSE_SPLICE.sub(_tightened, text) if "\\ " in text or "\\\t" in text else text


def _tightened(found: re.Match[str]) -> str:
    return "\\\n" if found["splice"] else found[0]
