"""A map in a state file, which reads as empty if it is torn or was written under another locale."""

import contextlib
import sys
import zlib
from collections.abc import Callable
from typing import Any

import msgpack

from gitsnap.repo.state import StateFile
from gitsnap.system.writing import overwrite_file

# Paths are kept as text, which names the same files only under the same encoding.
_VERSION = f"gitsnap cache 2 {sys.getfilesystemencoding()}".encode()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(_VERSION)).to_bytes(4, "big")


def packed(value: object, plain: Callable[[Any], object] | None = None) -> bytes:
    """Return a value as bytes. `plain` converts what msgpack does not know."""
    return bytes(msgpack.packb(value, default=plain, unicode_errors="surrogatepass"))


def unpacked(payload: bytes) -> Any:
    return msgpack.unpackb(payload, use_list=False, unicode_errors="surrogatepass")


class Cache:
    """One whose readers hold its writer's lock can be written `in_place`: replacing takes a millisecond."""

    def __init__(self, state: StateFile, *, in_place: bool = False) -> None:
        self._state, self._in_place = state, in_place
        self.old: dict[str, Any] = {}
        with contextlib.suppress(OSError):
            stored = state.read()
            if stored[4:] and stored[:4] == _checksum(stored[4:]):
                self.old = unpacked(stored[4:])

    def save(self, new: dict[str, Any], *, must: bool = False) -> None:
        """Write it if it has changed. Unless it `must` be written, a failure only costs time."""
        if new != self.old:
            payload = packed(new)
            content = _checksum(payload) + payload
            with contextlib.suppress(*(() if must else (OSError,))):
                if not (self._in_place and overwrite_file(self._state.path, content)):
                    self._state.write(content)
