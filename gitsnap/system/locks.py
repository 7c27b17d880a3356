"""A lock that dies with its process."""

import errno
import fcntl
import os
import time
from threading import get_ident

from gitsnap.errors import SnapError

# For each file and thread: the locked descriptor, and how many times it was taken.
_held: dict[tuple[str, int], tuple[int, int]] = {}


class Lock:
    """An exclusive lock on a file that is never removed, and so is never stale.

    A thread that holds it may take it again, through any object: nobody can wait for themselves.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    @property
    def descriptor(self) -> int:
        """The locked descriptor, for a child process that must keep the lock after our death."""
        return _held[self._path, get_ident()][0]

    def is_held(self) -> bool:
        """Return whether another thread or process has it at this moment."""
        if (self._path, get_ident()) in _held:
            return False
        try:
            with open(self._path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def give_way(self) -> None:
        """Pause between two holds of a long job. A free lock goes to whoever asks first, not who waited."""
        time.sleep(0.02)

    def __enter__(self) -> None:
        key = self._path, get_ident()
        descriptor, depth = _held.get(key) or (self._lock(), 0)
        _held[key] = descriptor, depth + 1

    def __exit__(self, *_: object) -> None:
        key = self._path, get_ident()
        descriptor, depth = _held.pop(key)
        if depth > 1:
            _held[key] = descriptor, depth - 1
        else:
            os.close(descriptor)

    def _lock(self) -> int:
        folder = os.path.dirname(self._path)
        try:
            os.makedirs(folder, exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            raise SnapError(
                "read-only",
                f"cannot record: {os.path.dirname(folder)} is read-only",
                "allow writing there; from an agent's sandbox, use the hooks or the MCP server",
            ) from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                from gitsnap.system.waking import waking_watchers  # loads glob

                with waking_watchers(self._path):
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor
