"""Comparing an agent's transcript with what is stored of it, and writing what is new as blobs."""

import zlib
from collections.abc import Iterator

from gitsnap.conversations.transcript import parsed
from gitsnap.git.objects import FILE, Listing
from gitsnap.git.writer import Writer
from gitsnap.store.conversations import part_name
from gitsnap.system.ranges import read_range
from gitsnap.system.reading import CHUNK_BYTES

_GLANCE_BYTES = 16 << 10
_MOST_PACKED_TIGHTLY = 2 << 20  # more would keep the agent waiting


class Growth:
    """What follows the first `size` bytes of the transcript at `path`, which should have this `checksum`.

    If they have not, `harm` says what became of them, and all of it is new. It needs no lock, and no git.
    """

    def __init__(self, path: str, size: int, checksum: int) -> None:
        self._path = path
        self.file_size = read_range(path, 0, 0)[0]
        self.harm = "truncated" if self.file_size < size else ""
        self.checksum = 0
        if not self.harm:
            for chunk in self._chunks(0, size):
                self.checksum = zlib.crc32(chunk, self.checksum)
            self.harm = "" if self.checksum == checksum else "rewritten"
        self.size, self.checksum = (0, 0) if self.harm else (size, checksum)
        self.parts: Listing = {}

    def _read(self, start: int, end: int) -> bytes:
        data = read_range(self._path, start, end - start)[1]
        if len(data) != end - start:
            raise OSError(0, "it shrank while it was read")
        return data

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        return (self._read(at, min(end, at + CHUNK_BYTES)) for at in range(start, end, CHUNK_BYTES))

    def end_of_last_line(self) -> int:
        """Return where the file's last whole line ends now, but at least `size`."""
        self.file_size = read_range(self._path, 0, 0)[0]
        for end in range(self.file_size, self.size, -_GLANCE_BYTES):
            begin = max(self.size, end - _GLANCE_BYTES)
            if found := self._read(begin, end).rfind(b"\n") + 1:
                return begin + found
        return self.size

    def has_shape(self, end: int, first_keys: tuple[str, ...]) -> bool:
        """Return whether the next line is a JSON object, with these keys if it is the first."""
        if end == self.size:
            return end > 0
        for most in (_GLANCE_BYTES, CHUNK_BYTES):
            line, ended, _ = self._read(self.size, min(end, self.size + most)).lstrip().partition(b"\n")
            if ended:
                entry = parsed(line)
                return entry is not None and (self.size > 0 or all(key in entry for key in first_keys))
        return line.startswith(b"{") or not line  # a huge one need only open

    def write_up_to(self, end: int, writer: Writer) -> None:
        """Write the bytes from `size` to `end` as one more of its `parts`."""
        checksum, length = self.checksum, end - self.size

        def counted() -> Iterator[bytes]:
            nonlocal checksum
            for chunk in self._chunks(self.size, end):
                checksum = zlib.crc32(chunk, checksum)
                yield chunk

        if length:
            oid = writer.add_stream(length, counted(), tightly=length <= _MOST_PACKED_TIGHTLY)
            self.parts[part_name(self.size)] = (FILE, oid.encode())
            self.size, self.checksum = end, checksum
