"""The Zig target: a package that needs only libc, over the C ABI."""

from ...abi import lower
from ...output import Tree
from ...spec import Spec
from .package import package


def render(spec: Spec, runtime: str) -> Tree:
    return package(lower(spec, "zig"))
