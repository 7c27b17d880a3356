"""A lock that dies with its process."""

from __future__ import annotations

import errno
import fcntl
import os

from gitsnap.errors import SnapError


class Lock:
    """Re-entrant for one owner. The file is never removed, so it can never be stale."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._depth = 0
        self.descriptor = -1

    def __enter__(self) -> None:
        self.acquire(wait=True)

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, *, wait: bool) -> bool:
        if self._depth == 0:
            descriptor = self._open()
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BaseException as error:
                os.close(descriptor)
                if isinstance(error, BlockingIOError):
                    return False
                raise
            self.descriptor = descriptor
        self._depth += 1
        return True

    def release(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            os.close(self.descriptor)

    def _open(self) -> int:
        folder = os.path.dirname(self._path)
        try:
            os.makedirs(folder, exist_ok=True)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            raise SnapError(
                "read-only",
                f"cannot record: {os.path.dirname(folder)} is read-only",
                "allow writing there; from an agent's sandbox, use the hooks or the MCP server",
            ) from None
