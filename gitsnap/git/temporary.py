"""Temporary folders for a tree's files, which may lie deeper than `shutil` and `os.makedirs` can recurse."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def temporary_folder() -> Iterator[str]:
    """Yield a new folder, and remove it afterwards with all that is in it."""
    import tempfile

    folders = [tempfile.mkdtemp(prefix="gitsnap-")]
    try:
        yield folders[0]
    finally:
        for folder in folders:  # grows as it is read
            with os.scandir(folder) as entries:
                for entry in list(entries):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        os.unlink(entry.path)
        for folder in reversed(folders):
            os.rmdir(folder)


def write_below(folder: str, path: str, content: bytes) -> None:
    """Write a file at a safe relative path, making the folders above it."""
    *parents, name = path.split("/")
    for parent in parents:
        folder = f"{folder}/{parent}"
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder)
    with open(f"{folder}/{name}", "wb") as file:
        file.write(content)
