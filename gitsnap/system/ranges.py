"""Reading part of a file that another program appends to, without blocking on a FIFO."""

import os
import stat


def read_range(path: str, offset: int, length: int) -> tuple[int, bytes]:
    """Return a regular file's size, and up to `length` bytes from `offset`. Else raise OSError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        info = os.fstat(descriptor)
        if not stat.S_ISREG(info.st_mode):
            raise OSError(0, "it is not a regular file")
        return info.st_size, os.pread(descriptor, length, offset)
    finally:
        os.close(descriptor)
