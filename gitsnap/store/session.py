"""One session as it stands in the two stores."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Iterator
from functools import cached_property

from gitsnap.errors import SnapError
from gitsnap.git.reader import damaged
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES, session_ref, short_id
from gitsnap.store.records import Annex, Detail, Header, InnerPart, SnapshotPart
from gitsnap.store.shelf import Shelf, StoredRecord

PRIVATE_SHELVES = ("log", "backups")
ABOUT_THE_LOG = ("pre", "post", "snapshot", "operation", "test")


def owner_token(clone_secret: str, uid: str) -> str:
    """Return the proof of owning one session. A copied header cannot pass another off as ours."""
    return hashlib.sha256(f"{clone_secret} {uid}".encode()).hexdigest()[:32]


def is_own(repo: Repo, header: Header) -> bool:
    secret = repo.token(state_files.CLONE_TOKEN)
    if not secret or header.clone != owner_token(secret, header.uid):
        return False
    return header.uid not in repo.disowned


def is_here(repo: Repo, header: Header) -> bool:
    """Return whether the session was recorded in this very work tree."""
    return header.worktree == repo.token(state_files.TREE_TOKEN) and is_own(repo, header)


def in_session(name: str, error: SnapError) -> SnapError:
    state = "cannot be read" if error.code == "newer-format" else "is damaged"
    return SnapError(error.code, f"session {name!r} {state}: {error.message}", error.hint)


def newest_header(shelves: dict[str, Shelf]) -> Header:
    headers = [shelf.header for shelf in shelves.values()]
    if len({header.uid for header in headers}) > 1:
        raise damaged("its refs come from different sessions")
    newest = max(headers, key=lambda header: header.seq)
    # Git moves the refs of a transaction one by one, so another shelf can be a write ahead of the log.
    log = shelves["log"].header if "log" in shelves else newest
    return newest._replace(**{name: getattr(log, name) for name in ABOUT_THE_LOG})


def without_detail(record: StoredRecord) -> StoredRecord:
    """Strip a snapshot of its lists of paths, which are too large for holding many at once."""
    for name in Detail._fields if record.kind in SNAPSHOT_KINDS else ():
        record.fields.pop(name, None)
    return record


class StoredSession:
    """A view of the refs as they were when it was loaded. Private shelves are named by uid, not name."""

    def __init__(self, repo: Repo, name: str, header: Header, shelves: dict[str, Shelf]) -> None:
        self.repo = repo
        self.name = name
        self.header = header
        self.uid = header.uid
        self.shelves = shelves

    @classmethod
    def load(cls, repo: Repo, name: str) -> StoredSession | None:
        if not repo.shared.exists:
            return None
        try:
            shelves = Shelf.open_all(repo.shared.objects, {leaf: session_ref(name, leaf) for leaf in SHELVES})
            return cls(repo, name, newest_header(shelves), shelves) if shelves else None
        except SnapError as error:
            raise in_session(name, error) from None

    def reloaded(self) -> StoredSession:
        """Return the session as it is stored now. One that was never written stays as it is."""
        fresh = StoredSession.load(self.repo, self.name)
        if fresh is None and not self.shelves:
            return StoredSession(self.repo, self.name, self.header, {})
        if fresh is None or fresh.uid != self.uid:
            raise SnapError(
                "session-not-found", f"session {self.name!r} was purged", "open one: git snap pre"
            )
        return fresh

    @cached_property
    def own(self) -> bool:
        return is_own(self.repo, self.header)

    @cached_property
    def here(self) -> bool:
        return is_here(self.repo, self.header)

    @cached_property
    def private_shelves(self) -> dict[str, Shelf]:
        if not self.repo.private.exists:
            return {}
        refs = {leaf: session_ref(self.uid, leaf) for leaf in PRIVATE_SHELVES}
        return Shelf.open_all(self.repo.private.objects, refs)

    def holding(self, leaf: str) -> list[Shelf]:
        """Return the shelves with records of their own. The private log holds only annexes."""
        found = [self.shelves.get(leaf), self.private_shelves.get(leaf) if leaf == "backups" else None]
        return [shelf for shelf in found if shelf]

    def get(self, leaf: str, record_id: str | None) -> StoredRecord | None:
        return next(filter(None, (shelf.get(record_id) for shelf in self.holding(leaf))), None)

    def each(self, leaf: str) -> Iterator[StoredRecord]:
        seen: set[str] = set()
        for shelf in self.holding(leaf):
            # A crash while backups move over leaves them on both shelves.
            ids = [record_id for record_id in shelf.ids() if record_id not in seen]
            seen.update(ids)
            yield from shelf.read(ids)

    def records(self, leaf: str, *kinds: str) -> list[StoredRecord]:
        """Return a shelf's records, oldest first, without snapshots' details: `get` has those."""
        found = [without_detail(record) for record in self.each(leaf) if not kinds or record.kind in kinds]
        return sorted(found, key=lambda record: record.stamp.seq)

    @cached_property
    def whole_log(self) -> tuple[list[StoredRecord], dict[str, object]]:
        """The log as `records` gives it, and each snapshot's raw `skipped`."""
        records, skipped = [], {}
        for record in self.shelves["log"].read() if "log" in self.shelves else ():
            if record.kind in SNAPSHOT_KINDS and (paths := record.fields.get("skipped")):
                skipped[record.id] = paths
            records.append(without_detail(record))
        return sorted(records, key=lambda record: record.stamp.seq), skipped

    def annex(self, record_id: str) -> Annex:
        shelf = self.private_shelves.get("log")
        found = shelf.get(record_id) if shelf else None
        return found.part(Annex) if found else Annex()

    def inner_part(self, snapshot: StoredRecord, *, with_tree: bool = True) -> InnerPart | None:
        """Return what this clone has of a snapshot's submodules and nested repositories.

        A `tree` that follows from `pre`'s is written if it is missing, or left empty unless `with_tree`.
        """
        own, part = self.annex(snapshot.id).inner, snapshot.part(SnapshotPart)
        if own or not part.rests_on_pre or not (at_pre := self.inner_at_pre):
            return own
        tree = part.whole_tree or (self._joined_tree(snapshot, at_pre) if with_tree else "")
        return None if tree is None else at_pre._replace(tree=tree)

    def _joined_tree(self, snapshot: StoredRecord, at_pre: InnerPart) -> str | None:
        """Return a snapshot's tree with the inner work trees of `pre` in it, if that can be stored."""
        from gitsnap.git.rejoining import rejoined  # loads what only inner repositories need

        repo, first = self.repo, self.snapshot(self.header.pre).part(SnapshotPart).tree
        try:
            tree = rejoined(repo.joining_objects(), first, at_pre.tree, snapshot.part(SnapshotPart).tree)
            if not repo.shared.objects.find(tree):
                repo.inner.objects.flush()
        except SnapError:
            return None  # `pre` is damaged, which fsck reports
        except OSError as error:
            cause = f"their tree cannot be written: {error.strerror}"
            repo.warn(f"{short_id(snapshot.id)} is read without the files of its submodules; {cause}")
            return None
        return tree

    @cached_property
    def inner_at_pre(self) -> InnerPart | None:
        return self.annex(self.header.pre).inner if self.header.pre else None

    def kind_of(self, record: StoredRecord) -> str:
        """Return the kind to show. A post that was taken again stays as a checkpoint."""
        return "checkpoint" if record.kind == "post" and record.id != self.header.post else record.kind

    def snapshot(self, record_id: str | None) -> StoredRecord:
        found = self.get("log", record_id)
        if found is not None and found.kind in SNAPSHOT_KINDS:
            return found
        if record_id != self.header.pre:
            raise SnapError("record-not-found", f"snapshot {record_id} is gone", "see: git snap list SESSION")
        if record_id and self.own and "log" not in self.shelves:
            raise in_session(self.name, damaged("it has no log"))
        hint = (
            "open a session with: git snap pre" if self.own else "it may have been shared with --briefs-only"
        )
        raise SnapError("pre-not-found", f"Pre-snapshot not found in session {self.name!r}", hint)

    def require_own(self) -> None:
        if not self.own:
            raise SnapError(
                "session-read-only",
                f"session {self.name!r} belongs to another clone and is read-only here",
                f"continue it with: git snap resume {shlex.quote(self.name)}",
            )

    def require_here(self) -> None:
        self.require_own()
        if not self.here:
            raise SnapError(
                "other-worktree",
                f"session {self.name!r} belongs to another work tree",
                "run this there, or open a session here with: git snap pre",
            )
