"""The JSON target: the whole resolved model, for tools in any language."""

from .document import render

__all__ = ["render"]
