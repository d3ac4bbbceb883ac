"""Generating every target from `spec/`, and from a spec of ten times its size.

python benchmarks/generating.py
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import targets

from kernbind_codegen import checkout
from kernbind_codegen.spec import Spec, load_spec, model

ROOT = Path(__file__).parent.parent
ROUNDS = 3
COPIES = 10

# What a process that starts cold does, as `kernbind generate` is one.
RENDER = """
import sys
from pathlib import Path
from kernbind_codegen import checkout, output
from kernbind_codegen.installed import own_targets
from kernbind_codegen.spec import load_spec
from kernbind_codegen.targets import Target

spec = load_spec([Path(sys.argv[1])])
for entry in own_targets():
    output.write(Target(entry).render(spec, checkout.RUNTIME), Path(sys.argv[2], entry.name))
"""


def names_of(spec: Spec) -> set[str]:
    """All that two copies of a spec may not share."""
    kinds = (kind.case for error in spec.all(model.Error) for kind in error.kinds)
    return {node.name for node in (*spec.declarations, *spec.members, *kinds)}


def enlarged(spec: Spec) -> str:
    """Copies of the whole spec in one file, each under names of its own."""
    files = (path.read_text() for path in sorted((ROOT / "spec").glob("*.ds")))
    text = re.sub(r"^(import|export \*) .*", "", "\n".join(files), flags=re.MULTILINE)
    text = text.replace(f"/// {spec.doc}\n", "")
    # Only one error in a spec may stand for misuse.
    unmarked = re.sub(r"@(misuse|stale)\b", "", text)
    named = re.compile(rf'(?<!")\b({"|".join(names_of(spec))})\b')
    copies = (named.sub(rf"\g<1>Copy{number}", unmarked) for number in range(1, COPIES))
    return "\n".join([text, *copies])


def seconds(spec: Path) -> float:
    def once() -> float:
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", RENDER, spec, out], check=True)
            return time.perf_counter() - start

    return min(once() for _ in range(ROUNDS))


def main() -> None:
    own = ROOT / checkout.SPEC
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.ds")
        large.write_text(enlarged(load_spec([own])))
        small_seconds, large_seconds = seconds(own), seconds(large)
    print(f"Every target, in a new process, best of {ROUNDS}\n")
    targets.limit("Generating from spec/", small_seconds, 2)
    targets.ratio(f"{COPIES} times the size, against spec/", large_seconds, small_seconds, COPIES)


if __name__ == "__main__":
    main()
