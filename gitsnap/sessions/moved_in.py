"""Files that a session's `pre` lacks though they are older: they may come from an ignored place."""

import contextlib
from collections.abc import Iterable

from gitsnap.errors import SnapError
from gitsnap.git.trees import TreeView, all_files, differences
from gitsnap.sessions.states import stored_state
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart
from gitsnap.store.session import StoredSession
from gitsnap.system.births import older_on_disk


def older_files(
    session: StoredSession, changed: Iterable[str], last_head: str | None, head: str | None
) -> tuple[str, ...]:
    """Return the changed or newly committed files that are older than `pre`.

    A snapshot notes them, because a file's age can be read only while it is there.
    """
    paths, repo = set(changed), session.repo
    with contextlib.suppress(SnapError):  # damage elsewhere must not stop the recording
        if last_head and head and last_head != head:
            paths.update(new.path for new in differences(repo.git, last_head, head) if not new.old)
        if paths:
            pre = stored_state(session, session.header.pre)
            paths.difference_update(row.path for row in pre.detail.exact)
            return tuple(older_on_disk(repo.root, sorted(paths), pre.time))
    return ()


def moved_in(session: StoredSession) -> set[tuple[str, str]]:
    """Return the path and blob of each older file that a record noted, unless `pre` has its content."""
    objects, found = session.repo.shared.objects, set[tuple[str, str]]()
    for record in session.records("log", *SNAPSHOT_KINDS):
        with contextlib.suppress(SnapError):
            if paths := session.annex(record.id).older:
                view = TreeView(objects, stored_state(session, record.id).tree)
                found.update((path, entry.oid) for path in paths if (entry := view.file(path)))
    pre = stored_state(session, session.header.pre)
    start = TreeView(objects, pre.tree)
    for record in session.records("backups"):  # it may have been edited before any snapshot saw it
        backup = record.part(BackupPart)
        if backup.older and not start.file(backup.path):
            with contextlib.suppress(SnapError):
                found.add((backup.path, objects.blob_id(record.content("bak"))))
    if not found:
        return found
    known = {entry.oid for entry in all_files(objects.git, pre.tree).values()}
    return {(path, oid) for path, oid in found if oid not in known}
