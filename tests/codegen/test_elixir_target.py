import re
from pathlib import PurePosixPath

import pytest

from kernbind_codegen.abi import lower
from kernbind_codegen.abi.literals import ElementName, literal_of
from kernbind_codegen.spec import SpecError, load_spec, model
from kernbind_codegen.targets import elixir
from tests.codegen.support import EXAMPLE, load

HANDLE = "export newtype H = intrinsic;\n"
BOUND = "@threadBound export newtype B = intrinsic;\n"


def rendered(folder, text, file):
    return elixir.render(load(folder, text), "core")[PurePosixPath(file)]


def defined(source):
    return re.findall(r"(?m)^  def (\w+[!?]?)", source)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("export enum E { NotFound,\nnot_found }", "not_found"),
        ("export enum E { Nil,\nnil_ }", "nil_"),
        ("export struct S { byName: int8;\nby_name: int8; }", "by_name"),
        ("export enum some_thing { A }\nexport newtype SomeThing = intrinsic;", "Api.SomeThing"),
        ("export enum IOMode { A }\nexport enum IoMode { A }", "io_mode.ex"),
        ("export const SIZE: int8 = 1;\nexport interface I { size(): int8; }", "size"),
        ("export interface I { end(): void;\nend_(): void; }", "end_"),
        (
            "export struct O { fast: int8 = 1; }\n"
            "export interface I { f(options?: O, fast?: int8): void; }",
            "fast",
        ),
        (
            f"{BOUND}export interface I {{ close(b: &B): void; open(): B;\nwithOpen(): void; }}",
            "with_open",
        ),
    ],
)
def test_names_that_collide_are_refused_with_both_places(tmp_path, text, name):
    with pytest.raises(SpecError, match=rf"api.ds:\d.*in Elixir.*`{name}`.* at .*api.ds:\d"):
        elixir.render(load(tmp_path, text), "core")


def test_a_name_too_long_for_an_atom_is_refused(tmp_path):
    with pytest.raises(SpecError, match=r"api.ds:1:.* a name of 300 characters"):
        elixir.render(load(tmp_path, f"export struct S {{ {'aB' * 100}: int8; }}"), "core")


def test_properties_stand_alone_and_other_members_have_twins(tmp_path):
    members = """
        hSize(h: &readonly H): usize; hEmpty(h: &readonly H): boolean;
        clear(h: &H): boolean; end(h: &H): void; @only("rust") hidden(h: &H): void;
        enter(h: &H): B; close(b: &B): void;"""
    source = rendered(tmp_path, f"{HANDLE}{BOUND}export interface I {{{members}}}", "lib/api/h.ex")
    twins = [name + mark for name in ("clear", "end_", "enter", "with_enter") for mark in ("", "!")]
    assert defined(source) == ["size", "empty?", *twins]


def test_a_function_that_needs_nothing_and_gives_a_plain_value_stands_alone(tmp_path):
    members = """
        version(): string; count(limit?: int8): usize; ready(now?: boolean): boolean;
        available(): boolean;
        parse(): Result<int8, E>; twice(n: int8): int8; open(): H; reset(): void;"""
    text = f"{HANDLE}export struct E {{}} export interface I {{{members}}}"
    source = rendered(tmp_path, text, "lib/api.ex")
    twins = [name + mark for name in ("parse", "twice", "open", "reset") for mark in ("", "!")]
    assert defined(source)[4:] == ["version", "count", "ready?", "available_?", *twins]
    assert "@spec ready?([ready_option()]) :: boolean()" in source


def test_a_package_named_like_a_module_of_elixir_leaves_that_alone(tmp_path):
    (tmp_path / "stream.ds").write_text(HANDLE)
    tree = elixir.render(load_spec([tmp_path / "stream.ds"]), "core")
    assert "defmodule Stream_ do" in tree[PurePosixPath("lib/stream_.ex")]
    assert "app: :stream_," in tree[PurePosixPath("mix.exs")]


def test_an_unsafe_member_says_so(tmp_path):
    text = "export interface I { @unsafe poke(address: uint64): void; }"
    assert "can corrupt memory" in rendered(tmp_path, text, "lib/api.ex")


def test_literals_need_no_type_to_be_spelled():
    abi = lower(load_spec([EXAMPLE / "ledger.ds"]), "elixir")
    constants = {each.name: literal_of(abi, each.value, each.type) for each in abi.constants}
    assert constants["sample"] == ElementName("float32")
    assert constants["primes"] == (2, 3, 5)
    slots = (field.slot for name in ("Sequence", "Snapshot") for field in abi.structs[name].fields)
    defaults = {x.name: literal_of(abi, x.default, x.type) for x in slots if x.default}
    assert defaults["bytes"] == b"\x00\xff"
    assert defaults["rounding"] == model.CaseValue("Rounding", "Nearest")
