"""Writing files so that a crash leaves the old content or the new, and flushing them to the disk."""

import contextlib
import errno
import fcntl
import os
import stat


def flush(descriptor: int, *, drain: bool = True) -> None:
    """Wait until a file's content would survive a power failure.

    On macOS that takes draining the drive's own cache. This is slow, but also serves all the files that
    were flushed before, so of several only the last needs `drain`.
    """
    os.fsync(descriptor)
    if drain and hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as on a network volume
                raise


def start_flush(descriptor: int) -> None:
    """Start writing a file out, so that several later calls of `flush` share one journal commit."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def free_bytes(folder: str) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def replace_file(path: str, content: bytes, draft_prefix: str, *, durable: bool) -> None:
    """Replace or create a file in one step, keeping its permissions, by way of a draft with this prefix."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = draft_prefix + os.urandom(6).hex()
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            file.write(content)
            file.flush()
            if durable:
                flush(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def overwrite_file(path: str, content: bytes) -> bool:
    """Write over a file that has no other name, and return whether there is one. A reader may see it torn."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    with open(descriptor, "wb") as file:
        if os.fstat(descriptor).st_nlink != 1:
            return False
        file.write(content)
        file.truncate()
    return True
