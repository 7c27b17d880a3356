"""Reading a session that may be damaged: what is sound, and what is not. Nothing here writes."""

from __future__ import annotations

import contextlib
import copy
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit, Code
from gitsnap.git.integrity import LooseObjects, Reachability
from gitsnap.git.objects import TREE, CommitLinks
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import state_folders
from gitsnap.repo.repo import Store
from gitsnap.repo.state import StateFile
from gitsnap.store.codec import MAX_RECORD_BYTES, decode
from gitsnap.store.earlier_commits import EARLIER_COMMITS
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES
from gitsnap.store.notes import Lines, derived_lines, session_line
from gitsnap.store.records import Header, SnapshotPart, Stamp
from gitsnap.store.session import ABOUT_THE_LOG, StoredSession, is_own, owner_token, without_detail
from gitsnap.store.shelf import HEADER_NAME, Shelf, StoredRecord, unpack_found
from gitsnap.store.verify import verify_record

_NAMED_IN_HEADER = {"log": ABOUT_THE_LOG, "briefs": ("brief",)}
_NOBODY = "0" * 32


@dataclass
class Inventory:
    """What the checks of one store's files found in it. `broken` holds each session's broken leaves."""

    audit: Audit
    store: Store
    reach: Reachability
    refs: dict[str, dict[str, str]]
    broken: dict[str, set[str]]
    loose: LooseObjects
    earlier: Inventory | None
    surveys: dict[str, Survey] = field(default_factory=dict)

    def survey(self, name: str) -> Survey:
        """Return a session's survey: the earlier one, if its refs have not moved and it needs no mending."""
        known = self.earlier.surveys.get(name) if self.earlier else None
        is_current = known and known.refs == self.refs.get(name) and name not in self.broken
        if known and is_current and not (known.faults and self.audit.repair):
            known.inventory = self
            return known
        self.surveys[name] = Survey(self, name)
        return self.surveys[name]

    @property
    def names(self) -> list[str]:
        return sorted({*self.refs, *self.broken})

    @property
    def is_private(self) -> bool:
        return self.store is self.audit.repo.private

    @cached_property
    def strays(self) -> dict[str, list[Shelf]]:
        """The shelves among the loose objects, where the one that a lost ref named is likely to be."""
        objects = self.store.objects
        found: dict[str, list[Shelf]] = {leaf: [] for leaf in SHELVES}
        for oid, commit in zip(self.loose.commits, objects.reader.read(self.loose.commits), strict=True):
            leaf = commit.data.rpartition(b"\n\ngit snap: ")[2].strip().decode("latin-1") if commit else ""
            with contextlib.suppress(SnapError):
                if leaf in found and (shelf := Shelf.open(objects, oid)):
                    found[leaf].append(shelf)
        return found


@dataclass
class ShelfFindings:
    """What is sound on a shelf. `bad_ids` are records, and `bad_objects` entries and parents, to remove."""

    shelf: Shelf
    sound: list[StoredRecord] = field(default_factory=list)
    bad_ids: set[str] = field(default_factory=set)
    bad_objects: set[str] = field(default_factory=set)


class Survey:
    """One session's sound records and faults. `newer` is why this release must leave it alone, if so."""

    def __init__(self, inventory: Inventory, name: str) -> None:
        self.inventory = inventory
        self.name = name
        self.refs = inventory.refs.get(name, {})
        self.faults: list[tuple[Code, str]] = []
        self.shelves: dict[str, ShelfFindings] = {}
        self.lost: set[str] = set()
        self.uid: str | None = name if inventory.is_private else None
        self.newer: str | None = None
        self.usable = False
        self._objects = inventory.store.objects
        try:
            self._open_shelves()
            for leaf, findings in self.shelves.items():
                self._read_records(leaf, findings)
                self._walk(leaf, findings)
            self._look_for_named_records()
        except SnapError as error:
            if error.code != "newer-format":
                raise
            self.newer = error.message

    @property
    def header(self) -> Header:
        return max((found.shelf.header for found in self.shelves.values()), key=lambda h: h.seq)

    @property
    def own(self) -> bool:
        return bool(self.shelves) and is_own(self.inventory.audit.repo, self.header)

    @property
    def records(self) -> list[StoredRecord]:
        """The sound records, oldest first, without snapshots' details."""
        return sorted((r for found in self.shelves.values() for r in found.sound), key=lambda r: r.stamp.seq)

    @cached_property
    def notes(self) -> tuple[dict[str, str], Lines]:
        """The session's own line of notes, and the lines that its records call for. Ask once it is usable."""
        session = StoredSession.load(self.inventory.audit.repo, self.name)
        return (
            (dict([session_line(self.name, session.header)]), derived_lines(session)) if session else ({}, {})
        )

    def _fault(self, code: Code, error: SnapError) -> None:
        if error.code == "newer-format":
            raise error
        self.faults.append((code, error.message))

    def _open_shelves(self) -> None:
        opened, headless = self._follow_refs()
        stamps = [stamp for links in headless.values() for stamp in self._stamps(links)]
        uids = [shelf.header.uid for shelf in opened.values()]
        uids += [uid for uid, _ in Counter(stamp.uid for stamp in stamps).most_common(1)]
        self.uid = self.uid or next(iter(uids), None) or self._uid_from_elsewhere()
        self.lost.update(leaf for leaf, shelf in opened.items() if shelf.header.uid != self.uid)
        opened = {leaf: shelf for leaf, shelf in opened.items() if shelf.header.uid == self.uid}
        self.lost.update(self._absent_leaves([shelf.header for shelf in opened.values()]))
        for leaf in sorted(self.lost):
            # Removing a broken ref file may have laid bare an older, packed value.
            copies = [*self._strays(leaf), *([opened[leaf]] if leaf in opened else [])]
            if copies:
                opened[leaf] = max(copies, key=lambda shelf: (shelf.header.seq, shelf.header.writes))
            outcome = "the newest copy that is left takes its place" if copies else "no copy is left"
            self.faults.append(("missing-record", f"its {leaf} cannot be read; {outcome}"))
        for leaf, links in headless.items():
            if leaf not in opened and self.uid:
                opened[leaf] = Shelf(self._objects, links, self._stand_in(leaf, opened, stamps))
        self.shelves = {leaf: ShelfFindings(opened[leaf]) for leaf in SHELVES if leaf in opened}

    def _follow_refs(self) -> tuple[dict[str, Shelf], dict[str, CommitLinks]]:
        """Return the shelves that open, and those that lack only their header."""
        opened, headless = {}, {}
        for leaf in filter(self.refs.__contains__, SHELVES):
            links = self._objects.commit(self.refs[leaf])
            if links is None or links.oid != self.refs[leaf] or not self._can_list(links.tree):
                self.lost.add(leaf)
                continue
            try:
                opened[leaf] = Shelf(self._objects, links)
            except SnapError as error:
                self._fault("damaged-record", SnapError(error.code, f"its {leaf}: {error}"))
                headless[leaf] = links
        return opened, headless

    def _absent_leaves(self, headers: list[Header]) -> set[str]:
        broken = self.inventory.broken.get(self.name, set())
        wanted = {"log"} if {"pre", "post"} & {*self.refs, *broken} else set()
        own_briefs = any(header.brief and is_own(self.inventory.audit.repo, header) for header in headers)
        if own_briefs and not self.inventory.is_private:
            wanted.add("briefs")
        return wanted.difference(self.refs) | broken.intersection(SHELVES)

    def _can_list(self, tree: str) -> bool:
        try:
            self._objects.listing(tree)
        except SnapError:
            return False
        return self.inventory.reach.is_readable(tree)

    def _strays(self, leaf: str) -> list[Shelf]:
        return [shelf for shelf in self.inventory.strays[leaf] if shelf.header.uid == self.uid]

    def _stamps(self, links: CommitLinks) -> list[Stamp]:
        entries = self._objects.listing(links.tree).items()
        oids = [oid.decode() for name, (_, oid) in entries if name.endswith(b".msgpack")]
        stamps = []
        for found in self._objects.reader.read(oids, MAX_RECORD_BYTES):
            with contextlib.suppress(SnapError):
                stamps.append(decode(Stamp, unpack_found(found, "a record")))
        return stamps

    def _pointed_to(self) -> tuple[str, str] | None:
        """Return the session's uid and work tree, if it is a work tree's latest."""
        for folder in state_folders(self.inventory.audit.repo):
            name, _, uid = StateFile(folder, state_files.LATEST_SESSION.pattern).text().partition(" ")
            if name == self.name and (token := StateFile(folder, state_files.TREE_TOKEN.pattern).token()):
                return uid, token
        return None

    def _uid_from_elsewhere(self) -> str | None:
        snapshots = {self.refs.get("pre"), self.refs.get("post")}
        logs = (shelf for shelf in self.inventory.strays["log"] if snapshots.intersection(shelf.parents))
        pointer = self._pointed_to()
        return next((shelf.header.uid for shelf in logs), pointer[0] if pointer else None)

    def _stand_in(self, leaf: str, opened: dict[str, Shelf], stamps: list[Stamp]) -> Header:
        """Return the newest header that is left, brought up to date from the records."""
        uid = self.uid or _NOBODY
        stamps = sorted((stamp for stamp in stamps if stamp.uid == uid), key=lambda stamp: stamp.seq)
        earlier = sorted(self._strays(leaf), key=lambda shelf: shelf.header.writes)
        headers = [shelf.header for shelf in (*opened.values(), *earlier)]
        header = max(headers, key=lambda header: header.seq) if headers else self._blank_header(uid, stamps)
        for stamp in (stamp for stamp in stamps if stamp.seq > header.seq):
            header = header._replace(seq=stamp.seq, updated=stamp.time)
            if stamp.kind == "pre":
                header = header._replace(pre=stamp.id)
            elif stamp.kind == "post":
                header = header._replace(post=stamp.id, ended=stamp.time)
        last = earlier[-1].header if earlier else header._replace(writes=0, trail=b"")
        return header._replace(writes=last.writes, trail=last.trail)

    def _blank_header(self, uid: str, stamps: list[Stamp]) -> Header:
        """Return a header made from nothing. With no proof that the session is ours, it is read-only."""
        created = stamps[0].time if stamps else 0
        pointed_uid, worktree = self._pointed_to() or (None, _NOBODY)
        secret = self.inventory.audit.repo.token(state_files.CLONE_TOKEN)
        ours = pointed_uid == uid or self.inventory.is_private
        return Header(uid, owner_token(secret, uid) if ours else _NOBODY, worktree, created, created)

    def _sound_earlier(self, leaf: str, shelf: Shelf) -> dict[str, StoredRecord]:
        """Return the records that an earlier look verified, and that have not changed since."""
        earlier = self.inventory.earlier.surveys.get(self.name) if self.inventory.earlier else None
        if earlier is None or (findings := earlier.shelves.get(leaf)) is None:
            return {}
        differing = findings.shelf.listing.items() ^ shelf.listing.items()
        changed = {name.decode(errors="replace").partition(".")[0] for name, _ in differing}
        gone = set(findings.shelf.parents).difference(shelf.parents)
        return {
            r.id: r
            for r in findings.sound
            if r.id not in changed and not (r.kind in SNAPSHOT_KINDS and r.part(SnapshotPart).commit in gone)
        }

    def _without_lost_lists(self, findings: ShelfFindings) -> Shelf:
        """Return the shelf less any unreadable list of commits. The checkpoints that share one are sound."""
        shelf, ending = copy.copy(findings.shelf), f".{EARLIER_COMMITS}".encode()
        lists = {oid.decode() for name, (_, oid) in shelf.listing.items() if name.endswith(ending)}
        for oid in sorted(oid for oid in lists if not self.inventory.reach.is_readable(oid)):
            self.faults.append(("missing-object", f"the list of commits {oid} is missing or corrupt"))
            findings.bad_objects.add(oid)
            shelf.listing = {name: entry for name, entry in shelf.listing.items() if entry[1] != oid.encode()}
        return shelf

    def _read_records(self, leaf: str, findings: ShelfFindings) -> None:
        known, shelf = self._sound_earlier(leaf, findings.shelf), self._without_lost_lists(findings)
        for record_id in findings.shelf.ids():
            if record_id in known:
                findings.sound.append(StoredRecord(shelf, known[record_id].fields))
                continue
            try:
                record = next(shelf.read([record_id]))
                verify_record(record, leaf)
            except SnapError as error:
                about = "" if record_id in error.message else f"record {record_id}: "
                self._fault("damaged-record", SnapError(error.code, about + error.message))
                findings.bad_ids.add(record_id)
                continue
            findings.sound.append(without_detail(record))

    def _walk(self, leaf: str, findings: ShelfFindings) -> None:
        shelf, reach = findings.shelf, self.inventory.reach
        if reach.is_whole(shelf.commit):
            return
        owners = {r.part(SnapshotPart).commit: r.id for r in findings.sound if r.kind in SNAPSHOT_KINDS}
        holes = [(commit, owners.get(commit, "")) for commit in shelf.parents if not reach.is_whole(commit)]
        for name, (mode, oid) in shelf.listing.items():
            is_sound = reach.is_whole if mode == TREE else reach.is_readable
            is_known = name == HEADER_NAME.encode() or oid.decode() in findings.bad_objects
            if not is_known and not is_sound(oid.decode()):
                holes.append((oid.decode(), name.decode(errors="replace").partition(".")[0]))
        for hole, owner in holes:
            findings.bad_objects.add(hole)
            if owner not in findings.bad_ids:
                what = f"record {owner}" if owner in shelf else f"its {leaf}"
                self.faults.append(("missing-object", f"{what} needs an object that is missing or corrupt"))
                findings.bad_ids.update([owner] if owner in shelf else [])
        findings.sound = [record for record in findings.sound if record.id not in findings.bad_ids]

    def _look_for_named_records(self) -> None:
        for leaf, fields in () if self.inventory.is_private else _NAMED_IN_HEADER.items():
            if findings := self.shelves.get(leaf):
                # A copy from elsewhere may have shelves of different ages.
                headers = [findings.shelf.header, *([self.header] if self.own else [])]
                named = {getattr(header, name) for header in headers for name in fields} - {None}
                for record_id in sorted(named.difference(findings.shelf.ids())):
                    self.faults.append(("missing-record", f"record {record_id} is missing"))
