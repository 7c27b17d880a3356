"""What a turn's records mean, for those who close it, undo it, or thin around it."""

from __future__ import annotations

from collections.abc import Iterable

from gitsnap.store.records import Backup, Operation
from gitsnap.store.shelf import Stored


def is_open_turn(record: Stored) -> bool:
    return record.kind == "turn" and record.part(Operation).after is None


def first_backups_among(records: Iterable[Stored], turn: Stored) -> dict[str, Stored]:
    """For each file that an edit tool wrote since the turn began, its state before the first write."""
    since = [r for r in records if r.kind == "backup" and r.stamp.automatic and r.stamp.seq > turn.stamp.seq]
    return {record.part(Backup).path: record for record in sorted(since, key=lambda r: -r.stamp.seq)}
