"""Replacing and removing single files, atomically and never through a symlink."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator

from gitsnap.capture.files import TEMPORARY_NAME
from gitsnap.git.rules import ancestors

_FOLDER_FLAGS = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)


def anchored(root: str, path: str) -> tuple[str, str]:
    """Only a private backup names an absolute path."""
    return ("/", path[1:]) if path.startswith("/") else (root, path)


@contextlib.contextmanager
def _parent(root: str, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    start, relative = anchored(root, path)
    *folders, name = relative.split("/")
    descriptor = os.open(start, _FOLDER_FLAGS)
    try:
        for folder in folders:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(folder, _FOLDER_FLAGS, dir_fd=descriptor)
            os.close(outer)
        yield descriptor, name
    finally:
        os.close(descriptor)


def write_file(root: str, path: str, mode: int, data: bytes) -> None:
    with _parent(root, path, create=True) as (folder, name):
        full = os.path.join(root, path)
        if os.path.isdir(full) and not os.path.islink(full):
            for empty, _, _ in os.walk(full, topdown=False):
                os.rmdir(empty)
        _discard_temporary(folder)
        try:
            if stat.S_ISLNK(mode):
                os.symlink(os.fsdecode(data), TEMPORARY_NAME, dir_fd=folder)
            else:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(TEMPORARY_NAME, flags, 0o600, dir_fd=folder), "wb") as file:
                    file.write(data)
                    file.flush()
                    _keep_owner(file.fileno(), folder, name)
                    os.fchmod(file.fileno(), stat.S_IMODE(mode))
                    os.fsync(file.fileno())
            os.replace(TEMPORARY_NAME, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            _discard_temporary(folder)
            raise


def _keep_owner(descriptor: int, folder: int, name: str) -> None:
    """Matters to root in a container, working on someone's mounted checkout."""
    with contextlib.suppress(OSError):
        old = os.stat(name, dir_fd=folder, follow_symlinks=False)
        os.fchown(descriptor, old.st_uid, old.st_gid)


def _discard_temporary(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(TEMPORARY_NAME, dir_fd=folder)


def discard_leftover(root: str, path: str) -> None:
    """What a crash left while writing `path`."""
    with contextlib.suppress(OSError), _parent(root, path, create=False) as (folder, _):
        _discard_temporary(folder)


def remove_file(root: str, path: str, *, standing_in: str) -> None:
    """Like git, it removes the folders that this empties, but not the one the caller stands in."""
    with _parent(root, path, create=False) as (folder, name):
        os.unlink(name, dir_fd=folder)
    with contextlib.suppress(OSError):
        for folder_path in () if path.startswith("/") else ancestors(path):
            if f"{root}/{folder_path}" == standing_in:
                break
            os.rmdir(f"{root}/{folder_path}")
