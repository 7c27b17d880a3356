"""When a file was made. A rename keeps that time, and a copy or an unpacked file gets a new one."""

import contextlib
import os
import struct
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from gitsnap.system.reading import CLOCK_TICK_MS, is_settled

# The os module has no statx.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")


@cache
def _statx() -> tuple[Any, Any]:
    import ctypes  # loads libffi, which only snapshots with new files need

    return getattr(ctypes.CDLL(None), "statx", None), ctypes.c_char * _STATX.size


def _birth_ns(path: str, info: os.stat_result) -> int:
    """Return 0 where the system does not tell."""
    statx, buffer = _statx()
    found = buffer()
    if statx and statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found) == 0:
        mask, seconds, nanoseconds = _STATX.unpack(found.raw)
        return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
    return int(getattr(info, "st_birthtime", 0) * 10**9)


def older_on_disk(root: str, paths: Iterable[str], time: int, *, renamed: bool = False) -> Iterator[str]:
    """Yield the paths whose files are there now, and were somewhere with the same bytes before `time`.

    With `renamed`, yield only those that may have had another name then.
    """
    limit = (time - CLOCK_TICK_MS) * 10**6
    for path in paths:
        with contextlib.suppress(OSError):
            info = os.lstat(full := f"{root}/{path}")
            if is_settled(info, time * 10**6):
                if not renamed:
                    yield path
            elif info.st_mtime_ns < limit and 0 < _birth_ns(full, info) < limit:
                yield path


def born_before(root: str, paths: Iterable[str], time: int) -> Iterator[str]:
    """Yield the paths whose files were somewhere before `time`, whatever was written to them since."""
    for path in paths:
        with contextlib.suppress(OSError):
            full = f"{root}/{path}"
            if 0 < _birth_ns(full, os.lstat(full)) < (time - CLOCK_TICK_MS) * 10**6:
                yield path


def written_ns(path: str) -> int:
    """Return when a file got its bytes, even if it is a copy that kept its original's mtime."""
    info = os.lstat(path)
    return min(info.st_ctime_ns, max(info.st_mtime_ns, _birth_ns(path, info)))
