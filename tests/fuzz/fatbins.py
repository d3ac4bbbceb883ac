"""Packs fatbins for sm_80 whose members claim whatever they are told to."""

import struct

LZ4, ZSTD = 0x2000, 0x8000


def fatbin(*members):
    """Each member is its stored bytes, its flags, and its size once decompressed."""
    body = b"".join(
        struct.pack("<H2xIQI8xI8xQ8xQ", kind, 64, len(data), len(data), 80, flags, size) + data
        for data, flags, size in members
        for kind in [2 if data.startswith(b"\x7fELF") else 1]
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
