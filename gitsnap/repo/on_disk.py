"""Comparing a file of the work tree with a stored one."""

import contextlib

from gitsnap.repo.repo import Repo
from gitsnap.system.reading import NotReadable, read_file


def blob_on_disk(repo: Repo, path: str, limit: int) -> str | None:
    """Return the id of a file's own bytes, or None if it is missing, unreadable or over `limit`."""
    with contextlib.suppress(NotReadable):
        if found := read_file(f"{repo.root}/{path}", limit):
            return repo.shared.objects.blob_id(found.data)
    return None
