"""The version in a generated package's manifest."""

import re
from importlib import metadata

from .model import Abi


def package_version(abi: Abi) -> str:
    """kernbind's release, in the three numbers that every package manager takes.

    A user's spec states no version.
    """
    if not abi.is_built_in:
        return "0.0.0"
    release, *_ = re.split(r"\.?[^\d.]", metadata.version("kernbind"))
    return ".".join([*release.split("."), "0", "0"][:3])
