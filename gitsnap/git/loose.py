"""Reading a loose object's file and checking it against its id, which git does not do."""

import os
import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dulwich.object_format import ObjectFormat

_CHUNK = 1 << 16  # a larger buffer is mapped and unmapped for each file
_MOST_READ_BYTES = 8 << 20


class LooseFiles:
    """The loose objects of one folder, without those of its alternates."""

    def __init__(self, folder: str, object_format: "ObjectFormat") -> None:
        self._folder, self._format = folder, object_format

    def read(self, names: Iterable[str], limit: int | None) -> dict[str, tuple[str, bytes]]:
        """Return the type and content of some small objects, by id. Git must be asked for all others."""
        found, room = {}, _MOST_READ_BYTES
        for name in names:
            if len(name) == self._format.hex_length and name.isalnum() and (whole := self._sound(name, room)):
                header, _, data = whole.partition(b"\0")
                if limit is None or len(data) <= limit:
                    found[name] = header.partition(b" ")[0].decode(errors="replace"), data
                if (room := room - len(whole)) < _CHUNK:
                    break
        return found

    def _sound(self, oid: str, most_bytes: int) -> bytes | None:
        stream, digest = zlib.decompressobj(), self._format.hash_func()
        try:
            file = os.open(f"{self._folder}/{oid[:2]}/{oid[2:]}", os.O_RDONLY | os.O_NONBLOCK)
            try:
                whole = stream.decompress(os.read(file, _CHUNK), most_bytes)
            finally:
                os.close(file)
        except (OSError, zlib.error):
            return None
        digest.update(whole)
        return whole if stream.eof and not stream.unused_data and digest.hexdigest() == oid else None


def verified_kind(path: str, oid: str, object_format: "ObjectFormat") -> bytes | None:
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
