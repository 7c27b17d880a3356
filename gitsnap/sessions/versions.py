"""What protected files held at each size and time, so that one that was put back is known to be unchanged.

A snapshot has only the size and time of a file that it skips, since its record may be pushed.
"""

import contextlib
from collections.abc import Iterable

from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Skip
from gitsnap.store.session import StoredSession
from gitsnap.system.reading import NotReadable, read_file

_MOST_VERSIONS = 500


def _key(path: str, size: int, mtime: int) -> str:
    return f"{size} {mtime} {path}"


def note_versions(session: StoredSession, versions: Iterable[tuple[str, int, int, str]]) -> None:
    """Note files by path, size, mtime in nanoseconds and blob id. Call with the work tree's lock held."""
    seen = {_key(path, size, storable_time(_seconds(ns))): oid for path, size, ns, oid in versions}
    if seen:
        cache = Cache(session.repo.state(state_files.PROTECTED_VERSIONS, session.uid))
        cache.save(dict([*(cache.old | seen).items()][-_MOST_VERSIONS:]))


def _seconds(ns: int) -> float:
    return ns // 10**9 + ns % 10**9 * 1e-9  # rounded as `st_mtime` is


def same_content(session: StoredSession, then: Skip, later: Skip) -> bool:
    """Return whether a file that was skipped twice is known to have had the same bytes both times."""
    repo = session.repo
    known = Cache(repo.state(state_files.PROTECTED_VERSIONS, session.uid)).old
    old, new = (known.get(_key(skip.path, skip.size, skip.mtime)) for skip in (then, later))
    if old and not new:  # no look has come since, as after an undo
        with contextlib.suppress(NotReadable):
            content = read_file(f"{repo.root}/{later.path}", later.size)
            if content and storable_time(content.info.st_mtime) == later.mtime:
                new = repo.private.objects.blob_id(content.data)
    return bool(old) and old == new
