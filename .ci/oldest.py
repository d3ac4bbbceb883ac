"""Prints the lower bound of each dependency as a pin, for `pip install --constraint`."""

import re
import sys
import tomllib
from pathlib import Path

# PyTorch pins the last patch release of the oldest toolkit, so that is the one that users have.
LAST_PATCH = {"cuda-toolkit"}


def pin(requirement: str) -> str:
    found = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not found:
        sys.exit(f"pyproject.toml: {requirement} has no lower bound; write it as NAME>=VERSION")
    name, version = found.groups()
    return f"{name}=={version}.*" if name in LAST_PATCH else f"{name}=={version}"


project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
print(*map(pin, project["dependencies"]), sep="\n")
