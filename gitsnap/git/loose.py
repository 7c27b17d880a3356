"""Checking a loose object's file against its id, which git does not do before it reuses one."""

import zlib
from collections.abc import Iterator

from dulwich.object_format import ObjectFormat

_CHUNK = 1 << 16  # a larger buffer is mapped and unmapped for each file


def verified_kind(path: str, oid: str, object_format: ObjectFormat) -> bytes | None:
    """Return the object's type, or None if the file is damaged. Raise OSError if it cannot be read."""
    digest, start = object_format.hash_func(), b""
    try:
        for block in _inflated(path):
            start = start or block[:7]
            digest.update(block)
    except zlib.error:
        return None
    return start.partition(b" ")[0] if digest.hexdigest() == oid else None


def _inflated(path: str) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    with open(path, "rb") as file:
        while not stream.eof:
            compressed = stream.unconsumed_tail or file.read(_CHUNK)
            block = stream.decompress(compressed, _CHUNK)
            if not (compressed or block):
                raise zlib.error("cut short")
            yield block
        if stream.unused_data or file.read(1):
            raise zlib.error("garbage at the end")
