"""The Markdown target: an API reference on one page."""

from .page import render

__all__ = ["render"]
