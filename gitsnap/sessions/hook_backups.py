"""Moving the backups that hooks took from the private store into the repository."""

from bisect import bisect
from collections.abc import Iterator

from gitsnap.capture.ignoring import outer_rules_file
from gitsnap.git.rules import ignored_in_tree
from gitsnap.git.trees import TreeView
from gitsnap.sessions.backups import shareable_paths
from gitsnap.sessions.states import SkippedPaths, stored_state
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart, SnapshotPart
from gitsnap.store.retention import compact_private
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.verify import backup_bytes
from gitsnap.store.write import Write, writing

# What moves in one hold of the lock that hooks wait for.
_BATCH_BYTES = 2 << 20
_BATCHES_PER_PRUNING = 16  # removing files takes its time too


def share_hook_backups(session: StoredSession) -> StoredSession:
    """Move the backups that are shareable now and were so when they were taken."""
    if "backups" not in session.private_shelves:
        return session
    repo = session.repo
    with repo.lock:  # thinning could prune the records from under us
        session = session.reloaded()
        waiting = {
            r: r.part(BackupPart) for r in session.private_shelves["backups"].read() if r.stamp.automatic
        }
    shareable, limit = shareable_paths(repo, waiting.values()), repo.settings.max_file_size
    paths = {r: b.path for r, b in waiting.items() if b.path in shareable and b.size <= limit}
    moving = [record.id for record in _captured_then(session, paths)] if paths else []
    if not moving:
        return session
    batches = 0
    while moving:
        with writing(session, private_first=False) as write:
            _move_some(write, moving)
        repo.lock.give_way()
        batches += 1
        if batches % _BATCHES_PER_PRUNING == 0 or not moving:
            compact_private(repo)
            repo.lock.give_way()
    return write.session


def _move_some(write: Write, ids: list[str]) -> None:
    """Take one batch off `ids`, and move those of its backups that are still there."""
    moved, size = [], 0
    while ids and size < _BATCH_BYTES:
        if record := write.session.private_shelves["backups"].get(ids.pop()):
            shelf, backup = write.shelf("backups"), record.part(BackupPart)
            shelf.put(f"{record.id}.msgpack", record.content("msgpack"))
            if backup.sha256:
                shelf.put(f"{record.id}.bak", backup_bytes(record))
            moved.append(record.id)
            size += backup.size
    write.shelf("backups", private=True).drop(moved)


def _captured_then(session: StoredSession, paths: dict[StoredRecord, str]) -> Iterator[StoredRecord]:
    """Yield the backups whose files the snapshots around them hold. A hook has no time to ask git."""
    repo, snapshots = session.repo, session.records("log", *SNAPSHOT_KINDS)
    objects, order = repo.shared.objects, [snapshot.stamp.seq for snapshot in snapshots]
    between: dict[int, list[StoredRecord]] = {}
    for record in paths:
        if position := bisect(order, record.stamp.seq):
            between.setdefault(position, []).append(record)
    for position, records in between.items():
        views = [TreeView(objects, s.part(SnapshotPart).tree) for s in snapshots[position - 1 : position + 1]]
        before, after = views[0], views[-1]
        names = {paths[record] for record in records}
        captured = set(filter(before.file, names))
        if new := set(filter(after.file, names - captured)):
            detail = stored_state(session, snapshots[position - 1].id).detail
            skips = SkippedPaths(detail.skipped)
            new = {path for path in new if not skips.covering(path)}
            captured |= new - ignored_in_tree(objects, before, new, outer_rules_file(repo, detail.rules))
        yield from (record for record in records if paths[record] in captured)
