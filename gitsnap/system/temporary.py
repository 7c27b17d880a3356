"""Temporary folders for a tree's files, which may lie deeper than `shutil` and `os.makedirs` can recurse."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import IO


def contents_of(folder: str) -> tuple[list[str], list[str]]:
    """Return a real folder with all folders below it, outermost first, and all else that they hold."""
    folders = [folder] if os.path.isdir(folder) and not os.path.islink(folder) else []
    files: list[str] = []
    for parent in folders:  # os.walk recurses before Python 3.12
        with contextlib.suppress(OSError), os.scandir(parent) as entries:
            for entry in entries:
                (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.path)
    return folders, files


@contextlib.contextmanager
def temporary_folder() -> Iterator[str]:
    """Yield a new folder, and remove it afterwards with all that is in it."""
    import tempfile  # loads shutil and random

    folder = tempfile.mkdtemp(prefix="gitsnap-")
    try:
        yield folder
    finally:
        folders, files = contents_of(folder)
        for file in files:
            os.unlink(file)
        for inner in reversed(folders):
            os.rmdir(inner)


@contextlib.contextmanager
def input_file(content: bytes) -> Iterator[IO[bytes]]:
    """Yield a nameless file with this content, for another process to read at its own pace."""
    with _nameless_file() as file:
        file.write(content)
        file.seek(0)
        yield file


def _nameless_file() -> IO[bytes]:
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError, OSError):  # an old C library, or a sandbox
            return open(os.memfd_create("gitsnap"), "w+b")
    import tempfile  # loads shutil and random

    return tempfile.TemporaryFile()


def write_below(folder: str, path: str, content: bytes) -> None:
    """Write a file at a safe relative path, making the folders above it."""
    *parents, name = path.split("/")
    for parent in parents:
        folder = f"{folder}/{parent}"
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder)
    with open(f"{folder}/{name}", "wb") as file:
        file.write(content)
