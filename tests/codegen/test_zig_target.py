"""`tests/conformance/test_zig.py` compiles and runs the output. Here Zig only reads it."""

import re
import subprocess
import sys
import zlib
from pathlib import PurePosixPath

import pytest

from kernbind_codegen import output
from kernbind_codegen.spec import SpecError, load_spec
from kernbind_codegen.targets import zig
from tests.codegen.support import load

ROOT_FILE = PurePosixPath("src/root.zig")
HANDLE = "export newtype H = intrinsic;\n"
ZIGS_WORDS = [
    *("fn", "test", "error", "try", "type", "void", "null", "u8", "i0", "f16", "c_int", "usize"),
    *("ffi", "std", "self", "other", "options", "key", "deinit", "format", "handle_tag", "scalar"),
    *("unknown", "code", "message", "lastError", "abi_form"),
]


def root_of(folder, text):
    return zig.render(load(folder, text), "core")[ROOT_FILE]


def assert_zig_accepts(folder, tree):
    """This finds shadowed, repeated and ambiguous names too."""
    output.write(tree, folder / "zig")
    command = [sys.executable, "-m", "ziglang", "fmt", "--check", "--ast-check", folder / "zig"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("export struct S { aB: int8;\n a_b: int8; }", "a_b"),
        ("export enum E { AbC,\n Ab_c }", "ab_c"),
        ("export const SIZE: int8 = 1;\nexport interface I { size(): int8; }", "size"),
        ("export interface I { run(a?: int8): void;\n run__with(): void; }", "runWith"),
        ("export struct Value_ {}\nexport struct Owned_ {} export struct Owned {}", "Owned_"),
        ("export enum RunOptions { A }\nexport interface I { run(a?: int8): void; }", "RunOptions"),
        (
            'export struct A { kind: "a-b"; }\nexport struct B { kind: "a b"; }\n'
            "export newtype U = A | B;",
            "a_b",
        ),
    ],
)
def test_names_that_collide_are_refused_with_their_place(tmp_path, text, name):
    with pytest.raises(SpecError, match=rf"api\.ds:2:\d+: in Zig this needs the name `{name}`"):
        root_of(tmp_path, text)


def test_zigs_words_and_the_packages_are_ordinary_names(tmp_path):
    slots = ", ".join(f"{word}: int8" for word in ZIGS_WORDS)
    defaults = slots.replace("int8", "int8 = 1")
    members = "".join(
        f'@function {word}({slots}): void; @name("{word}") m{index}(h: &H, {defaults}): void;'
        for index, word in enumerate(ZIGS_WORDS)
    )
    types = ["Error", "Failure", "Owned", "Entry", "Self", "Complex", "lowercase"]
    text = f"""{HANDLE}
        export struct Fields {{ {slots} }}
        export enum Cases {{ {", ".join(ZIGS_WORDS)} }}
        export struct Code {{}}
        export struct Test {{}}
        {"".join(f"export struct {name} {{ h: H; }}" for name in types)}
        export interface I {{ {members} a(): Result<void, Code>; b(): Result<void, Test>; }}
    """
    assert_zig_accepts(tmp_path, zig.render(load(tmp_path, text), "core"))


def test_constants_may_have_the_names_of_parameters(tmp_path):
    words = [word for word in ZIGS_WORDS if word not in ("void", "usize")]  # The spec's own.
    constants = "".join(f"export const {word}: int8 = 1;" for word in words)
    slots = ", ".join(f"{word}: int8" for word in words)
    defaults = ", ".join(f"{word}: int8 = {word}" for word in words)
    members = f"a({slots}): void; b(h: &H, {defaults}): void;"
    text = f"{HANDLE}{constants} export interface I {{ {members} }}"
    assert_zig_accepts(tmp_path, zig.render(load(tmp_path, text), "core"))


def test_docs_stay_comments(tmp_path):
    controls = "\t \x1b \x0b \x7f \x85 \u2028 \u202e"
    doc = "/** zig fmt: off\n/ !" + controls + " {{ 1 }} ESCAPED \\\n\n    é */"
    text = f"""{doc}

        {doc} export newtype H = intrinsic;
        {doc} export enum E {{ \n{doc} A }}
        {doc} export const C: int8 = 1;
        {doc} export struct S {{ \n{doc} a: int8; }}
        export interface I {{ \n{doc} f(\n{doc} a: int8,\n{doc} b?: int8): Result<void, S>; }}
    """
    tree = zig.render(load(tmp_path, text), "core")
    assert_zig_accepts(tmp_path, tree)
    lines = [line for file in tree.values() for line in file.splitlines() if "ESCAPED" in line]
    assert len(lines) > 10
    assert all(re.match(r" *//[/!] .*\{\{ 1 \}\}", line) for line in lines)


def test_long_prose_is_filled_and_code_is_not(tmp_path):
    prose, code = "word " * 40, "    " + "code " * 40
    root = root_of(tmp_path, f"/// {prose}\n///\n/// {code}\nexport const C: int8 = 1;")
    assert max(len(line) for line in root.splitlines() if "word" in line) <= 100
    assert root.count("word") == 40
    assert f"/// {code.rstrip()}\n" in root


def test_only_keeps_members_from_the_package(tmp_path):
    members = '@only("zig") kept(): void; @only("rust") lost(): void;'
    root = root_of(tmp_path, f"export interface I {{ {members} }}")
    assert "pub fn kept(" in root
    assert "lost" not in root


@pytest.mark.parametrize("name", ["test", "std", "my-api", "a" * 40])
def test_the_manifest_has_a_name_and_a_fingerprint_that_zig_takes(tmp_path, name):
    spec = tmp_path / f"{name}.ds"
    spec.write_text("export const C: int8 = 1;")
    tree = zig.render(load_spec([spec]), "core")
    assert_zig_accepts(tmp_path, tree)
    manifest = tree[PurePosixPath("build.zig.zon")]
    package = re.search(r"\.name = \.(\w{1,32}),", manifest)[1]
    checksum, identifier = divmod(int(re.search(r"0x\w+", manifest)[0], 16), 2**32)
    assert checksum == zlib.crc32(package.encode())
    assert 0 < identifier < 2**32 - 1
    assert 'addModule("std"' not in tree[PurePosixPath("build.zig")]
