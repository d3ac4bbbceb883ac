"""`kernbind compat`, as a user runs it."""

from pathlib import Path

import pytest

from tests.cli.commands import kernbind

OLD = "export interface I {\n    f(a: int8): void;\n    g(): void;\n}\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.ds").write_text(OLD)


def compat(new):
    Path("new.ds").write_text(new)
    return kernbind("compat", "old.ds", "new.ds")


def test_each_break_has_a_line_with_its_place():
    result = compat("export interface I {\n\n    f(a: int16): void;\n}\n")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "new.ds:3:7: retyped: parameter `a` of `f` was `int8`, and is now `int16`",
        "old.ds:3:5: removed: function `g`",
    ]
    assert result.stderr == "2 changes would break callers\n"


def test_growth_passes():
    assert compat(OLD.replace("g()", "g(b?: int8)") + "export struct S {}").exit_code == 0


def test_fault_in_either_spec_is_located():
    result = compat(OLD.replace("int8", "int9"))
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("new.ds:2:10: unknown type `int9`")
    assert "cannot read absent.ds" in kernbind("compat", "absent.ds", "old.ds").stderr


def test_one_spec_is_wrong_usage():
    assert kernbind("compat", "old.ds").exit_code == 2
