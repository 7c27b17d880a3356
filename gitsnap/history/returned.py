"""Undone changes that are in the work tree again, as after `git checkout .`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.runs import children_of
from gitsnap.git.trees import Difference, differences
from gitsnap.history.replaying import Replay
from gitsnap.model.log import LogRow
from gitsnap.sessions.states import present_state, whole_tree
from gitsnap.store.catalog import read_catalog
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.unfinished import without_finished_visits


def _restored_trees(session: StoredSession) -> dict[str, list[str]]:
    """Return, by path, the trees left by the restores that wrote it, in a session or its iterations."""
    restores = sorted(
        (record.stamp.time, whole_tree(one, part.after), part.paths)
        for one in (session, *children_of(session, read_catalog(session.repo.shared)))
        for record in without_finished_visits(one.records("log", "rewind", "undo"))
        if (part := record.part(OperationPart)).after and one.get("log", part.after)
    )
    found: dict[str, list[str]] = {}
    for _, tree, paths in restores:
        for path in paths:
            found.setdefault(path, []).append(tree)
    return found


def returned_changes(
    session: StoredSession, present: Replay, undone: Iterable[tuple[str, str]]
) -> Iterator[list[Difference]]:
    """Yield, for the trees of each undone chapter, oldest first, its changes that the `present` has."""
    restored, earlier = _restored_trees(session), set[str]()

    def was_taken_out(change: Difference) -> bool:
        # An undo keeps what a pull brought. And undoing an earlier chapter may do the very same as this
        # one, as when this one deleted the file which that made.
        trees = restored[change.path][-1:] if change.path in earlier else restored[change.path]
        return not all(Replay(present.objects, tree).holds(change) for tree in trees)

    for trees in undone:
        changes = [change for change in differences(present.objects.git, *trees) if change.path in restored]
        yield [change for change in changes if present.holds(change) and was_taken_out(change)]
        earlier.update(change.path for change in changes)


def with_returned(session: StoredSession, rows: list[LogRow]) -> list[LogRow]:
    """Mark the undone rows whose change is back. No record tells of that, so it takes a scan."""
    if not session.here:
        return rows
    undone = {row.ref: row.trees for row in rows if row.undone and not row.open}
    with Scanner(session.repo).temporary_capture() as (objects, now):
        changes = returned_changes(session, Replay(objects, present_state(now).tree), undone.values())
        back = {ref for ref, found in zip(undone, changes, strict=True) if found}
    return [replace(row, back_in_files=True) if row.ref in back else row for row in rows]
