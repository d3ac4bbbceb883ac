"""The TypeScript target: an npm package that calls the spec's C library through koffi."""

from .package import render

__all__ = ["render"]
