"""What a purge would do, or leave undone, that its user may not expect."""

import contextlib
import glob
import shlex
from collections.abc import Collection, Iterator, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.trees import TreeView, head_view
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import read_catalog
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import short_id, short_spec
from gitsnap.store.records import BackupPart, OperationPart, SnapshotPart, Version
from gitsnap.store.session import StoredSession
from gitsnap.store.unfinished import without_finished_visits
from gitsnap.system.reading import NotReadable, read_file

_MOST_NAMED = 3


def _named(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(paths[:_MOST_NAMED]) + more


def left_on_remotes(repo: Repo, uids: Collection[str]) -> tuple[str, ...]:
    """Return a warning for each of these sessions whose conversation was pushed."""
    sent = glob.glob("*", root_dir=repo.state(state_files.SENT_CONVERSATIONS).path)
    pushed = {key.partition("-")[0] for key in sent}.intersection(uids)
    return tuple(
        f"the conversation of {name} was pushed, and neither a purge nor a later push takes it back; "
        f"if it is still there, remove it with the session: git snap push --delete {shlex.quote(name)}"
        for name, header in read_catalog(repo.shared).headers.items()
        if header.uid in pushed
    )


def left_in_backups(session: StoredSession, ids: Collection[str]) -> Iterator[str]:
    """Yield a warning of the backups that no snapshot equals, if their file loses a version."""
    objects, going, staying = session.repo.shared.objects, set[str](), set[str]()
    with contextlib.suppress(SnapError):  # a damaged record can still be purged
        backups = {r: b for r in session.records("backups") if (b := r.part(BackupPart)).sha256}
        for record in session.records("log", *SNAPSHOT_KINDS) if backups else ():
            (going if record.id in ids else staying).add(record.part(SnapshotPart).tree)
        gone, kept = ([TreeView(objects, tree) for tree in trees] for trees in (going, staying))
        left = {}
        for path in {backup.path for backup in backups.values()}:
            own = [record for record, backup in backups.items() if backup.path == path]
            lost = {entry.oid for view in gone if (entry := view.file(path))}
            lost.update(objects.blob_id(record.content("bak")) for record in own if record.id in ids)
            held = {entry.oid for view in kept if (entry := view.file(path))} if lost else lost
            for record in own if lost - held else ():
                if record.id not in ids and objects.blob_id(record.content("bak")) not in held:
                    left[record.id] = path
        if left:
            options = " ".join(f"--record {short_id(one)}" for one in sorted(left))
            yield (
                f"backups of {_named(sorted(set(left.values())))} stay, and a push may send them; "
                f"to remove them too: git snap purge {shlex.quote(session.name)} {options}"
            )


def last_copies(session: StoredSession, ids: Collection[str] | None = None) -> Iterator[str]:
    """Yield a warning for each restore, among `ids` if given, whose saved files would be gone for good."""
    repo = session.repo
    objects = repo.shared.objects
    with contextlib.suppress(SnapError):  # a damaged session can still be purged
        restores = without_finished_visits(session.records("log", "rewind", "undo")) if session.here else []
        undone = {record.part(OperationPart).undoes for record in restores}
        for record in restores:
            part = record.part(OperationPart)
            takes_back = any(part.undoes == other.id for other in restores)
            if record.id in undone or takes_back or (ids is not None and record.id not in ids):
                continue
            files = [(path, before) for path, before, _ in session.annex(record.id).files if before]
            if found := session.get("log", part.before):
                snapshot = found.part(SnapshotPart)
                then = TreeView(objects, snapshot.tree)
                holders = [head_view(objects, snapshot.head), TreeView(objects, objects.tree_of("HEAD"))]
                holders += [then] if ids is not None and found.id not in ids else []
                files = [
                    (path, before)
                    for path, before in files
                    if not then.file(path) or all(view.file(path) != then.file(path) for view in holders)
                ]
            if paths := [path for path, before in files if not _is_on_disk(repo, path, before)]:
                yield (
                    f"this may be the only copy of uncommitted work that {record.kind} {short_id(record.id)} "
                    f"took away, in {_named(paths)}; to have it back first: "
                    f"git snap undo {short_spec(session.name, record.id)}"
                )


def _is_on_disk(repo: Repo, path: str, version: Version) -> bool:
    with contextlib.suppress(NotReadable):
        if found := read_file(f"{repo.root}/{path}", repo.settings.max_backup_size):
            return repo.private.objects.blob_id(found.data) == version.oid
    return False
