"""Hearing of changes in single folders, from Linux's inotify.

watchfiles and watchdog watch whole trees, ignored folders included, tell their callers of no overflow, and
deliver from a thread, so nobody can know that all events up to some moment have been read.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

AVAILABLE = sys.platform == "linux"
FILE, FOLDER, UNWATCHED, OVERFLOW = "file", "folder", "unwatched", "overflow"
# On these, a change is in the queue by the time that the call which made it returns.
_TESTED_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "overlay", "tmpfs")


class FolderEvent(NamedTuple):
    """A change of `name` in a watched folder; with no name, of that folder itself."""

    watch: int
    kind: str
    name: str


class FolderEvents:
    """One queue of events. Its descriptor is readable while there are any."""

    def __init__(self) -> None:
        from inotify_simple import INotify, flags  # loads ctypes

        self._queue = INotify()
        self._moves: int = flags.MOVE_SELF | flags.DELETE_SELF | flags.ONLYDIR | flags.DONT_FOLLOW
        self._names: int = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._contents: int = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.EXCL_UNLINK
        kinds = {flags.Q_OVERFLOW: OVERFLOW, flags.IGNORED: UNWATCHED, flags.ISDIR: FOLDER}
        self._kinds = [(int(flag), kind) for flag, kind in kinds.items()]

    def fileno(self) -> int:
        return int(self._queue.fileno())

    def close(self) -> None:
        self._queue.close()

    def add(self, folder: str, *, names: bool = True, contents: bool = True) -> int:
        """Hear of a folder's own fate, of the `names` in it and their `contents`, and return the watch."""
        mask = self._moves | (self._names if names else 0) | (self._contents if contents else 0)
        return int(self._queue.add_watch(folder, mask))

    def remove(self, watch: int) -> None:
        with contextlib.suppress(OSError):  # its folder has gone
            self._queue.rm_watch(watch)

    def read(self) -> Iterator[FolderEvent]:
        """Yield all the events up to this moment."""
        for watch, mask, _, name in self._queue.read(timeout=0):
            yield FolderEvent(watch, next((kind for flag, kind in self._kinds if mask & flag), FILE), name)


def events_are_exact(root: str) -> bool:
    """Return whether the folder, and all that is mounted below it, is on a file system that was tested."""
    try:
        with open("/proc/self/mountinfo", "rb") as table:
            rows = [line.split() for line in table]
    except OSError:
        return False
    mounts = {_unescaped(row[4]).rstrip("/") + "/": row[row.index(b"-") + 1].decode() for row in rows}
    holder = max((point for point in mounts if f"{root}/".startswith(point)), key=len, default="")
    concerned = (holder, *(point for point in mounts if point.startswith(f"{root}/")))
    return all(mounts.get(point) in _TESTED_FILE_SYSTEMS for point in concerned)


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
