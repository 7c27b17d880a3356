"""Changing a session: under the store's lock, with all its refs moved in one transaction."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from gitsnap.git.objects import FILE, TREE, CommitLinks, Listing, Objects
from gitsnap.git.refs import Move
from gitsnap.store.codec import encode
from gitsnap.store.kinds import KINDS
from gitsnap.store.names import new_id, now_ms, session_ref, short_id
from gitsnap.store.notes import move_with_notes
from gitsnap.store.records import Annex, Header, Stamp
from gitsnap.store.session import StoredSession, newest_header
from gitsnap.store.shelf import HEADER_NAME, Shelf, extended_trail

# All that a write to the private store alone can change in the header.
_COUNTERS = ("seq", "updated", "automatic_count", "automatic_bytes", "automatic_since")


class ShelfEdit:
    """The next commit of one shelf. Entries are copied by object id, so unknown ones survive."""

    def __init__(self, objects: Objects, old: Shelf | None) -> None:
        self.objects = objects
        self.old = old
        self.listing: Listing = dict(old.listing) if old else {}
        self.replaced: list[str] = []
        self.parents = list(old.parents) if old else []

    def put(self, name: str, content: bytes) -> None:
        old, new = self.listing.get(name.encode()), (FILE, self.objects.add_blob(content).encode())
        if old and old != new and name != HEADER_NAME:
            self.replaced.append(old[1].decode())
        self.listing[name.encode()] = new

    def keep_blobs(self, record_id: str, oids: Iterable[str], ending: str = "blobs") -> None:
        """Add blobs to `<id>.<ending>`, so that gc keeps them."""
        name = f"{record_id}.{ending}".encode()
        blobs = {oid.encode(): (FILE, oid.encode()) for oid in oids}
        if blobs:
            kept = self.objects.listing(self.listing[name][1].decode()) if name in self.listing else {}
            self.listing[name] = (TREE, self.objects.add_tree(kept | blobs).encode())

    def drop(self, record_ids: Iterable[str]) -> None:
        gone = {record_id.encode() for record_id in record_ids}
        self.listing = {
            name: entry for name, entry in self.listing.items() if name.split(b".")[0] not in gone
        }

    def build(self, leaf: str, header: Header) -> str:
        old = self.old.header if self.old else header._replace(writes=0, trail=b"")
        header = header._replace(writes=old.writes + 1, trail=extended_trail(old.trail, os.urandom(8)))
        self.put(HEADER_NAME, encode(header, keeping=self.old.fields if self.old else None))
        return self.commit(leaf, header)

    def commit(self, leaf: str, header: Header) -> str:
        tree = self.objects.add_tree(self.listing)
        commit = self.objects.add_commit(tree, self.parents, f"git snap: {leaf}", header.updated // 1000)
        self.links = CommitLinks(commit, tree, tuple(self.parents))
        return commit


class Write:
    def __init__(self, session: StoredSession) -> None:
        self.session = session
        self.repo = session.repo
        private = [shelf.header for shelf in session.private_shelves.values()]
        newest = max([session.header, *private], key=lambda header: header.seq)
        # After a crash between the two stores, a private header names records that were never written.
        self.header = session.header._replace(**{name: getattr(newest, name) for name in _COUNTERS})
        self._first_seq = self.header.seq
        self._edits: dict[tuple[bool, str], ShelfEdit] = {}
        self._pointers: dict[str, str] = {}
        self.afterwards: list[Callable[[], None]] = []
        self.meanwhile: Callable[[], object] = lambda: None  # may run while git moves the shared refs
        self.notes: dict[str, dict[str, str | None]] = {}

    @cached_property
    def _short_ids(self) -> set[bytes]:
        """The short ids in use. None is given twice, so a printed command keeps its meaning."""
        shelves = (*self.session.shelves.values(), *self.session.private_shelves.values())
        return {name[-14:-8] for shelf in shelves for name in shelf.listing if name.endswith(b".msgpack")}

    def update(self, **fields: Any) -> None:
        self.header = self.header._replace(**fields)

    def shelf(self, leaf: str, *, private: bool = False) -> ShelfEdit:
        if (private, leaf) not in self._edits:
            store = self.repo.private if private else self.repo.shared
            store.create()
            old = (self.session.private_shelves if private else self.session.shelves).get(leaf)
            self._edits[private, leaf] = ShelfEdit(store.objects, old)
        return self._edits[private, leaf]

    def stamp(self, kind: str, *, time: int | None = None, automatic: bool = False, weight: int = 0) -> Stamp:
        time = now_ms() if time is None else time
        record_id = new_id(time)
        while short_id(record_id).encode() in self._short_ids:
            record_id = new_id(time)
        self._short_ids.add(short_id(record_id).encode())
        self.update(seq=self.header.seq + 1, updated=max(time, self.header.updated))
        if automatic:
            self.update(
                automatic_count=self.header.automatic_count + 1,
                automatic_bytes=self.header.automatic_bytes + weight,
                automatic_since=self.header.automatic_since or time,
            )
        if self.repo.on_record:
            self.repo.on_record(self.session.name, kind, record_id)
        return Stamp(kind, record_id, self.header.uid, self.header.seq, time, automatic, weight)

    def add(self, leaf: str, stamp: Stamp, *parts: tuple[Any, ...], private: bool = False) -> ShelfEdit:
        """Add a record. Under an id that exists, it completes that record."""
        private = private or (stamp.kind in KINDS and KINDS[stamp.kind].private)
        edit = self.shelf(leaf, private=private)
        earlier = edit.old.get(stamp.id) if edit.old else None
        edit.put(f"{stamp.id}.msgpack", encode(stamp, *parts, keeping=earlier.fields if earlier else None))
        return edit

    def annex(self, stamp: Stamp, annex: Annex) -> None:
        if annex != Annex():
            edit = self.add("log", stamp._replace(kind="annex"), annex)
            versions = (version for file in annex.files for version in (file.before, file.after) if version)
            edit.keep_blobs(stamp.id, [*(raw.oid for raw in annex.raw), *(v.oid for v in versions)])

    def point(self, leaf: str, commit: str) -> None:
        self._pointers[leaf] = commit

    def finish(self, *, private_first: bool) -> None:
        if self._edits and self.header.seq == self._first_seq:
            self.update(seq=self.header.seq + 1)
        for private in (private_first, not private_first):
            edits = {leaf: edit for (where, leaf), edit in self._edits.items() if where == private}
            if edits and private:
                self._commit_private(edits)
            elif edits:
                self._commit_shared(edits)
        for action in self.afterwards:
            action()

    @cached_property
    def written(self) -> StoredSession:
        """The session as `finish` leaves it, without reading its refs again."""
        old = self.session
        shelves = {False: dict(old.shelves), True: dict(old.private_shelves)}
        for (private, leaf), edit in self._edits.items():
            shelves[private][leaf] = shelf = Shelf(edit.objects, edit.links)
            edit.objects.keep_open(session_ref(old.uid if private else old.name, leaf), shelf)
        header = newest_header(shelves[False]) if shelves[False] else old.header
        session = StoredSession(self.repo, old.name, header, shelves[False])
        session.private_shelves = shelves[True]
        return session

    def _moves(self, name: str, edits: dict[str, ShelfEdit]) -> list[Move]:
        return [
            Move(
                session_ref(name, leaf), edit.old.commit if edit.old else None, edit.build(leaf, self.header)
            )
            for leaf, edit in edits.items()
        ]

    def _commit_private(self, edits: dict[str, ShelfEdit]) -> None:
        self.repo.move_refs(self.repo.private, self._moves(self.header.uid, edits))
        for oid in _superseded(edits):
            self.repo.private.objects.delete(oid)

    def _commit_shared(self, edits: dict[str, ShelfEdit]) -> None:
        store = self.repo.shared
        moves = self._moves(self.session.name, edits)
        reopened = {"post": None} if "log" in edits and self.header.post is None else {}
        for leaf, commit in (reopened | self._pointers).items():
            ref = session_ref(self.session.name, leaf)
            old = store.objects.commit(ref)
            moves.append(Move(ref, old.oid if old else None, commit))
        if self.notes:
            move_with_notes(self.repo, moves, self.notes)
        else:
            self.repo.move_refs(store, moves, self.meanwhile)
        # Thousands of fresh unreachable objects would make git turn its automatic gc off.
        for oid in (*_superseded(edits), *(oid for edit in edits.values() for oid in edit.replaced)):
            store.objects.expire(oid)


def _superseded(edits: dict[str, ShelfEdit]) -> list[str]:
    shelves = [edit.old for edit in edits.values() if edit.old]
    return [oid for shelf in shelves for oid in (shelf.commit, shelf.tree, shelf.header_oid)]


@contextlib.contextmanager
def writing(session: StoredSession, *, private_first: bool = True, read_back: bool = True) -> Iterator[Write]:
    """Yield a write, then commit it. `write.session` is then as written, unless `read_back` is off.

    The store that gains data goes first, so that a crash between the two loses nothing.
    """
    with session.repo.lock:
        write = Write(session.reloaded())
        write.session.require_own()
        yield write
        write.finish(private_first=private_first)
        if read_back:
            write.session = write.written
