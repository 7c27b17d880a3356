"""A map in a state file, which reads as empty if it is torn or was written under another locale."""

import contextlib
import sys
import zlib
from collections.abc import Callable
from typing import Any

import msgpack

from gitsnap.repo.state import StateFile

# Paths are kept as text, which names the same files only under the same encoding.
_VERSION = f"gitsnap cache 2 {sys.getfilesystemencoding()}".encode()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(_VERSION)).to_bytes(4, "big")


class Cache:
    def __init__(self, state: StateFile) -> None:
        self._state = state
        self.old: dict[str, Any] = {}
        with contextlib.suppress(OSError):
            stored = state.read()
            if stored[4:] and stored[:4] == _checksum(stored[4:]):
                self.old = msgpack.unpackb(stored[4:], use_list=False, unicode_errors="surrogatepass")

    def save(
        self, new: dict[str, Any], *, must: bool = False, plain: Callable[[Any], object] | None = None
    ) -> None:
        """Write it if it has changed. Unless it `must` be written, a failure only costs time.

        `plain` converts the values that msgpack does not know.
        """
        if new != self.old:
            payload = msgpack.packb(new, default=plain, unicode_errors="surrogatepass")
            with contextlib.suppress(*(() if must else (OSError,))):
                self._state.write(_checksum(payload) + payload)
