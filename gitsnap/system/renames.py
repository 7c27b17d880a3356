"""Renames within one folder that never destroy what they meet."""

import ctypes
import errno
import os
import sys
from functools import cache
from typing import Any

# The os module has neither call. Both take the same arguments.
_FUNCTION, _NO_REPLACE = ("renameatx_np", 4) if sys.platform == "darwin" else ("renameat2", 1)
_EXCHANGE = 2
# A sandbox answers EPERM to a call that it does not know. A real refusal comes again from the plain call.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM)


@cache
def _system_call() -> Any:
    return getattr(ctypes.CDLL(None, use_errno=True), _FUNCTION, None)


def _rename_with(flag: int, folder: int, source: str, target: str) -> bool:
    """Rename, or return False where the system or the file system lacks the flag."""
    call = _system_call()
    if call is None:
        return False
    if call(folder, os.fsencode(source), folder, os.fsencode(target), flag) == 0:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), target)


def exchange(folder: int, one: str, other: str) -> bool:
    """Swap two names in one step, or return False where that cannot be done."""
    return _rename_with(_EXCHANGE, folder, one, other)


def rename(folder: int, source: str, target: str) -> None:
    """Rename onto a name that only restores use."""
    os.rename(source, target, src_dir_fd=folder, dst_dir_fd=folder)


def rename_if_free(folder: int, source: str, target: str) -> bool:
    """Rename, or return False if something has the target's name."""
    try:
        if not _rename_with(_NO_REPLACE, folder, source, target):
            _move_by_link(folder, source, target)
    except FileExistsError:
        return False
    return True


def _move_by_link(folder: int, source: str, target: str) -> None:
    try:
        os.link(source, target, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except OSError:  # the name is taken, it is a folder, or the file system has no hard links
        if exists(folder, target):
            raise FileExistsError(target) from None
        rename(folder, source, target)
    else:
        os.unlink(source, dir_fd=folder)


def exists(folder: int, name: str) -> bool:
    """Return whether anything has this name, be it a dangling link."""
    try:
        os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return False
    return True
