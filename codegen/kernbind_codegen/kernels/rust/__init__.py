"""A typed kernel module in Rust, over the public API of the `kernbind` crate."""

from .module import render

__all__ = ["render"]
