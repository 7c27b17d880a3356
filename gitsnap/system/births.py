"""When a file was made. A rename keeps that time, and a copy or an unpacked file gets a new one."""

import contextlib
import os
import struct
from collections.abc import Iterable, Iterator

from gitsnap.system.reading import CLOCK_TICK_MS, is_settled

# The os module has no statx.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")


def _birth_ns(path: str, info: os.stat_result) -> int:
    """Return 0 where the system does not tell."""
    import ctypes  # loads libffi, which most snapshots do not need

    statx, found = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX.size)
    if statx and statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found) == 0:
        mask, seconds, nanoseconds = _STATX.unpack(found.raw)
        return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
    return int(getattr(info, "st_birthtime", 0) * 10**9)


def _is_older(path: str, moment_ns: int) -> bool:
    """Return whether the file was there with these bytes before that moment, under any name."""
    info = os.lstat(path)
    if is_settled(info, moment_ns):
        return True
    limit = moment_ns - CLOCK_TICK_MS * 10**6
    return info.st_mtime_ns < limit and 0 < _birth_ns(path, info) < limit


def older_on_disk(root: str, paths: Iterable[str], time: int) -> Iterator[str]:
    """Yield the paths whose files are there now, and were somewhere with the same bytes before `time`."""
    for path in paths:
        with contextlib.suppress(OSError):
            if _is_older(f"{root}/{path}", time * 10**6):
                yield path
