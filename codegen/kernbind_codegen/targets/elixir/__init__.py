"""The Elixir target: a Mix project with no dependencies, whose NIF calls the C ABI."""

from ...abi import lower
from ...output import Tree
from ...spec import Spec
from .project import project


def render(spec: Spec, runtime: str) -> Tree:
    return project(lower(spec, "elixir"))
