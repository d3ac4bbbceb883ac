"""The C ABI of a spec, lowered once for the library and for every frontend that calls it.

`docs/c-abi.md` is the contract that these layouts and names keep.
"""

from .lowering import lower
from .model import Abi

__all__ = ["Abi", "lower"]
