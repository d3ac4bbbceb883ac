"""A damaged spec gives sound output or a located fault. `KERNBIND_FUZZ_ROUNDS` asks for more."""

import ast
import json
import os
import random
import re
import shutil

import pytest

from kernbind_codegen.compat import find_breaks
from kernbind_codegen.spec import SpecError, load_spec
from kernbind_codegen.targets import find_target
from tests.codegen.mutations import mutate
from tests.codegen.support import EXAMPLE, ROOT

ROUNDS = int(os.environ.get("KERNBIND_FUZZ_ROUNDS", "25"))
READERS = {".py": ast.parse, ".pyi": ast.parse, ".json": json.loads}


@pytest.mark.parametrize("first", [EXAMPLE / "ledger.ds", ROOT / "spec/kernel.ds"])
def test_damaged_spec_gives_output_or_a_located_fault(tmp_path, first):
    for path in first.parent.glob("*.ds"):
        shutil.copy(path, tmp_path)
    targets = [find_target(name) for name in ("json", "markdown", "python")]
    sound, copy = load_spec([first]), tmp_path / first.name
    chance, source, outcomes = random.Random(1), first.read_text("utf-8"), set()
    for _ in range(ROUNDS):
        damaged = mutate(source, chance)
        copy.write_text(damaged, "utf-8")
        try:
            spec = load_spec([copy])
            assert find_breaks(spec, spec) == []
            for each in (*find_breaks(sound, spec), *find_breaks(spec, sound)):
                assert re.match(r".*\.ds:\d+:\d+: [a-z ]+: .+", str(each))
            for target in targets:
                for path, text in target.render(spec, "core").items():
                    READERS.get(path.suffix, str)(text)
            outcomes.add("output")
            source = damaged  # Damage that does no harm builds up.
        except SpecError as error:
            assert re.match(r".*\.ds:\d+:\d+: .+; .+", str(error))
            outcomes.add("fault")
    assert outcomes == {"fault", "output"}
