"""Copies of single files, taken before a write."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitsnap.capture.ignoring import shareable
from gitsnap.errors import SnapError
from gitsnap.git.objects import FILE, Objects
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import change_time
from gitsnap.store.records import BackupPart
from gitsnap.store.retention import thin_if_due
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import ShelfEdit, writing
from gitsnap.system.reading import (
    CHANGING,
    CHUNK_BYTES,
    FOLDER,
    TOO_LARGE,
    NotReadable,
    read_file,
    stream_file,
)
from gitsnap.system.spelling import as_spelled

_MAX_LABEL = 4096
_LARGEST_HELD_BYTES = 4 << 20
_HINTS = {
    FOLDER: "name its files, or use: git snap checkpoint",
    TOO_LARGE: "raise snap.maxBackupSize",
    CHANGING: "try again",
}


class _Large(NamedTuple):
    """Content that is streamed. Once it has been, `oid` names its blob."""

    chunks: Callable[[], Iterable[bytes]]
    oid: str = ""


# A small file's bytes, a large one, or None for one that does not exist.
_Content = bytes | _Large | None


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
        content, size = _Large(lambda: stream_file(path, info.st_size)), info.st_size
    return backup._replace(size=size, mode=info.st_mode, ctime=change_time(info)), content


def _stream(objects: Objects, backup: BackupPart, content: _Large) -> tuple[BackupPart, _Large]:
    """Write the content as a blob, and return the backup with its SHA-256."""
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for chunk in content.chunks():
            digest.update(chunk)
            yield chunk

    try:
        oid = objects.writer.add_stream(backup.size, hashed())
    except NotReadable as error:
        raise _cannot_back_up(backup.path, error.reason) from None
    return backup._replace(sha256=digest.hexdigest()), content._replace(oid=oid)


def _streamed_ahead(
    repo: Repo, backup: BackupPart, content: _Content, shareable: set[str]
) -> tuple[BackupPart, _Content]:
    """Write large content before the store's lock is taken, so that no hook waits for it."""
    if isinstance(content, _Large):
        store = repo.private if _is_private(repo, backup, shareable) else repo.shared
        with repo.lock:
            store.create()
        with contextlib.suppress(FileNotFoundError):  # pruning took the draft; `_put` writes it again
            return _stream(store.objects, backup, content)
    return backup, content


def _put(shelf: ShelfEdit, name: str, backup: BackupPart, content: bytes | _Large) -> BackupPart:
    """Put the content on the shelf, and return the backup with its SHA-256."""
    if isinstance(content, bytes):
        shelf.put(name, content)
        return backup._replace(sha256=hashlib.sha256(content).hexdigest())
    if not (content.oid and shelf.objects.writer.freshen(content.oid)):  # no ref has kept it from pruning
        backup, content = _stream(shelf.objects, backup, content)
    shelf.listing[name.encode()] = (FILE, content.oid.encode())
    return backup


def _is_private(repo: Repo, backup: BackupPart, shareable: set[str]) -> bool:
    return backup.path not in shareable or backup.size > repo.settings.max_file_size


def _is_large(repo: Repo, backup: BackupPart) -> bool:
    try:
        return os.lstat(os.path.join(repo.root, backup.path)).st_size > _LARGEST_HELD_BYTES
    except (OSError, ValueError):  # reading it will say what is wrong
        return False


def shareable_paths(repo: Repo, backups: Iterable[BackupPart]) -> set[str]:
    return shareable(repo, {backup.path for backup in backups if backup.place != "outside"})


def _store(
    session: StoredSession,
    contents: Iterable[tuple[BackupPart, _Content]],
    shareable: set[str],
    *,
    automatic: bool,
) -> tuple[StoredSession, list[StoredRecord]]:
    ids = []
    with writing(session, read_back=not automatic) as write:
        for backup, data in contents:
            private = _is_private(session.repo, backup, shareable)
            shelf = write.shelf("backups", private=private)
            stamp = write.stamp("backup", automatic=automatic, weight=backup.size)
            if data is not None:
                backup = _put(shelf, f"{stamp.id}.bak", backup, data)
            write.add("backups", stamp, backup, private=private)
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
    shareable = set() if automatic else shareable_paths(repo, backups)
    session.require_own()
    large = {b: _streamed_ahead(repo, *_read(repo, b), shareable) for b in backups if _is_large(repo, b)}
    contents = (large.get(backup) or _read(repo, backup) for backup in backups)
    return _store(session, contents, shareable, automatic=automatic)


def back_up_bytes(
    session: StoredSession, label: str, data: bytes
) -> tuple[StoredSession, list[StoredRecord]]:
    if not label or "\0" in label or len(label) > _MAX_LABEL:
        raise SnapError("bad-path", "that cannot label a backup", f"use 1 to {_MAX_LABEL} characters")
    if len(data) > session.repo.settings.max_backup_size:
        raise _cannot_back_up(label, TOO_LARGE)
    backup = BackupPart(label, "label", size=len(data))
    large = _Large(lambda: (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)))
    content, shareable = (
        large if len(data) > _LARGEST_HELD_BYTES else data,
        shareable_paths(session.repo, [backup]),
    )
    session.require_own()
    return _store(
        session, [_streamed_ahead(session.repo, backup, content, shareable)], shareable, automatic=False
    )
