"""What a turn's records mean, for those who close it, undo it, or thin around it."""

from collections.abc import Iterable, Iterator, Sequence

from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.records import BackupPart, OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord

# The `stage` of an entry in a turn's `Annex.raw`: which side of an edit it holds.
BEFORE_TURN, AFTER_TURN = 1, 2
_ORDER_LENGTH = 1000


def note_operation(repo: Repo, record_id: str) -> None:
    """Note the work tree's newest turn or restore, since `seq` orders only those of one session."""
    ids = [*repo.state(state_files.OPERATION_ORDER).text().split(), record_id]
    repo.state(state_files.OPERATION_ORDER).write("\n".join(ids[-_ORDER_LENGTH:]))


def operation_order(repo: Repo) -> dict[str, int]:
    """Return the positions of the work tree's recent operations, from 1 up."""
    ids = repo.state(state_files.OPERATION_ORDER).text().split()
    return {record_id: place for place, record_id in enumerate(ids, 1)}


def standing_restores(records: Sequence[StoredRecord]) -> Iterator[tuple[StoredRecord, OperationPart]]:
    """Yield the rewinds and undos that were not wholly taken back, newest first. Some may be unfinished."""
    undone: set[str | None] = set()
    for record in reversed(records):
        if record.kind in ("rewind", "undo") and record.id not in undone:
            operation = record.part(OperationPart)
            undone.add(operation.undoes if operation.after and not operation.partial else None)
            yield record, operation


def open_turn(session: StoredSession) -> StoredRecord | None:
    newest = session.get("log", session.header.operation)
    return newest if newest and is_open_turn(newest) else None


def is_open_turn(record: StoredRecord) -> bool:
    return record.kind == "turn" and record.part(OperationPart).after is None


def first_backups_among(records: Iterable[StoredRecord], turn: StoredRecord) -> dict[str, StoredRecord]:
    """Return the first backup of each file that an edit tool wrote since the turn began."""
    since = [r for r in records if r.kind == "backup" and r.stamp.automatic and r.stamp.seq > turn.stamp.seq]
    return {record.part(BackupPart).path: record for record in sorted(since, key=lambda r: -r.stamp.seq)}
