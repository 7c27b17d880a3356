"""A shelf: one commit whose tree holds a header and small entries named `<id>.<ending>`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

from gitsnap.errors import SnapError
from gitsnap.git.objects import CommitLinks, Listing, Objects
from gitsnap.git.reader import RawObject, damaged
from gitsnap.store.artifacts import ARTIFACTS, unpacked_artifacts
from gitsnap.store.codec import MAX_RECORD_BYTES, Fields, Part, decode, unpack
from gitsnap.store.earlier_commits import EARLIER_COMMITS, joined_history, raw_commits
from gitsnap.store.kinds import KINDS
from gitsnap.store.records import Detail, Header, History, OwnCommit, Stamp

HEADER_NAME = "session.msgpack"
_MARK_BYTES = 4
_TRAIL_MARKS = 64
_RECORD_NAME = rb"\d{8}T\d{6}-[0-9a-f]{6}\.msgpack"


def unpack_found(found: RawObject | None, what: str) -> Fields:
    if found is None or found.kind != "blob":
        raise damaged(f"{what} is missing or corrupt")
    return unpack(found.data)


def _present_commits(objects: Objects, names: Mapping[str, str]) -> dict[str, CommitLinks | None]:
    found = dict(zip(names, objects.commits(list(names.values())), strict=True))
    # A writer may replace the commit, and have it pruned, at any moment after the ref is read.
    missing = [key for key, links in found.items() if links is None]
    return found | dict(zip(missing, objects.commits([names[key] for key in missing]), strict=True))


class StoredRecord:
    """One record. Its parts are read from the same map, each by its own schema."""

    def __init__(self, shelf: Shelf, fields: Fields) -> None:
        self.shelf = shelf
        self.fields = fields
        self.stamp = decode(Stamp, fields)
        self.id = self.stamp.id
        self.kind = self.stamp.kind
        self._parts: dict[type, object] = {}

    def on(self, shelf: Shelf) -> StoredRecord:
        """Return the same record on a later shelf, with the parts that were read so far."""
        twin = object.__new__(StoredRecord)
        vars(twin).update(vars(self), shelf=shelf, fields=dict(self.fields))
        return twin

    def part(self, schema: type[Part]) -> Part:
        if schema is not Detail:  # which is large, and can be stripped off
            if schema not in self._parts:
                self._parts[schema] = (
                    joined_history(self.fields, self._earlier_commits())
                    if schema is History
                    else decode(schema, self.fields)
                )
            return cast("Part", self._parts[schema])
        part = decode(schema, self.fields)
        if isinstance(part, Detail) and self.has(ARTIFACTS):
            return cast("Part", part._replace(artifacts=unpacked_artifacts(self.content(ARTIFACTS))))
        return part

    def _earlier_commits(self) -> bytes:
        return self.content(EARLIER_COMMITS) if self.has(EARLIER_COMMITS) else b""

    def commits_since(self, before: StoredRecord) -> tuple[OwnCommit, ...]:
        """Return the commits that a snapshot lists and `before` does not, newest first."""
        shared = before.oid_of(EARLIER_COMMITS) == self.oid_of(EARLIER_COMMITS)
        old, new = (raw_commits(r.fields, b"" if shared else r._earlier_commits()) for r in (before, self))
        # After a repair, `old` may be only the newest of its commits.
        gained = new.index(old[0]) if old and old[0] in new else len(new)
        is_grown = new[gained : gained + len(old)] == old
        added = new[:gained] if is_grown else tuple(c for c in new if c not in old)
        return decode(History, {"commits": added}).commits

    def oid_of(self, ending: str) -> str:
        """Return the object that `<id>.<ending>` names, or "" if the shelf has no such entry."""
        entry = self.shelf.listing.get(f"{self.id}.{ending}".encode())
        return entry[1].decode() if entry else ""

    def listing_of(self, ending: str) -> Listing:
        """Return the entries of the tree `<id>.<ending>`, which need not exist."""
        tree = self.oid_of(ending)
        return self.shelf.objects.listing(tree) if tree else {}

    def has(self, ending: str) -> bool:
        return bool(self.oid_of(ending))

    def references(self) -> list[str]:
        """Return the ids of the snapshots that it needs. Of an unknown kind, any text may be one."""
        keys = KINDS[self.kind].references if self.kind in KINDS else self.fields
        return [value for key in keys if isinstance(value := self.fields.get(key), str)]

    def snapshot_id(self) -> str:
        """Return the id of the snapshot that it stands for. A backup has none."""
        if self.kind not in KINDS:
            raise SnapError(
                "newer-format",
                f"record {self.id} is of a kind that this gitsnap does not know",
                "upgrade gitsnap",
            )
        return next(iter(self.references()), "")

    def content(self, ending: str) -> bytes:
        if not (oid := self.oid_of(ending)):
            raise damaged(f"the content of record {self.id} is missing")
        return self.shelf.objects.blob(oid)


class Shelf:
    def __init__(self, objects: Objects, links: CommitLinks, stand_in: Header | None = None) -> None:
        """Read a shelf's listing and header. `stand_in` takes the place of a header that is damaged."""
        self.objects = objects
        self.commit, self.tree, self.parents = links
        self.fields: Fields = {}
        if stand_in is not None:
            self.header, self.header_oid = stand_in, ""
            return
        objects.load_trees([self.tree])  # now, since the next write may have it pruned
        found = next(objects.reader.read([f"{self.tree}:{HEADER_NAME}"], MAX_RECORD_BYTES))
        self.fields = unpack_found(found, "its header")
        self.header = decode(Header, self.fields)
        self.header_oid = found.oid if found else ""

    @classmethod
    def open(cls, objects: Objects, name: str) -> Shelf | None:
        return cls.open_all(objects, {name: name}).get(name)

    @classmethod
    def open_all(cls, objects: Objects, names: Mapping[str, str]) -> dict[str, Shelf]:
        """Open those of the named commits that exist, each under its key."""
        shelves = {}
        for key, links in _present_commits(objects, names).items():
            name = names[key]
            while links is not None:
                known = objects.opened.get(name)
                try:
                    shelf = known if known and known.commit == links.oid else cls(objects, links)
                except SnapError:
                    stale, links = links, _present_commits(objects, {key: name})[key]
                    if links == stale:
                        raise
                else:
                    shelves[key] = shelf
                    objects.keep_open(name, shelf)
                    break
        return shelves

    @cached_property
    def listing(self) -> Listing:
        return self.objects.listing(self.tree)

    def ids(self) -> list[str]:
        pattern = re.compile(_RECORD_NAME)
        return [name.decode().removesuffix(".msgpack") for name in self.listing if pattern.fullmatch(name)]

    def __contains__(self, record_id: str) -> bool:
        return f"{record_id}.msgpack".encode() in self.listing

    def get(self, record_id: str | None) -> StoredRecord | None:
        if not (record_id and record_id in self):
            return None
        key = f"{self.header.uid} {record_id} {self.listing[f'{record_id}.msgpack'.encode()][1].decode()}"
        known = self.objects.opened.get(key)
        record = known.on(self) if known else next(self.read([record_id]))
        self.objects.keep_open(key, record.on(self))
        return record

    def read(self, ids: Sequence[str] | None = None) -> Iterator[StoredRecord]:
        """Yield records in no particular order, and one at a time, since snapshots' can be large."""
        ids = self.ids() if ids is None else ids
        oids = [self.listing[f"{record_id}.msgpack".encode()][1].decode() for record_id in ids]
        for record_id, found in zip(ids, self.objects.reader.read(oids, MAX_RECORD_BYTES), strict=True):
            record = StoredRecord(self, unpack_found(found, f"record {record_id}"))
            if record.id != record_id or record.stamp.uid != self.header.uid:
                raise damaged(f"record {record_id} belongs elsewhere")
            yield record


def extended_trail(trail: bytes, mark: bytes) -> bytes:
    return (trail + mark[:_MARK_BYTES])[-_MARK_BYTES * _TRAIL_MARKS :]


def follows(newer: Header, older: Header) -> bool:
    """Return whether `newer` was reached from `older`, as far as its trail of recent writes can tell."""
    gap = newer.writes - older.writes
    if gap < 0 or newer.seq < older.seq:
        return False
    shared = newer.trail[: max(0, len(newer.trail) - gap * _MARK_BYTES)]
    return older.trail.endswith(shared)
