"""The changes between two specs that would break a caller, in any target."""

from .declarations import find_breaks
from .versions import Break

__all__ = ["Break", "find_breaks"]
