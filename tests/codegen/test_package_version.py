import json
import re
import tomllib
from importlib import metadata
from pathlib import PurePosixPath

import pytest

from kernbind_codegen.spec import load_spec
from kernbind_codegen.targets import elixir, rust, typescript, zig


def versions(folder, name):
    (folder / f"{name}.ds").write_text("export const answer: int8 = 42;")
    spec = load_spec([folder / f"{name}.ds"])
    crate = tomllib.loads(rust.render(spec, "core")[PurePosixPath("Cargo.toml")])
    package = json.loads(typescript.render(spec, "core")[PurePosixPath("package.json")])
    others = zig.render(spec, "core")[PurePosixPath("build.zig.zon")]
    others += elixir.render(spec, "core")[PurePosixPath("mix.exs")]
    zigs, elixirs = re.findall(r'\bversion(?: =|:) "(.*)"', others)
    return {crate["package"]["version"], package["version"], zigs, elixirs}


@pytest.mark.parametrize(
    ("installed", "expected"),
    [("1.12.3", "1.12.3"), ("2.0rc1", "2.0.0"), ("0.3.1.dev4+g1a", "0.3.1")],
)
def test_kernbinds_packages_have_its_release(tmp_path, monkeypatch, installed, expected):
    monkeypatch.setattr(metadata, "version", {"kernbind": installed}.get)
    assert versions(tmp_path, "kernbind") == {expected}


def test_a_users_package_does_not_change_with_kernbinds_release(tmp_path):
    assert versions(tmp_path, "counter") == {"0.0.0"}
