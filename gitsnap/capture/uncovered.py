"""The folders that the outer tree says nothing of, and how a change in one is still noticed."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable

from gitsnap.capture.bounds import TOO_DEEP
from gitsnap.capture.changes import NESTED, SUBMODULE
from gitsnap.capture.untracked import TOO_MANY
from gitsnap.git.nesting import root_of
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Skip

# Running the tests writes these, so they are no sign that the code has changed.
_BY_PRODUCTS = frozenset(("__pycache__", ".pytest_cache", ".git"))


def inner_paths(skipped: Iterable[Skip]) -> list[str]:
    """Return the submodules and nested repositories among a snapshot's skips."""
    return [skip.path[:-1] for skip in skipped if skip.reason in (SUBMODULE, NESTED)]


def digest_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def last_change(path: str) -> int:
    """Return when a file last changed. A deletion shows in the time of the nearest folder."""
    while True:
        try:
            return storable_time(os.lstat(path).st_ctime)
        except OSError:
            path = os.path.dirname(path)


def _files_digest(folder: str, paths: Iterable[str]) -> str:
    rows = []
    for path in paths:
        with contextlib.suppress(OSError):
            if _BY_PRODUCTS.isdisjoint(path.split("/")):
                info = os.lstat(f"{folder}/{path}")
                rows.append((path, info.st_size, info.st_mtime_ns, info.st_ctime_ns))
    return digest_of(sorted(rows))


def folder_digest(folder: str) -> str:
    """Return a hash of the names, sizes and times of all the files below a folder."""
    paths: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _BY_PRODUCTS]
        paths += (f"{parent}/{name}"[len(folder) + 1 :] for name in names)
    return _files_digest(folder, paths)


def with_digests(root: str, skips: Collection[Skip], untracked: Iterable[str]) -> tuple[Skip, ...]:
    """Return the skips, with a digest of its `untracked` files for each folder that was too much to take."""
    members: dict[str, list[str]] = {
        skip.path[:-1]: []
        for skip in skips
        if skip.path.endswith("/") and skip.reason in (TOO_MANY, TOO_DEEP)
    }
    for path in untracked if members else ():
        if folder := root_of(path, members):
            members[folder].append(path)
    digests = {f"{folder}/": _files_digest(root, paths) for folder, paths in members.items()}
    return tuple(skip._replace(digest=digests[skip.path]) if skip.path in digests else skip for skip in skips)
