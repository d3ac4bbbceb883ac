"""Typed kernel modules. Each target is a folder with a pure function from the model to a file."""

from collections.abc import Callable
from importlib import import_module

from .model import Module

TARGETS = ("python", "rust", "typescript")


def render(module: Module, target: str) -> str:
    """The module in one of `TARGETS`, whose folder is imported only now."""
    in_target: Callable[[Module], str] = import_module(f".{target}", __name__).render
    return in_target(module)
