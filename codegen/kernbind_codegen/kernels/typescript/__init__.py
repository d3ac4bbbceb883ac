"""A typed kernel module in TypeScript."""

from .module import render

__all__ = ["render"]
