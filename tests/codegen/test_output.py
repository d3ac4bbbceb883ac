"""Which files a run may change, in a folder that it shares."""

import os
from pathlib import Path, PurePosixPath

import pytest

from kernbind_codegen import output
from kernbind_codegen.output import Change, OutputError


def tree(spec, target, *paths, body="text"):
    text = output.sign(f"// {output.banner(spec)}\n{body}\n", target)
    return {PurePosixPath(path): text for path in paths}


def test_run_removes_its_own_orphans_and_no_others(tmp_path):
    output.write(tree("a.ds", "c", "a.h", "src/a.c", "src/old/a.c"), tmp_path)
    others = {**tree("b.ds", "c", "b.h", "src/b.c"), **tree("a.ds", "zig", "src/glue.c")}
    output.write(others, tmp_path)
    changes = output.write(tree("a.ds", "c", "a.h", "src/a.c"), tmp_path)
    assert changes == {tmp_path / "src/old/a.c": Change.ORPHANED}
    assert output.compare(others, tmp_path) == {}


def test_copies_that_tools_and_people_make_are_no_orphans(tmp_path):
    copies = ["copy.ts", "other/a.ts", "src/a.js", "src/a.d.ts", "src/a.ts.orig"]
    output.write(tree("a.ds", "typescript", "src/a.ts", *copies), tmp_path)
    assert output.compare(tree("a.ds", "typescript", "src/a.ts"), tmp_path) == {}


@pytest.mark.parametrize("name", ["node_modules", "target", "_build", ".zig-cache"])
def test_build_folder_is_not_entered_unless_the_target_writes_there(tmp_path, monkeypatch, name):
    output.write(tree("a.ds", "c", "pkg/a.c", f"pkg/{name}/old.c"), tmp_path)
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(Path(path)) or scandir(path))
    assert output.compare(tree("a.ds", "c", "pkg/a.c"), tmp_path) == {}
    assert entered == [tmp_path / "pkg"]
    changes = output.compare(tree("a.ds", "c", "pkg/a.c", f"pkg/{name}/new.c"), tmp_path)
    assert changes[tmp_path / "pkg" / name / "old.c"] is Change.ORPHANED


def test_file_of_another_spec_is_shared_if_it_is_the_same_and_else_in_the_way(tmp_path):
    output.write(tree("a.ds", "c", "host.c"), tmp_path)
    assert output.write(tree("b.ds", "c", "host.c"), tmp_path) == {}
    with pytest.raises(OutputError, match=r"host\.c was generated from a\.ds for the c target"):
        output.write(tree("b.ds", "c", "b.h", "host.c", body="other"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["host.c"]


def test_byte_order_mark_and_crlf_leave_a_file_fresh(tmp_path):
    files = tree("spéc.ds", "c", "a.h")
    (tmp_path / "a.h").write_text(*files.values(), encoding="utf-8-sig", newline="\r\n")
    assert output.compare(files, tmp_path) == {}
