"""The model as JSON."""

import dataclasses
import json
from pathlib import Path

from kernbind_codegen import output
from kernbind_codegen.spec import load_spec, model
from kernbind_codegen.targets.json import render
from tests.codegen.support import EXAMPLE, load

INT8 = {"kind": "integer", "name": "int8", "bits": 8, "signed": True}


def dump(spec):
    (text,) = render(spec).values()
    assert output.has_banner(text)
    return json.loads(text)


def test_member_is_dumped_with_its_places_docs_and_decorators(tmp_path):
    text = """import { H } from "other.ds";
export interface I {
/// Zähle.
@only("c") @odd({ a: [1, true] }, b)
hCount<T>(h: &H<T>, by: [int8] = [1], up?: boolean): Map<string, T>; }"""
    document = dump(load(tmp_path, text, other="export newtype H<T> = intrinsic;"))
    assert (document["format"], document["name"]) == (1, "api")
    handle, interface = document["declarations"]
    assert handle["place"] == {"file": "other.ds", "line": 1, "column": 16}
    (member,) = interface["members"]
    decorators = [(each["name"], each["arguments"]) for each in member.pop("decorators")]
    assert decorators == [("only", ["c"]), ("odd", [{"a": [1, True]}, "b"])]
    variable = {"kind": "variable", "name": "T"}
    assert [(each["type"], each["default"]) for each in member.pop("parameters")] == [
        ({"kind": "declared", "name": "H", "arguments": [variable]}, None),
        ({"kind": "list", "element": INT8}, [1]),
        ({"kind": "optional", "element": {"kind": "boolean"}}, {"kind": "undefined"}),
    ]
    assert member == {
        "name": "hCount",
        "doc": "Zähle.",
        "place": {"file": "api.ds", "line": 5, "column": 1},
        "public_name": "count",
        "role": "method",
        "receiver": "H",
        "closer": False,
        "generics": ["T"],
        "result": {"kind": "map", "element": variable},
        "error": None,
    }


def test_every_field_of_every_declaration_is_dumped():
    spec = load_spec([EXAMPLE / "ledger.ds"])
    kinds = set()
    for declaration, dumped in zip(spec.declarations, dump(spec)["declarations"], strict=True):
        fields = {field.name for field in dataclasses.fields(declaration)}
        assert dumped.keys() == fields - {"span"} | {"place", "kind"}
        kinds.add(type(declaration))
    assert kinds == set(model.Declaration.__args__)


def test_output_is_the_same_wherever_the_command_runs(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    assert render(load_spec([Path("ledger.ds")])) == render(load_spec([EXAMPLE / "ledger.ds"]))
