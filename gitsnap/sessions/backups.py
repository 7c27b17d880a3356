"""Copies of single files, taken before a write."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence

from gitsnap.capture.ignoring import shareable
from gitsnap.errors import SnapError
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import change_time
from gitsnap.store.records import BackupPart
from gitsnap.store.retention import thin_if_due
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import writing
from gitsnap.system.reading import FOLDER, TOO_LARGE, NotReadable, read_file

_MAX_LABEL = 4096
_HINTS = {FOLDER: "name its files, or use: git snap checkpoint", TOO_LARGE: "raise snap.maxBackupSize"}


def locate(repo: Repo, absolute: str) -> BackupPart:
    """Return a backup of this path with no content yet, which says where the path lies."""
    relative = repo.relative(absolute)
    if relative and is_safe_path(relative):
        return BackupPart(relative, "tree")
    return BackupPart(absolute, "outside")


def _cannot_back_up(path: str, reason: str) -> SnapError:
    cause = "it is a folder" if reason == FOLDER else reason
    return SnapError(
        "cannot-back-up", f"cannot back up {path}: {cause}", _HINTS.get(reason, "name a readable file")
    )


def _filled(backup: BackupPart, data: bytes, mode: int) -> BackupPart:
    return backup._replace(sha256=hashlib.sha256(data).hexdigest(), size=len(data), mode=mode)


def _read(repo: Repo, backups: Iterable[BackupPart]) -> Iterator[tuple[BackupPart, bytes | None]]:
    for backup in backups:
        try:
            content = read_file(os.path.join(repo.root, backup.path), repo.settings.max_backup_size)
        except NotReadable as error:
            raise _cannot_back_up(backup.path, error.reason) from None
        if content:
            info, data = content
            yield _filled(backup, data, info.st_mode)._replace(ctime=change_time(info)), data
        else:
            yield backup, None


def shareable_paths(repo: Repo, backups: Iterable[BackupPart]) -> set[str]:
    return shareable(repo, {backup.path for backup in backups if backup.place != "outside"})


def _store(
    session: StoredSession,
    contents: Iterable[tuple[BackupPart, bytes | None]],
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
            write.add("backups", stamp, backup, private=private)
            if data is not None:
                shelf.put(f"{stamp.id}.bak", data)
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
    return _store(session, _read(repo, backups), shareable, automatic=automatic)


def back_up_bytes(
    session: StoredSession, label: str, data: bytes
) -> tuple[StoredSession, list[StoredRecord]]:
    if not label or "\0" in label or len(label) > _MAX_LABEL:
        raise SnapError("bad-path", "that cannot label a backup", f"use 1 to {_MAX_LABEL} characters")
    if len(data) > session.repo.settings.max_backup_size:
        raise _cannot_back_up(label, TOO_LARGE)
    backup = _filled(BackupPart(label, "label"), data, 0)
    return _store(session, [(backup, data)], shareable_paths(session.repo, [backup]), automatic=False)
