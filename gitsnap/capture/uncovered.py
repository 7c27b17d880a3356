"""The folders that the outer tree says nothing of, and how a change in one is still noticed."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from gitsnap.capture.bounds import TOO_DEEP
from gitsnap.capture.changes import NESTED, SUBMODULE
from gitsnap.capture.untracked import EXCLUDED, TOO_MANY
from gitsnap.errors import first_few
from gitsnap.git.nesting import root_of
from gitsnap.repo.repo import Repo
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Detail, InnerRepository, Skip
from gitsnap.system.reading import UNREADABLE

# Running the tests writes these, so they are no sign that the code has changed.
_BY_PRODUCTS = frozenset(("__pycache__", ".pytest_cache", ".git"))
_MOST_EXCLUDED_FILES = 1000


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


def _files_below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _BY_PRODUCTS]
        yield from (f"{parent}/{name}"[len(folder) + 1 :] for name in names)


def _files_digest(folder: str, paths: Iterable[str]) -> str:
    rows: list[tuple[object, ...]] = []
    for path in paths:
        with contextlib.suppress(OSError):
            if path.endswith("/"):  # a repository
                rows.append((path, folder_digest(f"{folder}/{path[:-1]}")))
            elif _BY_PRODUCTS.isdisjoint(path.split("/")):
                info = os.lstat(f"{folder}/{path}")
                rows.append((path, info.st_size, info.st_mtime_ns, info.st_ctime_ns))
    return digest_of(sorted(rows))


def folder_digest(folder: str) -> str:
    """Return a hash of the names, sizes and times of all the files below a folder."""
    return _files_digest(folder, _files_below(folder))


def _excluded_digest(folder: str) -> str:
    """Return the folder's digest, or "" if it is large, which may be why it was excluded."""
    paths = list(islice(_files_below(folder), _MOST_EXCLUDED_FILES + 1))
    return "" if paths[_MOST_EXCLUDED_FILES:] else _files_digest(folder, paths)


def with_digests(repo: Repo, skips: Collection[Skip], untracked: Iterable[str]) -> tuple[Skip, ...]:
    """Return the skips, with a digest for each folder that is excluded or was too much to take."""
    folders = [skip for skip in skips if skip.path.endswith("/")]
    members: dict[str, list[str]] = {
        skip.path[:-1]: [] for skip in folders if skip.reason in (TOO_MANY, TOO_DEEP)
    }
    for path in untracked if members else ():
        if folder := root_of(f"{path}.", members):
            members[folder].append(path)
    digests = {f"{folder}/": _files_digest(repo.root, paths) for folder, paths in members.items()}
    is_excluded = repo.settings.excluded
    digests.update(
        (skip.path, _excluded_digest(f"{repo.root}/{skip.path[:-1]}"))
        for skip in folders
        if skip.reason == EXCLUDED or (skip.reason == SUBMODULE and is_excluded(skip.path[:-1]))
    )
    return tuple(skip._replace(digest=digests[skip.path]) if skip.path in digests else skip for skip in skips)


def unseen_changes(detail: Detail, inner: Iterable[InnerRepository], *, in_repository: bool) -> Iterator[str]:
    """Yield a remark for each kind of place where a snapshot with this `detail` would not show a change."""
    if detail.tracked_only:
        roots = sorted(repository.path for repository in inner)
        if in_repository:
            yield "changes to untracked files are not seen"
        else:
            seen = [root for root in roots if not root_of(root, roots)]
            yield f"changes outside {first_few([f'{root}/' for root in seen]) or 'repositories'} are not seen"
    blind = (EXCLUDED, SUBMODULE, UNREADABLE)
    folders = [s.path for s in detail.skipped if s.path.endswith("/") and s.reason in blind and not s.digest]
    if named := first_few(folders):
        yield f"changes in {named} are not seen"
