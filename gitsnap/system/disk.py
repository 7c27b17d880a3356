"""Walking and writing the work tree: never through a symlink, and one step for each level of depth."""

import contextlib
import fcntl
import os
import signal
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping

from gitsnap.system.reading import TEMPORARY_NAME
from gitsnap.system.writing import flush

_FOLDER_FLAGS = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)
_WRITER_POLLS, _POLL_SECONDS = 100, 0.005


def anchored(root: str, path: str) -> tuple[str, str]:
    """Return the folder that a path starts from, and the rest. Only a private backup's is absolute."""
    return ("/", path[1:]) if path.startswith("/") else (root, path)


def _step(descriptor: int, name: str) -> int:
    inner = os.open(name, _FOLDER_FLAGS, dir_fd=descriptor)
    os.close(descriptor)
    return inner


@contextlib.contextmanager
def open_parent(
    root: str, path: str, *, create: Mapping[str, int] | None = None
) -> Iterator[tuple[int, str]]:
    """Yield a descriptor of the path's folder, and its name in there.

    With `create`, make missing folders, with the permissions that it has for them or else the usual ones.
    """
    start, relative = anchored(root, path)
    *folders, name = relative.split("/")
    descriptor, walked = os.open(start, _FOLDER_FLAGS), path.removesuffix(relative)
    try:
        for folder in folders:
            if create is not None:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder, create.get(walked + folder, 0o777) | 0o700, dir_fd=descriptor)
                walked += f"{folder}/"
            descriptor = _step(descriptor, folder)
        yield descriptor, name
    finally:
        os.close(descriptor)


def folders_of(paths: Iterable[str]) -> set[str]:
    """Return every folder that holds one of the paths, at any depth."""
    folders: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def private_folders(root: str, paths: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield those of the paths' folders that other users cannot list, with their permissions."""
    for folder in sorted(folders_of(paths)):
        try:
            mode = os.lstat(folder if folder[0] == "/" else f"{root}/{folder}").st_mode
        except OSError:
            continue
        if stat.S_ISDIR(mode) and not mode & stat.S_IROTH:
            yield folder, mode & 0o777


def first_non_folder(root: str, path: str) -> str | None:
    """Return the outermost of the path's folders that is missing, a file or a symlink."""
    start, relative = anchored(root, path)
    folders = relative.split("/")[:-1]
    descriptor = os.open(start, _FOLDER_FLAGS)
    try:
        for depth, folder in enumerate(folders, 1):
            try:
                descriptor = _step(descriptor, folder)
            except PermissionError:  # whoever reads or writes below it finds that out
                return None
            except OSError:
                return path.removesuffix(relative) + "/".join(folders[:depth])
    finally:
        os.close(descriptor)
    return None


def write_draft(folder: int, name: str, mode: int, data: bytes) -> None:
    """Write what is to become `name` under the temporary name, and flush it."""
    if stat.S_ISLNK(mode):
        os.symlink(os.fsdecode(data), TEMPORARY_NAME, dir_fd=folder)
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(TEMPORARY_NAME, flags, 0o600, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            # The owner matters to root in a container, working on someone's mounted checkout.
            with contextlib.suppress(OSError):
                old = os.stat(name, dir_fd=folder, follow_symlinks=False)
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(mode))
            flush(descriptor, drain=False)  # both versions are stored, and the restore's last record drains
    except BaseException:
        os.unlink(TEMPORARY_NAME, dir_fd=folder)
        raise


def wait_for_writers(folder: int, name: str) -> None:
    """Give a program that has the file open for writing a moment to finish. Only Linux can tell."""
    if sys.platform != "linux":
        return
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with contextlib.suppress(OSError), open(os.open(name, flags, dir_fd=folder), "rb", buffering=0) as file:
        # A broken lease sends a signal, and the default one would end this process.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        for _ in range(_WRITER_POLLS):
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                return
            except BlockingIOError:
                time.sleep(_POLL_SECONDS)


def remove_empty_parents(root: str, path: str, *, standing_in: str) -> None:
    """Remove the folders that a deletion emptied, as git does, but not the one the caller stands in."""
    folders = [] if path.startswith("/") else path.split("/")[:-1]
    kept = standing_in.count("/") - root.count("/") if f"{root}/{path}".startswith(f"{standing_in}/") else 0
    with contextlib.suppress(OSError), open_parent(root, path) as (innermost, _):
        descriptor = os.dup(innermost)
        try:
            for folder in reversed(folders[max(kept, 0) :]):
                descriptor = _step(descriptor, "..")
                os.rmdir(folder, dir_fd=descriptor)
        finally:
            os.close(descriptor)
