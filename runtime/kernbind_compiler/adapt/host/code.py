"""Sets host code aside, by writing spaces over it so that all else keeps its line and column.

Functions and variables with no execution space go at once. Types, aliases and constants may serve
either side, so one goes only when the compiler rejects it and no kernel can reach it.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile

from kernbind_compiler.adapt.host import in_macros, report
from kernbind_compiler.adapt.host.blanks import missing_name, without
from kernbind_compiler.adapt.host.launches import Launches
from kernbind_compiler.adapt.host.spaces import COMPILE_TIME, SPACES, is_marked
from kernbind_compiler.adapt.host.unevaluated import evaluated, only_asked_about
from kernbind_compiler.image import names
from kernbind_compiler.outline.declarations import CLASS_KEYS, Declaration, Kind
from kernbind_compiler.outline.files import Outline, Outlines
from kernbind_compiler.outline.tokens import tokenize
from kernbind_compiler.toolkit.log import MOST_ERRORS
from kernbind_contract import ProgramDiagnostic, SourceLocation

_THREAD_NAMES = frozenset({"threadIdx", "blockIdx", "__syncthreads"})
_HOST_NAMES = frozenset(
    {"std", "thrust", "at", "c10", "torch", "cv", "<<<", "throw"}
    | {"exit", "abort", "fprintf", "fflush", "rand", "cout", "cerr"}
)
_LIBRARIES = ("std", "cuda", "cub", "thrust", "at", "c10", "torch")
_INSTANTIATED_AT = re.compile(r"at line (\d{1,9})(?: of (.*))?$", re.M)
_SIGN_OF_HOST = re.compile("(?<!lambda is not allowed in )JIT mode|dynamic initialization")
_ONLY_FOR_HOST = "A function explicitly marked as a __host__ function"
_NO_KERNEL = re.compile(r"Undefined reference to '(\w+)'")
_OTHER_FORM = "declaration is incompatible with template parameter"
_CONST = frozenset({"const", "__const", "__const__"})


class HostCode:
    def __init__(self, outlines: Outlines, entries: Iterable[str], default_device: bool) -> None:
        self._outlines, self._default_device = outlines, default_device
        self._entry_words = set(re.findall(r"\w+", " ".join(entries)))
        self._aside: dict[Declaration, Outline] = {}
        self._restored: set[Declaration] = set()  # One that goes again stays away.
        self._blanked: tuple[dict[Declaration, Outline], dict[str, str]] | None = None
        self._is_hidden = False
        self.has_signs = False
        """Whether a header or an error has shown that the source has code for the host."""
        self.launches = Launches(outlines)
        self.measured: set[str] = set()
        """The host's variables that stay for the sake of their size."""
        marked = [each for _, each in outlines.walk() if self._is_marked(each)]
        # Only a member's declaration or its definition need name its space. Nor need an instance.
        self._device_members = {
            (each.owner or each.scope[-1], each.names[0], each.arity)
            for each in marked
            if each.names and (each.owner or (each.scope and not each.has_body))
        }
        self._device_templates = {name for d in marked if d.is_template for name in d.names}
        self._unevaluated = {w for file in outlines.files.values() for w in only_asked_about(file)}
        for file in outlines.files.values():
            self._set_aside(file, file.declarations, False)
        self._aside |= in_macros.launchers(outlines, self._gone() - self._device_templates)
        self._overloads = cache(partial(in_macros.overloads, outlines))
        self._of_macros = cache(partial(in_macros.unmarked, outlines))

    def look_for_signs(self, errors: Iterable[ProgramDiagnostic]) -> None:
        self.has_signs |= any(_SIGN_OF_HOST.search(error.message) for error in errors)

    def is_suspected(self) -> bool:
        return bool(self._aside) or self.has_signs

    def is_hidden(self) -> bool:
        """Whether NVRTC gets `texts`, and not the source as it was written."""
        return self._is_hidden or bool(self.launches.left_out)

    def hide(self) -> bool:
        was_hidden, self._is_hidden = self.is_hidden(), True
        return not was_hidden

    def has_functions(self) -> bool:
        """Whether it defines a function for the host, which NVRTC is sure to refuse."""
        return any(each.kind is Kind.FUNCTION and each.has_body for each in self._aside)

    def texts(self) -> dict[str, str]:
        """Each file without its host code."""
        gone = self._aside | self.launches.left_out
        if not self._blanked or self._blanked[0] != gone:
            self._blanked = gone, without(self._outlines, gone)
        return self._blanked[1]

    def widen(self, errors: Sequence[ProgramDiagnostic]) -> bool:
        """Set aside what these errors lie in, where no kernel needs it. False if there is none."""
        needed, gone = self._needed(), self._gone()
        before, tried = len(self._aside), set(self._aside)
        for error in errors:
            if error.message.startswith(_ONLY_FOR_HOST):  # Its macro has other meanings too.
                self._aside |= dict(self._functions_at(error.location))
                continue
            self._aside |= dict(self._idle_at(error, gone))
            # The rest of what such a macro defines may serve a kernel.
            if inner := dict(self._in_macros(error, gone, tried)):
                self._aside |= inner
                continue
            for file, declaration in self._blamed(error):
                words = self._words(file, declaration)
                serves_host = SPACES.isdisjoint(words) or words & (_HOST_NAMES | gone)
                if serves_host and declaration not in needed:
                    self._aside[declaration] = file
        if len(errors) >= MOST_ERRORS:
            self._set_aside_namespaces(list(self._aside)[before:], needed)
        if len(self._aside) > before:
            self._set_aside_dependants(list(self._aside)[before:])
        return len(self._aside) > before

    def _set_aside_namespaces(self, faulty: list[Declaration], needed: set[Declaration]) -> None:
        """A library for the host would otherwise take a compile for each hundred errors."""
        unused = {each.scope[:1] for each in faulty} - {each.scope[:1] for each in needed}
        unused -= {(), *((name,) for name in _LIBRARIES)}
        for file in self._outlines.files.values():
            for each in file.declarations:
                if each.scope[:1] in unused and (
                    each.kind is not Kind.VARIABLE or each.is_template
                ):
                    self._aside[each] = file

    def _idle_at(
        self, error: ProgramDiagnostic, gone: set[str]
    ) -> Iterator[tuple[Declaration, Outline]]:
        """What only repeats a name, so that no kernel can quietly change without it."""
        for file, each in self._outlines.at(error.location):
            is_inherited = each.is_import and each not in file.declarations
            is_other_form = each.is_announcement and error.message.startswith(_OTHER_FORM)
            is_of_host = (  # An instance of a host template that has a kernel's name.
                each.is_special
                and not (each.has_body or self._is_marked(each))
                and not gone.isdisjoint(each.names)
            )
            if is_other_form or is_of_host or (is_inherited and missing_name(error) in gone):
                yield each, file

    def _in_macros(
        self, error: ProgramDiagnostic, gone: set[str], tried: set[Declaration]
    ) -> Iterator[tuple[Declaration, Outline]]:
        """The host's functions in the bodies of the macros whose use has this error."""
        uses = ((f, d) for f, d in self._outlines.at(error.location) if d.kind is Kind.MACRO)
        for word in set[str]().union(*(self._outlines.words(*each) for each in uses)):
            for file, each, words in self._of_macros().get(word, ()):
                if each not in tried and words & (_HOST_NAMES | gone):
                    yield each, file

    def _set_aside_dependants(self, gone: list[Declaration]) -> None:
        """The types and functions that are built on these would each take another compile to fail.

        A class that is only announced does not stay for them: NVRTC can crash on such a base.
        """
        needed = self._needed(with_operators=True)
        users = defaultdict[str, list[tuple[Outline, Declaration]]](list)
        declared = Counter[str]()
        for file in self._outlines.files.values():
            for each in file.declarations:
                if each not in self._aside and not each.is_announcement:
                    declared.update(set(each.names))
                    if (
                        each.kind in (Kind.TYPE, Kind.FUNCTION)
                        and each.names
                        and each not in needed
                    ):
                        for word in self._words(file, each):
                            users[word].append((file, each))
        while gone:
            for name in (last := gone.pop()).names:
                if last.kind is Kind.TYPE and not declared[name]:
                    for file, each in users.pop(name, ()):
                        if each not in self._aside:
                            self._aside[each] = file
                            declared.subtract(set(each.names))
                            gone.append(each)

    def restore_measured(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Bring back the variables that these errors miss, if only their size or type is asked."""
        missing = set(map(missing_name, errors))
        variables = [d for d in self._aside if d.kind is Kind.VARIABLE and missing & {*d.names}]
        read = evaluated([*map(tokenize, self.texts().values())]) if variables else set()
        measured = [each for each in variables if read.isdisjoint(each.names)]
        for each in measured:
            del self._aside[each]
            self.measured |= {"::".join((*each.scope, name)) for name in each.names}
        return bool(measured)

    def restore_callees(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """Bring back the functions that a `__host__ __device__` template misses, as nvcc allows."""
        mentioned = {word for error in errors for word in re.findall(r"\w+", error.message)}
        before = len(self._aside)
        for each, file in list(self._aside.items()):
            is_meant = each.kind is Kind.FUNCTION and mentioned & {*each.names, *each.scope[-1:]}
            is_fresh = is_meant and each not in self._restored
            if is_fresh and self._words(file, each).isdisjoint(_HOST_NAMES - {"std"}):
                self._restored.add(each)
                del self._aside[each]
        return len(self._aside) < before

    def set_aside_shadowed(self, errors: Iterable[ProgramDiagnostic]) -> bool:
        """A kernel that seems to need a faulty constant or type may have a local of that name."""
        before, gone = len(self._aside), self._gone()
        for error in errors:
            for file, each in self._blamed(error):
                words = self._words(file, each)
                serves_host = SPACES.isdisjoint(words) or words & (_HOST_NAMES | gone)
                if each in self._aside or self._is_root(file, each) or not serves_host:
                    continue
                if each.kind is Kind.TYPE and "template" in each.head:
                    self._aside |= self._family(each)
                elif each.kind in (Kind.VARIABLE, Kind.TYPE) and "template" not in each.head:
                    self._aside[each] = file
        return len(self._aside) > before

    def _family(self, template: Declaration) -> dict[Declaration, Outline]:
        """A template with its specialisations and methods, so that any use of it is sure to fail.

        It is empty if a use could quietly come to mean something else.
        """
        name, scope = "".join(template.names[:1]), template.scope
        namesakes = {
            each: file
            for file in self._outlines.files.values()
            for each in file.declarations
            if name and (name in each.names or name == each.owner) and each not in self._aside
        }
        family = {each: file for each, file in namesakes.items() if each.scope == scope}
        is_whole = any(each.is_template and "::" not in each.head for each in family)
        hides = any(each.scope == scope[: len(each.scope)] for each in namesakes.keys() - family)
        return family if is_whole and not hides and scope[:1] != ("std",) else {}

    def explain(self, diagnostics: Iterable[ProgramDiagnostic]) -> list[ProgramDiagnostic]:
        """Say what was set aside, and amend the diagnostics that setting it aside caused."""
        aside = sorted(self._aside.items(), key=lambda item: (item[1].name, item[0].start))
        amended = report.amended(diagnostics, aside, self._outlines.macros)
        return [*amended, *self.launches.warnings(), *([report.summary(aside)] if aside else [])]

    def _gone(self) -> set[str]:
        return {name for declaration in self._aside for name in declaration.names}

    def _set_aside(self, file: Outline, declarations: list[Declaration], in_class: bool) -> None:
        for declaration in declarations:
            if self._is_host(file, declaration, in_class):
                self._aside[declaration] = file
            else:
                self._set_aside(file, declaration.members, True)

    def _is_marked(self, declaration: Declaration) -> bool:
        return is_marked(self._outlines.macros, declaration)

    def _is_host(self, file: Outline, declaration: Declaration, in_class: bool) -> bool:
        if declaration.kind in (Kind.TYPE, Kind.BROKEN) or self._is_marked(declaration):
            return False
        head, words = self._outlines.macros.expand(declaration.head), self._words(file, declaration)
        name = declaration.names[0] if declaration.names else ""
        if declaration.kind is Kind.MACRO:
            return "<<<" in words
        if declaration.kind is Kind.VARIABLE:
            is_state = head.isdisjoint({"typedef", "using", *_CONST, *COMPILE_TIME, *CLASS_KEYS})
            return is_state and not self._default_device and (not in_class or "static" in head)
        if "<<<" in words or name == "main" or "__host__" in head:
            return True
        owner = declaration.owner
        if in_class and not declaration.has_body and declaration.scope:
            owner = declaration.scope[-1]
        return not (
            self._default_device
            or head & {"default", "delete", *COMPILE_TIME}
            or (not name and head & CLASS_KEYS)
            or words & _THREAD_NAMES  # Its `__global__` is misspelt, which the compiler will say.
            or (owner, name, declaration.arity) in self._device_members
            or (not declaration.has_body and not in_class and "const" in head)  # `const int n(m);`
            or (not declaration.has_body and name in self._unevaluated)
            or (
                "template" in head
                and not declaration.is_template
                and name in self._device_templates
            )
        )

    def _words(self, file: Outline, declaration: Declaration) -> set[str]:
        """All that it may mention, but for its friend classes and members that are set aside."""
        tokens, start = [], declaration.start
        for member in declaration.walk():
            is_idle = member in self._aside or (member.is_announcement and "friend" in member.head)
            if is_idle and member is not declaration and member.start >= start:
                tokens += file.tokens.between(start, member.start)
                start = member.end
        tokens += file.tokens.between(start, declaration.end)
        return self._outlines.macros.expand(token.text for token in tokens)

    def _needed(self, with_operators: bool = False) -> set[Declaration]:
        """The kernels and the device's variables, and all that they mention, by name."""
        by_name = defaultdict[str, list[tuple[Outline, Declaration]]](list)
        pending = []
        for file in self._outlines.files.values():
            for each in file.declarations:
                if each in self._aside:
                    continue
                if self._is_root(file, each):
                    pending.append((file, each))
                elif not each.is_import:
                    for name in each.names or self._overloads_in(file, each):
                        by_name[name].append((file, each))
        pending += (each for word in self._entry_words for each in by_name.pop(word, ()))
        operators = by_name.pop("operator", [])  # Classes mention it without using any of these.
        pending += operators if with_operators else ()
        needed = set()
        # What is in a namespace waits until the kernels can see into it.
        seen = {*self._opened(), *self._entry_words, *(n for _, d in pending for n in d.scope[:1])}
        waiting = defaultdict[str, list[tuple[Outline, Declaration]]](list)
        namespaces = {d.scope[0] for each in by_name.values() for _, d in each if d.scope}
        while pending:
            file, declaration = pending.pop()
            if unseen := self._gates(file, declaration, namespaces) - seen:
                waiting[min(unseen)].append((file, declaration))
                continue
            needed.add(declaration)
            seen |= (words := self._words(file, declaration))
            for word in words:
                pending += (*by_name.pop(word, ()), *waiting.pop(word, ()))
        return needed

    def _gates(self, file: Outline, declaration: Declaration, namespaces: set[str]) -> set[str]:
        """The namespaces that a kernel must see into to use it: two for `std::hash<json::Key>`."""
        if declaration.scope == ("std",) and declaration.is_special:
            tokens = file.tokens.between(declaration.start, declaration.end)
            return namespaces.intersection(takewhile("{".__ne__, (each.text for each in tokens)))
        return {*declaration.scope[:1]}

    def _overloads_in(self, file: Outline, use: Declaration) -> set[str]:
        """Without the macro that adds one, a call would quietly pick another."""
        words = self._outlines.words(file, use) if use.kind is Kind.MACRO else ()
        return {name for word in words for name in self._overloads().get(word, ())}

    def _opened(self) -> Iterator[str]:
        """The namespaces whose members may be used with no mention of them."""
        yield from (*_LIBRARIES, *self._outlines.macros)
        for file in self._outlines.files.values():
            for each in file.declarations:
                if each.kind is Kind.MACRO or "namespace" in each.head or each.is_import:
                    yield from self._words(file, each).difference(each.scope)

    def _is_root(self, file: Outline, declaration: Declaration) -> bool:
        words, kind = self._words(file, declaration), declaration.kind
        is_misspelt = words & _THREAD_NAMES and "".join(declaration.head).startswith("_")
        return (
            kind is Kind.BROKEN
            or "__global__" in words
            or (kind is Kind.VARIABLE and self._is_marked(declaration))
            or bool(is_misspelt and words.isdisjoint(SPACES))
        )

    def _functions_at(self, place: SourceLocation | None) -> Iterator[tuple[Declaration, Outline]]:
        for _, offset in self._outlines.offsets(place):
            for file, each in self._outlines.at(place):
                if each.kind is Kind.FUNCTION and each.start <= offset < each.end:
                    yield each, file

    def _blamed(self, error: ProgramDiagnostic) -> Iterator[tuple[Outline, Declaration]]:
        at = error.location
        if found := _NO_KERNEL.match(error.message):  # A table for the host lists another file's.
            name = names.stem(names.declaration(found[1])[0])
            for file in self._outlines.files.values():
                variables = (each for each in file.declarations if each.kind is Kind.VARIABLE)
                yield from ((file, each) for each in variables if name in self._words(file, each))
        if at is None or error.message.startswith(("static assertion", "#error")):
            return
        places = [(at.file, at.line, at.column)]
        places += ((n or at.file, int(i), None) for i, n in _INSTANTIATED_AT.findall(error.message))
        for file in self._outlines.files.values():
            for name, line, column in places:
                if name == file.name:
                    yield from ((file, each) for each in file.at_line(line, column))
