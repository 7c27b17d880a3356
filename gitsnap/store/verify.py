"""Checking that a session is whole and consistent: for what is fetched or read back, and for fsck."""

import hashlib
from collections.abc import Mapping
from typing import cast

from gitsnap.errors import SnapError
from gitsnap.git.reader import damaged
from gitsnap.policy import is_safe_path
from gitsnap.store.codec import decode, unpack
from gitsnap.store.kinds import KINDS, SNAPSHOT_KINDS, Kind
from gitsnap.store.records import BackupPart, Detail, SnapshotPart, StepLog
from gitsnap.store.session import newest_header
from gitsnap.store.shelf import Shelf, StoredRecord

_MAX_BRIEF_BYTES = 2 << 20


def verify_record(record: StoredRecord, leaf: str) -> None:
    """Raise SnapError unless a record is sound. A kind from a later release passes unread."""
    kind = KINDS.get(record.kind, Kind(leaf, ()))
    if kind.shelf != leaf:
        raise damaged(f"record {record.id} is on the wrong shelf")
    parts = {schema: record.part(schema) for schema in kind.parts}
    if record.kind in SNAPSHOT_KINDS:
        _verify_snapshot(record, cast("SnapshotPart", parts[SnapshotPart]), cast("Detail", parts[Detail]))
    elif record.kind == "brief" and len(record.content("md")) > _MAX_BRIEF_BYTES:
        raise damaged(f"brief {record.id} is too large")
    elif record.kind == "backup":
        backup = record.part(BackupPart)
        if backup.place == "tree" and not is_safe_path(backup.path):
            raise damaged(f"backup {record.id} has an unsafe path")
        if backup.sha256 is not None:
            backup_bytes(record)
    for oid in (*_kept_blobs(record), *_kept_blobs(record, "contents")):
        record.shelf.objects.blob(oid)
    if record.has("steps"):
        decode(StepLog, unpack(record.content("steps")))


def _kept_blobs(record: StoredRecord, ending: str = "blobs") -> list[str]:
    return [oid.decode() for _, oid in record.listing_of(ending).values()]


def backup_bytes(record: StoredRecord) -> bytes:
    backup = record.part(BackupPart)
    if backup.sha256 is None:
        message = f"{backup.path} did not exist at backup {record.id}"
        raise SnapError("no-content", message, "rewinding to it removes the file")
    data = record.content("bak")
    if hashlib.sha256(data).hexdigest() != backup.sha256:
        raise damaged(f"backup {record.id} does not match its SHA-256")
    return data


def _verify_snapshot(record: StoredRecord, snapshot: SnapshotPart, detail: Detail) -> None:
    objects = record.shelf.objects
    links = objects.commit(snapshot.commit) if snapshot.commit in record.shelf.parents else None
    staged = objects.commit(links.parents[1]) if links and len(links.parents) == 2 else None
    if links is None or staged is None:
        raise damaged(f"the commit of snapshot {record.id} is missing")
    on_head = not snapshot.head or links.parents[0] == snapshot.head
    if not on_head or (links.tree, staged.tree) != (snapshot.tree, snapshot.staged_tree):
        raise damaged(f"snapshot {record.id} does not match its commit")
    # A record may name only content that came with it, not an object that happens to be here.
    carried = set(_kept_blobs(record))
    if any(exact.raw and exact.raw not in carried for exact in detail.exact):
        raise damaged(f"the content of snapshot {record.id} is missing")


def verify_shelves(shelves: Mapping[str, Shelf]) -> None:
    newest_header(dict(shelves))
    for leaf, shelf in shelves.items():
        kinds = {}
        for record in shelf.read():
            verify_record(record, leaf)
            kinds[record.id] = record.kind
        header = shelf.header
        named = {"log": (header.pre, header.post, header.snapshot), "briefs": (header.brief,)}.get(leaf, ())
        for record_id in filter(None, named):
            if kinds.get(record_id) not in (*SNAPSHOT_KINDS, "brief"):
                raise damaged(f"record {record_id} is missing")


def pointers(log: Shelf | None) -> dict[str, str]:
    """Return where the `pre` and `post` refs belong, according to the log."""
    if log is None:
        return {}
    records = {"pre": log.get(log.header.pre), "post": log.get(log.header.post)}
    return {leaf: record.part(SnapshotPart).commit for leaf, record in records.items() if record}
