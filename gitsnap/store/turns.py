"""What a turn's records mean, for those who close it, undo it, or thin around it."""

from __future__ import annotations

from collections.abc import Iterable

from gitsnap.store.records import Backup, Operation
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import Workspace

# The `stage` of an entry in a turn's `Annex.raw`: which side of an edit it holds.
BEFORE_TURN, AFTER_TURN = 1, 2
_ORDER = "operations"
_ORDER_LENGTH = 1000


def note_operation(workspace: Workspace, record_id: str) -> None:
    """Note the work tree's newest turn or restore, since `seq` orders only those of one session."""
    ids = [*workspace.tree_state.text(_ORDER).split(), record_id]
    workspace.tree_state.write(_ORDER, "\n".join(ids[-_ORDER_LENGTH:]))


def operation_order(workspace: Workspace) -> dict[str, int]:
    """Return the positions of the work tree's recent operations, from 1 up."""
    return {record_id: place for place, record_id in enumerate(workspace.tree_state.text(_ORDER).split(), 1)}


def is_open_turn(record: Stored) -> bool:
    return record.kind == "turn" and record.part(Operation).after is None


def first_backups_among(records: Iterable[Stored], turn: Stored) -> dict[str, Stored]:
    """For each file that an edit tool wrote since the turn began, its state before the first write."""
    since = [r for r in records if r.kind == "backup" and r.stamp.automatic and r.stamp.seq > turn.stamp.seq]
    return {record.part(Backup).path: record for record in sorted(since, key=lambda r: -r.stamp.seq)}
