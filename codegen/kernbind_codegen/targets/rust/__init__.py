"""The Rust target: a crate with no dependencies, over the C ABI."""

from ...abi import lower
from ...output import Tree
from ...spec import Spec
from .crate import crate


def render(spec: Spec, runtime: str) -> Tree:
    return crate(lower(spec, "rust"))
