"""Copies of single files, taken before a write."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence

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

# A small file's bytes, a large one's chunks, or None for one that does not exist.
_Content = bytes | Iterable[bytes] | None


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


def _put(shelf: ShelfEdit, name: str, backup: BackupPart, content: bytes | Iterable[bytes]) -> str:
    """Put the content on the shelf, and return its SHA-256."""
    if isinstance(content, bytes):
        shelf.put(name, content)
        return hashlib.sha256(content).hexdigest()
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for chunk in content:
            digest.update(chunk)
            yield chunk

    try:
        shelf.listing[name.encode()] = (FILE, shelf.objects.writer.add_stream(backup.size, hashed()).encode())
    except NotReadable as error:
        raise _cannot_back_up(backup.path, error.reason) from None
    return digest.hexdigest()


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
            private = backup.path not in shareable or backup.size > session.repo.settings.max_file_size
            shelf = write.shelf("backups", private=private)
            stamp = write.stamp("backup", automatic=automatic, weight=backup.size)
            if data is not None:
                backup = backup._replace(sha256=_put(shelf, f"{stamp.id}.bak", backup, data))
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
    return _store(session, (_read(repo, backup) for backup in backups), shareable, automatic=automatic)


def back_up_bytes(
    session: StoredSession, label: str, data: bytes
) -> tuple[StoredSession, list[StoredRecord]]:
    if not label or "\0" in label or len(label) > _MAX_LABEL:
        raise SnapError("bad-path", "that cannot label a backup", f"use 1 to {_MAX_LABEL} characters")
    if len(data) > session.repo.settings.max_backup_size:
        raise _cannot_back_up(label, TOO_LARGE)
    backup = BackupPart(label, "label", size=len(data))
    chunks = (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))
    content = chunks if len(data) > _LARGEST_HELD_BYTES else data
    return _store(session, [(backup, content)], shareable_paths(session.repo, [backup]), automatic=False)
