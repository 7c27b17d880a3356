"""Undone changes that are in the work tree again, as after `git checkout .`."""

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


def restored_trees(session: StoredSession) -> dict[str, str]:
    """Return, by path, the tree left by the last restore that wrote it, in a session or its iterations."""
    restores = sorted(
        (record.stamp.time, whole_tree(one, part.after), part.paths)
        for one in (session, *children_of(session, read_catalog(session.repo.shared)))
        for record in without_finished_visits(one.records("log", "rewind", "undo"))
        if (part := record.part(OperationPart)).after and one.get("log", part.after)
    )
    return {path: tree for _, tree, paths in restores for path in paths}


def returned_changes(present: Replay, trees: tuple[str, str], restored: dict[str, str]) -> list[Difference]:
    """Return the changes between these trees that a restore left out, and that the `present` has."""
    return [
        change
        for change in differences(present.objects.git, *trees)
        if change.path in restored and present.holds(change)
        if not Replay(present.objects, restored[change.path]).holds(change)
    ]


def with_returned(session: StoredSession, rows: list[LogRow]) -> list[LogRow]:
    """Mark the undone rows whose change is back. No record tells of that, so it takes a scan."""
    if not session.here:
        return rows
    restored = restored_trees(session)
    with Scanner(session.repo).temporary_capture() as (objects, now):
        present = Replay(objects, present_state(now).tree)
        return [
            replace(row, back_in_files=True)
            if row.undone and not row.open and returned_changes(present, row.trees, restored)
            else row
            for row in rows
        ]
