"""Specs as people from other languages write them: taken as meant, or warned of."""

import os
import re

import pytest

from kernbind_codegen.spec import SpecError, load_spec, loader
from kernbind_codegen.targets import python
from tests.codegen.support import load

OTHER = 'export struct A { kind: "a"; } export struct B { kind: "b"; }'
IMPORT = 'import { A, B } from "./other.ds";'
SAME = [
    ("export struct S { a: int8[][]; b: uint8[] }", "export struct S { a: [[int8]]; b: [uint8]; }"),
    ("export interface I { f(): void, g(): void }", "export interface I { f(): void; g(): void; }"),
    ("export enum E { A = 0b11; B = 0o17; C = -0XF }", "export enum E { A = 3, B = 15, C = -15 }"),
    ("export const X: float64 = 1_0.2_5E1;", "export const X: float64 = 102.5;"),
    (f"{IMPORT} export newtype U =\n| A\n| B;", f"{IMPORT} export newtype U = A | B;"),
    (
        f"{IMPORT} export newtype U = A; export newtype V = U | B | A;",
        f"{IMPORT} export newtype U = A; export newtype V = A | B;",
    ),
    ('import type { A, B } from "./other";', IMPORT),
    ("/** One. */ export struct S {}", "/// One.\nexport struct S {}"),
    (
        "/**\n * One.\n *\n *     two\n */\nexport struct S {}",
        "/// One.\n///\n///     two\nexport struct S {}",
    ),
    ("/**/ /*** Rule. ***/ export struct S {}", "export struct S {}"),
    (f"/// The package.\n{IMPORT}", f"/// The package.\n\n{IMPORT}"),
    (
        "export const N: int8 = 4; export const M: int64 = N; export struct S { a: usize = N; }",
        "export const N: int8 = 4; export const M: int64 = 4; export struct S { a: usize = 4; }",
    ),
]


@pytest.mark.parametrize(("habit", "plain"), SAME)
def test_habit_means_what_the_plain_spelling_does(tmp_path, habit, plain):
    written, expected = (load(tmp_path, text, other=OTHER) for text in (habit, plain))
    assert written.warnings == ()
    assert python.render(written, "core") == python.render(expected, "core")


def test_names_can_be_exported_singly(tmp_path):
    files = {"middle": 'export { A } from "other.ds";', "other": OTHER}
    load(tmp_path, 'import { A } from "middle.ds"; export struct S { a: A; }', **files)
    with pytest.raises(SpecError, match="does not export `B`"):
        load(tmp_path, 'import { B } from "middle.ds";', **files)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("export struct S {\n  a: int8;\n  /// Lost.\n}", ":3:3: warning: .* about nothing"),
        ("export struct S {}\n/// Lost.", ":2:1: warning: .* about nothing"),
        (f"export struct S {{}}\n/// Lost.\n{IMPORT}", ":2:1: warning: .* about nothing"),
        ("export enum E {\n  A, /// The first.\n  B }", ":2:6: warning: .* about what follows"),
        ('export struct S { @odd kind: "s"; }', ":1:20: warning: unknown decorator"),
    ],
)
def test_what_would_be_lost_is_warned_of(tmp_path, text, expected):
    (warning,) = load(tmp_path, text, other=OTHER).warnings
    assert re.search(expected, warning)


def test_spec_that_is_too_large_is_refused_unread(tmp_path):
    with (tmp_path / "api.ds").open("wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(SpecError, match=r"too large; keep to 4 MiB in 1000 files"):
        load_spec([tmp_path / "api.ds"])


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MAX_FILES", 2)
    load(tmp_path, 'export * from "a";', a="")
    with pytest.raises(SpecError, match=r"api\.ds:1:34: with b\.ds, the spec is too large"):
        load(tmp_path, 'export * from "a"; export * from "b";', b="")


def test_import_of_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.ds")
    with pytest.raises(SpecError, match="is not a file"):
        load(tmp_path, 'export * from "pipe.ds";')
