"""Other libraries' streams."""

from __future__ import annotations

from typing import TypeGuard

from kernbind_runtime.drivers.protocol import DEFAULT_STREAM


def stream_handle(given: object) -> int | None:
    """The CUDA stream that an object stands for, if it stands for one."""
    if isinstance(given, type):
        return None
    match getattr(given, "__cuda_stream__", None):
        case None if type(given).__module__.partition(".")[0] == "cupy":
            handle = getattr(given, "ptr", None)
        case None:
            handle = getattr(given, "cuda_stream", None)  # PyTorch's.
        case protocol:
            match protocol() if callable(protocol) else protocol:
                case (0, handle):  # The protocol's one version.
                    pass
                case _:
                    return None
    # These libraries mean the legacy default stream by zero.
    return (handle or DEFAULT_STREAM) if is_handle(handle) else None


def is_handle(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and 0 <= value < 1 << 64
