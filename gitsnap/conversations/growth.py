"""Comparing an agent's transcript with what is stored of it, and writing what is new as a blob."""

import zlib
from collections.abc import Iterator

from gitsnap.conversations.transcript import parsed
from gitsnap.git.objects import FILE, Listing
from gitsnap.git.writer import Writer
from gitsnap.store.conversations import ConversationPart, part_name
from gitsnap.system.ranges import read_range
from gitsnap.system.reading import CHUNK_BYTES

_GLANCE_BYTES = 16 << 10
_MOST_PACKED_TIGHTLY = 4 << 20  # with more, the next prompt might have to wait


def size_of(path: str) -> int:
    """Return a transcript's size. Raise OSError unless it is a regular file that can be read."""
    return read_range(path, 0, 0)[0]


class Growth:
    """The whole lines that follow the stored `part` in the first `size` bytes of a transcript, up to `end`.

    If it no longer begins with that part, `harm` says what became of it, and all is new.
    """

    def __init__(self, path: str, size: int, part: ConversationPart, writer: Writer) -> None:
        self._path, self._writer = path, writer
        self.checksum = 0
        for chunk in self._chunks(0, part.size if size >= part.size else 0):
            self.checksum = zlib.crc32(chunk, self.checksum)
        self.harm = "truncated" if size < part.size else "rewritten" if self.checksum != part.checksum else ""
        self._start, self.checksum = (0, 0) if self.harm else (part.size, part.checksum)
        self.end = self._end_of_last_line(size)
        self.parts: Listing = {}

    def _read(self, start: int, end: int) -> bytes:
        data = read_range(self._path, start, end - start)[1]
        if len(data) != end - start:
            raise OSError(0, "it shrank while it was read")
        return data

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        return (self._read(at, min(end, at + CHUNK_BYTES)) for at in range(start, end, CHUNK_BYTES))

    def _end_of_last_line(self, size: int) -> int:
        for end in range(size, self._start, -_GLANCE_BYTES):
            begin = max(self._start, end - _GLANCE_BYTES)
            if found := self._read(begin, end).rfind(b"\n") + 1:
                return begin + found
        return self._start

    def has_shape(self, first_keys: tuple[str, ...]) -> bool:
        """Return whether it begins with a JSON object, which has these keys if it is the file's first."""
        start = self._start
        if self.end == start:
            return start > 0
        for most in (_GLANCE_BYTES, CHUNK_BYTES):
            line, ended, _ = self._read(start, min(self.end, start + most)).lstrip().partition(b"\n")
            if ended:
                entry = parsed(line)
                return entry is not None and (start > 0 or all(key in entry for key in first_keys))
        return line.startswith(b"{") or not line  # a huge one need only open

    def write(self) -> None:
        """Write it as a blob in `parts`, and extend `checksum` over it. No ref keeps that blob yet."""

        def counted() -> Iterator[bytes]:
            for chunk in self._chunks(self._start, self.end):
                self.checksum = zlib.crc32(chunk, self.checksum)
                yield chunk

        if length := self.end - self._start:
            oid = self._writer.add_stream(length, counted(), tightly=length <= _MOST_PACKED_TIGHTLY)
            self.parts[part_name(self._start)] = (FILE, oid.encode())

    def is_unpruned(self) -> bool:
        return all(self._writer.freshen(oid.decode()) for _, oid in self.parts.values())
