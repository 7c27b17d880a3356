"""Reading a file of the user's without following a link or blocking on a FIFO."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.system.confinement import require_inside

TOO_LARGE = "too large"
SPECIAL = "special file"
UNREADABLE = "unreadable"
FOLDER = "folder"
CHANGING = "it changed while it was read"

# The name under which a restore writes a file before renaming it.
TEMPORARY_NAME = ".git-snap-restoring"
# File times lag the clock by up to this.
CLOCK_TICK_MS = 25
CHUNK_BYTES = 1 << 20


class NotReadable(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Content(NamedTuple):
    info: os.stat_result
    data: bytes


def read_file(path: str, limit: int) -> Content | None:
    """Return a file's content, or None if it does not exist. A symlink's content is its target's name."""
    try:
        info = os.lstat(path)
        if stat.S_ISLNK(info.st_mode):
            return Content(info, os.fsencode(os.readlink(path)))
        _require_small_file(info, limit)
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            require_inside(file.fileno())
            info = os.fstat(file.fileno())
            _require_small_file(info, limit)
            return Content(info, file.readall())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        raise NotReadable(UNREADABLE) from None


def stream_file(path: str, size: int) -> Iterator[bytes]:
    """Yield the first `size` bytes of a regular file in chunks, or raise if it no longer has so many."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            require_inside(file.fileno())
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise NotReadable(SPECIAL)
            while size:
                if not (chunk := file.read(min(size, CHUNK_BYTES))):
                    raise NotReadable(CHANGING)
                size -= len(chunk)
                yield chunk
    except OSError:
        raise NotReadable(UNREADABLE) from None


def _require_small_file(info: os.stat_result, limit: int) -> None:
    if not stat.S_ISREG(info.st_mode):
        raise NotReadable(FOLDER if stat.S_ISDIR(info.st_mode) else SPECIAL)
    if info.st_size > limit:
        raise NotReadable(TOO_LARGE)


def signature(info: os.stat_result) -> tuple[int, ...]:
    return info.st_ino, info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def signature_at(path: str) -> tuple[int, ...]:
    """Return a path's signature, which is empty if it cannot be had."""
    try:
        return signature(os.lstat(path))
    except OSError:
        return ()


def has_coarse_times(info: os.stat_result) -> bool:
    """Return whether times are whole seconds. There, as on exFAT, a rename may not move its folder's."""
    return info.st_ctime_ns % 1_000_000_000 == 0


def is_settled(info: os.stat_result, started_ns: int) -> bool:
    """Return whether any later write must change the file's signature, given how coarse file times are."""
    tick = 2_100_000_000 if has_coarse_times(info) else CLOCK_TICK_MS * 1_000_000
    return info.st_ctime_ns + tick < started_ns
