import re
import subprocess

import pytest

from kernbind_codegen import output
from kernbind_codegen.abi import lower, shapes
from kernbind_codegen.spec import SpecError, load_spec
from kernbind_codegen.targets import c
from kernbind_codegen.targets.c.header import header
from kernbind_codegen.targets.c.naming import Names, local
from tests.codegen.support import EXAMPLE, ROOT, load
from tests.conformance.harness import require

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only"]
LANGUAGES = {"c11": ["cc", "-std=c11", "-xc"], "c++17": ["c++", "-std=c++17", "-xc++"]}

HOSTILE = r"""
/// */ #error out /* ??/
/// #error joined \

/// Ends in a slash \
export struct String { int: int8; class: string = "*/\u0000??/\"1"; errno?: boolean; tag?: int8; }
export struct Stat { stMtime: int64; saHandler: int8; }
export struct Variant { inValue: InValue; }
export enum InValue { A }
export enum Status { NULL = -2147483648, EOF }
export newtype Error = intrinsic;
export const nested: [[string]] = [["a"], []];
export const maybe: [int8] | undefined = [1];
export const tiny: float32 = 1e-30;
export struct Failure { why: string; }
export interface I {
    load(out: int8, error: Error, options: String, status?: Status): Result<[Status], Failure>;
    /// /* nested
    call(int8_t: int8, kb_out: int8, fieldCount: Map<string, boolean>, span: [Value]): int8;
    report(failure: Failure, variant: Variant): void;
}
"""


def compile_(command, text, cwd=None):
    require("C", command[0])
    result = subprocess.run(
        [*command, *STRICT, "-"], input=text, cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def layout_checks(abi):
    names = Names(abi)
    for name, struct in abi.structs.items():
        yield f"sizeof({names.declared(name)}) == {struct.size}"
        for field in struct.fields:
            yield f"offsetof({names.declared(name)}, {local(field.slot)}) == {field.offset}"
    for shape in (*shapes.Fixed, *abi.shapes):
        if not isinstance(shape, shapes.StructOf):
            yield f"sizeof({names.type(shape)}) == {shapes.size_of(shape)}"
            yield f"alignof({names.type(shape)}) == {shapes.alignment_of(shape)}"
    for field, offset in {"kind": 4, "message": 8, "tag": 24, "record": 32}.items():
        yield f"offsetof({abi.prefix}_error_t, {field}) == {offset}"


@pytest.fixture(scope="module", params=["kernbind", "ledger", "hostile"])
def abi(request, tmp_path_factory):
    if request.param == "hostile":
        return lower(load(tmp_path_factory.mktemp("hostile"), HOSTILE), "c")
    folder = {"kernbind": ROOT / "spec", "ledger": EXAMPLE}[request.param]
    return lower(load_spec([folder / f"{request.param}.ds"]), "c")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_header_is_clean_and_has_the_lowerings_layouts(abi, language):
    checks = "".join(f'static_assert({each}, "");\n' for each in layout_checks(abi))
    system = ["assert", "errno", "signal", "stdalign", "stdio", "sys/stat"]
    includes = "".join(f"#include <{name}.h>\n" for name in system)
    compile_(LANGUAGES[language], includes + header(abi) + checks)


def test_the_library_of_hostile_names_compiles(tmp_path):
    output.write(c.render(load(tmp_path, HOSTILE), "core"), tmp_path)
    compile_(LANGUAGES["c11"], '#include "api.c"', cwd=tmp_path / "library")


def test_the_header_says_nothing_of_python_and_fits_the_page():
    text = header(lower(load_spec([ROOT / "spec/kernbind.ds"]), "c"))
    # Python is also a language that kernels can be written in.
    told = [line for line in text.splitlines() if re.search("python|numpy", line, re.IGNORECASE)]
    assert [line for line in told if not re.search("subset of|FORMAT_PYTHON|Python=", line)] == []
    assert max(map(len, text.splitlines())) <= 100


def test_each_function_says_how_to_let_go_of_its_result(tmp_path):
    members = "a(): H; b(): string | undefined; c(): int8;"
    spec = load(tmp_path, f"export newtype H = intrinsic; export interface I {{ {members} }}")
    text = header(lower(spec, "c"))
    assert "/** Give `out->key` to `api_release`. */\napi_status_t api_a(" in text
    assert "/** Give `*out` to `api_free`. It is null for none. */\napi_status_t api_b(" in text
    assert "\n\napi_status_t api_c(" in text


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("export enum A { BC }", "export const aBc: int8 = 1;", "API_A_BC"),
        ("export enum A { BC }", "export enum a { D }", "api_a_t"),
        ("export newtype H = intrinsic;", "export enum Handle { H }", "API_HANDLE_H"),
        (
            "export struct S { a: [int8]; }",
            "export struct Int8List { a: int8; }",
            "api_int8_list_t",
        ),
        ("export struct S { a: int8; }", "export interface I { sMake(): void; }", "api_s_make"),
        ("export struct S { aB: int8;", "a_b: int8; }", "a_b"),
        ("export interface I { f(int: int8,", "int_: int8): void; }", "int_"),
        ("export struct S { a: int8; }", "export struct R { api_s_t: int8; }", "api_s_t"),
        ("", "export const ok: int8 = 1;", "API_OK"),
        ("", "export enum Element { Int8 }", "API_ELEMENT_INT8"),
        ("", "export interface I { valueReal(): void; }", "api_value_real"),
        (
            "export interface I { f(): Result<void, Message>; }",
            "export struct Message { a: int8; }",
            "message",
        ),
    ],
)
def test_names_that_collide_in_c_are_refused(tmp_path, first, second, name):
    abi = lower(load(tmp_path, f"{first}\n{second}"), "c")
    with pytest.raises(SpecError, match=rf"api.ds:2:\d+: in C this needs the name `{name}`"):
        header(abi)


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("timer", "export interface I { create(): void; }", "timer_create"),
        ("path", "export const max: int8 = 1;", "PATH_MAX"),
        ("uint8", "export const max: int8 = 1;", "UINT8_MAX"),
    ],
)
def test_a_name_of_the_c_library_is_refused(tmp_path, file, text, name):
    (spec := tmp_path / f"{file}.ds").write_text(f"export interface J {{ start(): void; }}\n{text}")
    with pytest.raises(SpecError, match=f"{file}.ds:2:.*`{name}`, which the system's C library"):
        header(lower(load_spec([spec]), "c"))


def test_a_header_that_would_hide_the_systems_is_refused(tmp_path):
    (spec := tmp_path / "features.ds").touch()
    with pytest.raises(SpecError, match=r"features.ds:1:1: `features.h` or .* would hide"):
        header(lower(load_spec([spec]), "c"))


def test_a_spec_whose_python_package_cannot_exist_has_no_library(tmp_path):
    with pytest.raises(SpecError, match=r"api.ds:1:\d+: `point` becomes a class"):
        c.render(load(tmp_path, "export struct point { x: int8; }"), "core")


def test_methods_follow_their_handle_with_their_options_and_defaults(tmp_path):
    members = "go(h: &H, step: int8 = 2, label?: string): void; b(): H; c(h: &H): void;"
    spec = load(tmp_path, f"export newtype H = intrinsic; export interface I {{ {members} }}")
    text = header(lower(spec, "c"))
    parts = ["api_b(", "Methods of api_h_t", "api_h_go(", "/** By default, 2. */\n    int8_t step;"]
    parts += [
        "api_h_go_options_make(void);",
        "api_h_go_with(",
        "api_h_c(",
        "kb_made = {2, 2, NULL}",
    ]
    assert sorted(parts, key=text.index) == parts


@pytest.mark.parametrize("declaration", ["struct S { a: int8; }", "enum S { A }"])
def test_data_that_the_contract_lacks_is_refused(tmp_path, declaration):
    spec = load(tmp_path, f'\n@only("c", "rust") export {declaration}')
    with pytest.raises(SpecError, match=r'api.ds:2:.*class for `S`.*add "python"'):
        c.render(spec, "core")
