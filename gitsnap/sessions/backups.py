"""Copies of single files, taken before a write."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gitsnap.capture.ignoring import shareable
from gitsnap.errors import SnapError
from gitsnap.git.objects import FILE
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import change_time
from gitsnap.store.records import BackupPart
from gitsnap.store.retention import thin_if_due
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import writing
from gitsnap.system.births import older_on_disk
from gitsnap.system.reading import (
    CHANGING,
    FOLDER,
    TOO_LARGE,
    NotReadable,
    read_file,
    stream_file,
)
from gitsnap.system.spelling import as_spelled

_MAX_LABEL = 4096
_LARGEST_HELD_BYTES = 4 << 20
# More than this is written before the store's lock is taken, so that no hook waits for it.
_MOST_BYTES_UNDER_LOCK, _MOST_FILES_UNDER_LOCK = 4 << 20, 20
_LARGEST_PACKED_BYTES = 256 << 10  # a larger one is quicker to write, and to prune, as a file of its own
_HINTS = {
    FOLDER: "name its files, or use: git snap checkpoint",
    TOO_LARGE: "raise snap.maxBackupSize",
    CHANGING: "try again",
}


# A small file's bytes, a large one's chunks, or None for one that does not exist.
_Content = bytes | Iterable[bytes] | None
_Source = Callable[[], tuple[BackupPart, _Content]]


class _Written(NamedTuple):
    """A backup with its SHA-256, and the blob that holds its content, if it has any."""

    backup: BackupPart
    private: bool
    oid: str | None


def locate(repo: Repo, absolute: str) -> BackupPart:
    """Return a backup of this path with no content yet, which says where the path lies."""
    if repo.settings.enabled("core.ignoreCase", default=False):
        absolute = as_spelled(absolute)
    relative = repo.relative(absolute)
    if relative and is_safe_path(relative):
        return BackupPart(relative, "tree")
    return BackupPart(absolute, "outside")


def _cannot_back_up(path: str, reason: str) -> SnapError:
    cause = "it is a folder" if reason == FOLDER else reason
    return SnapError(
        "cannot-back-up", f"cannot back up {path}: {cause}", _HINTS.get(reason, "name a readable file")
    )


def _read(repo: Repo, backup: BackupPart) -> tuple[BackupPart, _Content]:
    path, limit = os.path.join(repo.root, backup.path), repo.settings.max_backup_size
    content: _Content
    try:
        if (found := read_file(path, min(limit, _LARGEST_HELD_BYTES))) is None:
            return backup, None
        info, content, size = *found, len(found.data)
    except NotReadable as error:
        if error.reason != TOO_LARGE or (info := os.lstat(path)).st_size > limit:
            raise _cannot_back_up(backup.path, error.reason) from None
        content, size = stream_file(path, info.st_size), info.st_size
    return backup._replace(size=size, mode=info.st_mode, ctime=change_time(info)), content


def _chunks(data: bytes) -> Iterator[bytes]:
    return (
        data[start : start + _LARGEST_PACKED_BYTES] for start in range(0, len(data), _LARGEST_PACKED_BYTES)
    )


def _write(repo: Repo, source: _Source, shareable: set[str], *, ahead: bool = False) -> _Written:
    """Read a source, and add its content to the store in which it belongs."""
    backup, content = source()
    private = backup.path not in shareable or backup.size > repo.settings.max_file_size
    store, digest = repo.private if private else repo.shared, hashlib.sha256()
    if not store.exists:
        with repo.lock:
            store.create()

    def hashed(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            digest.update(chunk)
            yield chunk

    if content is None:
        return _Written(backup, private, None)
    if isinstance(content, bytes) and ahead and len(content) > _LARGEST_PACKED_BYTES:
        content = _chunks(content)
    if isinstance(content, bytes):
        digest.update(content)
        oid = store.objects.add_blob(content)
    else:
        try:
            oid = store.objects.writer.add_stream(backup.size, hashed(content))
        except NotReadable as error:
            raise _cannot_back_up(backup.path, error.reason) from None
    return _Written(backup._replace(sha256=digest.hexdigest()), private, oid)


def _written_ahead(repo: Repo, sources: Sequence[_Source], shareable: set[str]) -> list[_Written]:
    """Write all contents without the lock. Return nothing if pruning took a draft from under us."""
    try:
        written = [_write(repo, source, shareable, ahead=True) for source in sources]
        for private in {one.private for one in written}:
            (repo.private if private else repo.shared).objects.flush()
    except (FileNotFoundError, SnapError) as error:
        if isinstance(error, SnapError) and error.code != "git-failed":
            raise
        repo.shared.close()
        repo.private.close()
        return []
    return written


def _unpruned(repo: Repo, written: list[_Written]) -> dict[int, _Written]:
    """Return those that are still there, by their position. No ref has kept them until now."""
    present = {
        (private, oid)
        for private, store in ((False, repo.shared), (True, repo.private))
        if (oids := {one.oid for one in written if one.oid and one.private == private})
        for oid in store.objects.sizes(oids)
    }
    return {index: one for index, one in enumerate(written) if (one.private, one.oid) in present}


def _size(repo: Repo, backup: BackupPart) -> int:
    try:
        return os.lstat(os.path.join(repo.root, backup.path)).st_size
    except (OSError, ValueError):  # reading it will say what is wrong
        return 0


def shareable_paths(repo: Repo, backups: Iterable[BackupPart]) -> set[str]:
    return shareable(repo, {backup.path for backup in backups if backup.place != "outside"})


def _store(
    session: StoredSession, sources: Sequence[_Source], size: int, shareable: set[str], *, automatic: bool
) -> tuple[StoredSession, list[StoredRecord]]:
    repo, ids = session.repo, []
    session.require_own()
    is_heavy = size > _MOST_BYTES_UNDER_LOCK or len(sources) > _MOST_FILES_UNDER_LOCK
    ahead = _written_ahead(repo, sources, shareable) if is_heavy else []
    with writing(session, read_back=not automatic) as write:
        ready = _unpruned(repo, ahead)
        for index, source in enumerate(sources):
            backup, private, oid = ready.get(index) or _write(repo, source, shareable)
            stamp = write.stamp("backup", automatic=automatic, weight=backup.size)
            shelf = write.add("backups", stamp, backup, private=private)
            if oid:
                shelf.listing[f"{stamp.id}.bak".encode()] = (FILE, oid.encode())
            ids.append(stamp.id)
    if automatic:
        thin_if_due(write)
        return session, []  # an agent is waiting, and nobody reads them
    return write.session, [record for record_id in ids if (record := write.session.get("backups", record_id))]


def back_up(
    session: StoredSession, paths: Sequence[str], *, automatic: bool = False
) -> tuple[StoredSession, list[StoredRecord]]:
    """Back up all paths or none. Automatic ones start in the private store, which we may prune."""
    repo = session.repo
    backups = [locate(repo, path) for path in paths]
    older = set(
        older_on_disk(repo.root, (b.path for b in backups if b.place == "tree"), session.header.created)
    )
    backups = [backup._replace(older=backup.path in older) for backup in backups]
    shareable = set() if automatic else shareable_paths(repo, backups)
    sources, size = [partial(_read, repo, b) for b in backups], sum(_size(repo, b) for b in backups)
    return _store(session, sources, size, shareable, automatic=automatic)


def back_up_bytes(
    session: StoredSession, label: str, data: bytes
) -> tuple[StoredSession, list[StoredRecord]]:
    if not label or "\0" in label or len(label) > _MAX_LABEL:
        raise SnapError("bad-path", "that cannot label a backup", f"use 1 to {_MAX_LABEL} characters")
    if len(data) > session.repo.settings.max_backup_size:
        raise _cannot_back_up(label, TOO_LARGE)
    backup = BackupPart(label, "label", size=len(data))
    shareable = shareable_paths(session.repo, [backup])
    return _store(session, [lambda: (backup, data)], len(data), shareable, automatic=False)
