"""The kinds of record. A new kind is a row here, a function that writes it, and a view of it."""

from typing import Any, NamedTuple

from gitsnap.store.records import (
    Annex,
    BackupPart,
    BriefPart,
    Detail,
    Findings,
    History,
    OperationPart,
    SnapshotPart,
    TestRunPart,
)


class Kind(NamedTuple):
    """Where records of one kind are kept, and what they hold beside their `Stamp`.

    `references` are the keys that name snapshots which thinning must keep for it; the first is the one that
    it stands for in `diff` and `rewind`. A `private` kind is never written to the shared store.
    """

    shelf: str
    parts: tuple[type[Any], ...]
    references: tuple[str, ...] = ()
    private: bool = False


_SNAPSHOT = Kind("log", (SnapshotPart, Detail, History, Findings), ("id",))
_OPERATION = Kind("log", (OperationPart,), ("before", "after"))

KINDS = {
    "pre": _SNAPSHOT,
    "post": _SNAPSHOT,
    "checkpoint": _SNAPSHOT,
    "backup": Kind("backups", (BackupPart,)),
    "brief": Kind("briefs", (BriefPart,), ("snapshot",)),
    "test": Kind("log", (TestRunPart,), ("snapshot",)),
    "turn": _OPERATION,
    "rewind": _OPERATION,
    "undo": _OPERATION,
    "annex": Kind("log", (Annex,), private=True),
}
SNAPSHOT_KINDS = tuple(name for name, kind in KINDS.items() if kind is _SNAPSHOT)
OPERATION_KINDS = tuple(name for name, kind in KINDS.items() if kind is _OPERATION)
LISTED_KINDS = tuple(name for name in KINDS if name != "annex")  # an annex is part of another record
