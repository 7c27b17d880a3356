"""What a purge would do, or leave undone, that its user may not expect."""

import contextlib
import glob
import shlex
from collections.abc import Collection, Iterator

from gitsnap.errors import SnapError, first_few
from gitsnap.git.trees import TreeView, head_view
from gitsnap.repo import state_files
from gitsnap.repo.on_disk import blob_on_disk
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import read_catalog
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import short_id, short_spec
from gitsnap.store.records import Annex, BackupPart, Detail, OperationPart, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_logs
from gitsnap.store.turns import standing_restores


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
                f"backups of {first_few(sorted(set(left.values())))} stay, and a push may send them; "
                f"to remove them too: git snap purge {shlex.quote(session.name)} {options}"
            )


def last_copies(session: StoredSession, ids: Collection[str] | None = None) -> Iterator[str]:
    """Yield a warning for each restore or step, among `ids` if given, whose saved files would go for good."""
    with contextlib.suppress(SnapError):  # a damaged session can still be purged
        restores = {r.id: r for r in session.records("log", "rewind", "undo")} if session.here else {}
        written = set[tuple[str, str]]()
        for record, part in reversed(list(standing_restores(list(restores.values())))):
            annex = session.annex(record.id)
            written.update((path, after.oid) for path, _, after in annex.files if after)
            if ids is not None and record.id not in ids:
                continue
            way = f"git snap undo {short_spec(session.name, record.id)}"
            if part.undoes in restores:
                files, staged = _overwritten_edits(annex, session.annex(part.undoes)), {}
                way += " -- PATH..."  # all of it would bring the past state back
            else:
                files = {path: before.oid for path, before, _ in annex.files if before}
                staged = {entry.path: entry.oid for entry in annex.index_before if not entry.stage}
            if paths := _held_nowhere_else(session, part.before, ids, files, staged):
                yield _only_copy(f"{record.kind} {short_id(record.id)}", paths, way)
        if session.here:
            yield from _discarded_by_steps(session, ids, written)


def _only_copy(taker: str, paths: list[str], way: str) -> str:
    what = f"uncommitted work that {taker} took away, in {first_few(paths)}"
    return f"this may be the only copy of {what}; to have it back first: {way}"


def _discarded_by_steps(
    session: StoredSession, ids: Collection[str] | None, restored: set[tuple[str, str]]
) -> Iterator[str]:
    """Yield a warning for each step that threw work away, but for the paths and blobs `restored` since."""
    repo, objects = session.repo, session.repo.shared.objects
    turns = {r.id: r for r in session.records("log", "turn") if ids is None or r.id in ids}
    for turn_id, log in step_logs(session, list(turns)).items():
        for number, step in ((n, step) for n, step in enumerate(log.steps, 1) if step.discarded):
            turn, discarded = turns[turn_id].part(OperationPart), set(step.discarded)
            holders = [TreeView(objects, objects.tree_of("HEAD"))]
            if ids is not None and turn.before not in ids and (start := session.get("log", turn.before)):
                holders.append(TreeView(objects, start.part(SnapshotPart).tree))
            lost = {path: old.oid for path, old, _ in step.files if path in discarded and old and old.oid}
            stored = {
                oid for store in (repo.private, repo.shared) for oid in store.objects.sizes({*lost.values()})
            }
            if paths := [
                path
                for path, oid in sorted(lost.items())
                if oid in stored  # thinning may have taken it already
                and (path, oid) not in restored
                and not any((entry := view.file(path)) and entry.oid == oid for view in holders)
                and blob_on_disk(repo, path, repo.settings.max_file_size) != oid
            ]:
                at = f"@{turn.number}.{number}"
                yield _only_copy(at, paths, f"git snap undo {shlex.quote(f'{session.name}/{at}')}")


def _overwritten_edits(undo: Annex, restore: Annex) -> dict[str, str]:
    """Return what was written after a restore and that its undo did not merge, as after a visit."""
    edits, earlier = {}, {file.path: file for file in restore.files}
    for path, before, after in undo.files:
        first = earlier.get(path)
        is_edit = not first or (after == first.before and before != first.after)
        if before and is_edit and "__pycache__" not in path:
            edits[path] = before.oid
    return edits


def _held_nowhere_else(
    session: StoredSession,
    snapshot_id: str,
    ids: Collection[str] | None,
    files: dict[str, str],
    staged: dict[str, str],
) -> list[str]:
    """Return the paths whose blob, on the disk or in the index at that snapshot, goes with the purge."""
    objects = session.repo.shared.objects
    lost = list(files.items())
    if found := session.get("log", snapshot_id):
        snapshot = found.part(SnapshotPart)
        then, skipped = TreeView(objects, snapshot.tree), {skip.path for skip in found.part(Detail).skipped}
        holders = [head_view(objects, snapshot.head), TreeView(objects, objects.tree_of("HEAD"))]
        if ids is not None and found.id not in ids:
            holders += [then, TreeView(objects, snapshot.staged_tree)]
        lost = [
            (path, oid)
            for path, oid in lost
            if path in skipped or not then.file(path) or all(v.file(path) != then.file(path) for v in holders)
        ]
        lost += [
            (path, oid)
            for path, oid in staged.items()
            if not any((entry := view.file(path)) and entry.oid == oid for view in holders)
        ]
    limit = session.repo.settings.max_backup_size
    return sorted({path for path, oid in lost if blob_on_disk(session.repo, path, limit) != oid})
