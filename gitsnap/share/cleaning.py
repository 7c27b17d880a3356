"""Write the copy of a session that a push sends, without what must not leave.

The copy lives in a throwaway layer, so the session here stays whole. A shelf with nothing to withhold is
its own copy.
"""

import contextlib
import re
import sys
from bisect import bisect
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, filterfalse
from typing import Any, NamedTuple

from gitsnap.capture.untracked import EXCLUDED
from gitsnap.errors import SnapError
from gitsnap.git.objects import IDENTITY, Listing, Objects
from gitsnap.git.outgoing import introduced
from gitsnap.git.reader import damaged
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_safe_path
from gitsnap.sessions.redaction import shared_run, shared_script, shared_test_name
from gitsnap.share.copies import Copy, original_of
from gitsnap.share.inner import with_inner_work
from gitsnap.share.own_output import is_own_output
from gitsnap.share.withholding import CleanSnapshot, Rules, stash_parents
from gitsnap.store.artifacts import ARTIFACTS, packed_artifacts
from gitsnap.store.codec import encode
from gitsnap.store.earlier_commits import EARLIER_COMMITS
from gitsnap.store.inner_work import InnerWork
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES
from gitsnap.store.records import BackupPart, BriefPart, Detail, OperationPart, SnapshotPart, TestRunPart
from gitsnap.store.session import StoredSession, without_detail
from gitsnap.store.shelf import HEADER_NAME, Shelf, StoredRecord
from gitsnap.store.write import ShelfEdit

# The lines that `save` adds to a brief, and the code spans in them.
_TESTS_LINE = r"(?m)^(Latest tests: )(`` .*? ``|`[^`\n]*`)( (?:passed|FAILED).*)$"
_CODE_SPAN = r"`` (.*?) ``|`([^`]*)`"
_FILE_LINE = r"(?m)^- `+ ?(.*?) ?`+ \((?:added|modified|deleted|renamed)\b(?: from `+ ?(.*?) ?`+)?.*\)\n"
_HEAD_SUBJECT = r"(?m)^(- (?:On .*?|Detached) at )`+ ?([\da-f]{7}) .*`\.$"
_RESULT_FILES = r"(?:[^/\s]\S*\.(?:xml|json|log|tap|txt)(?: |$))+"


class Cleaned(NamedTuple):
    """The shelves to send. `withheld` maps each to the paths whose content it lacks."""

    shelves: dict[str, Shelf]
    withheld: dict[str, set[str]]


def clean_copy(
    scratch: Objects,
    session: StoredSession,
    leaves: Collection[str],
    there: Mapping[str, Shelf],
    *,
    inner: InnerWork | None = None,
) -> Cleaned:
    """Return the shelves named in `leaves` as they may be sent to a remote that has the shelves `there`."""
    cleaner = _Cleaner(scratch, session, there, with_commits="log" in leaves)
    shelves = {}
    for leaf, edit in cleaner.edits(leaves).items():
        old = session.shelves[leaf]
        if leaf == "log":
            with_inner_work(edit, old, session, inner)
        is_unchanged = edit.listing == old.listing and scratch.identity == IDENTITY
        shelves[leaf] = old if is_unchanged else _commit_copy(edit, leaf, old)
    return Cleaned(shelves, cleaner.withheld)


def no_longer_withheld(
    scratch: Objects, session: StoredSession, leaves: Collection[str], there: Mapping[str, Shelf]
) -> set[str]:
    """Return the paths that an earlier push withheld from the shelves `there`, and that may leave now."""
    copies = {leaf for leaf in leaves if leaf in there and original_of(there[leaf]) != there[leaf].commit}
    paths: set[str] = set()
    if "log" in copies:
        ours, theirs = session.shelves["log"], there["log"]
        ids = [one for one in ours.ids() if one in theirs and _entries(ours, one) != _entries(theirs, one)]
        with contextlib.suppress(SnapError):  # a record that is broken there is sent again
            for whole, sent in zip(ours.read(ids), theirs.read(ids), strict=True):
                if whole.kind in SNAPSHOT_KINDS:
                    added = set(sent.part(Detail).skipped) - set(whole.part(Detail).skipped)
                    paths.update(skip.path for skip in added if skip.reason == EXCLUDED)
    if "backups" in copies and original_of(there["backups"]) == original_of(session.shelves["backups"]):
        backups = clean_copy(scratch, session, ["backups"], there).shelves["backups"]
        missing = backups.read([one for one in backups.ids() if one not in there["backups"]])
        paths.update(record.part(BackupPart).path for record in missing if record.kind == "backup")
    return set(filterfalse(session.repo.settings.excluded, paths))


def named_in_briefs(shelf: Shelf, blobs: Collection[str]) -> Iterator[str]:
    """Yield the touched and the skipped files of those briefs whose records are among the `blobs`."""
    for record in shelf.read():
        if record.kind == "brief" and record.oid_of("msgpack") in blobs:
            yield from (skip.path for skip in record.part(BriefPart).skipped)
            lines = re.findall(_FILE_LINE, record.content("md").decode(errors="replace"))
            yield from filter(None, chain.from_iterable(lines))


def _commit_copy(edit: ShelfEdit, leaf: str, old: Shelf) -> Shelf:
    edit.put(HEADER_NAME, encode(Copy(original_of(old)), keeping=old.fields))
    commit = edit.commit(leaf, old.header)
    edit.objects.flush()
    shelf = Shelf.open(edit.objects, commit)
    if shelf is None:
        raise damaged(f"the copy of its {leaf} cannot be read back")
    return shelf


def _replace(edit: ShelfEdit, record: StoredRecord, *parts: tuple[Any, ...]) -> None:
    if any(part != record.part(type(part)) for part in parts):
        edit.put(f"{record.id}.msgpack", encode(*parts, keeping=record.fields))


def _blobs_of(detail: Detail) -> set[str]:
    return {*(entry.raw for entry in detail.exact if entry.raw), *(stage.oid for stage in detail.conflicts)}


def _entries(shelf: Shelf, record_id: str) -> Listing:
    endings = ("msgpack", "md", "bak", "blobs", ARTIFACTS, EARLIER_COMMITS)
    names = (f"{record_id}.{ending}".encode() for ending in endings)
    return {name: shelf.listing[name] for name in names if name in shelf.listing}


class _Cleaner:
    """A pass over the snapshots in order, which cleans each with the records that follow it.

    What the remote already has stays as it is there, so that a later push costs only what is new.
    """

    def __init__(
        self, scratch: Objects, session: StoredSession, there: Mapping[str, Shelf], *, with_commits: bool
    ) -> None:
        self._objects = scratch
        self._with_commits = with_commits
        self._shelves = session.shelves
        self._there = there
        self._rules = Rules(session)
        self._edits = {leaf: ShelfEdit(scratch, shelf) for leaf, shelf in session.shelves.items()}
        self._trees: dict[str, str] = {}
        self._commits: dict[str, str] = {}
        self.withheld: dict[str, set[str]] = {leaf: set() for leaf in SHELVES}

    def edits(self, leaves: Collection[str]) -> dict[str, ShelfEdit]:
        offered = {leaf: edit for leaf, edit in self._edits.items() if leaf in leaves}
        log = self._shelves.get("log")
        snapshots = [without_detail(r) for r in (log.read() if log else ()) if r.kind in SNAPSHOT_KINDS]
        snapshots.sort(key=lambda record: record.stamp.seq)
        new = {record.id for record in snapshots if not self._take_from_there(record) and "log" in offered}
        order = [snapshot.stamp.seq for snapshot in snapshots]
        following: dict[int, list[tuple[ShelfEdit, StoredRecord]]] = {}
        for leaf, edit in offered.items():
            for record in self._unsent(leaf):
                following.setdefault(max(0, bisect(order, record.stamp.seq) - 1), []).append((edit, record))
        waiting = (record for records in following.values() for _, record in records)
        # So that git is asked about them all at once.
        self._rules.filters.due([r.part(BackupPart).path for r in waiting if r.kind == "backup"])
        needed = {
            n: r for n, r in enumerate(snapshots) if r.id in new or n in following or n - 1 in following
        }
        before = None
        cleaned = zip(needed, self._clean_snapshots(list(needed.values()), new), strict=True)
        # A record waits for the snapshot after it, or for the end.
        for position, after in chain(cleaned, [(max(1, len(snapshots)), None)]):
            for edit, record in following.get(position - 1, ()):
                self._clean(edit, record, [snapshot for snapshot in (before, after) if snapshot])
            before = after
        for edit in offered.values():
            edit.parents = [self._commits.get(parent, parent) for parent in edit.parents]
        return offered

    def _unsent(self, leaf: str) -> Iterator[StoredRecord]:
        """Return the records, snapshots aside, that the remote does not have as they are."""
        shelf, there = self._shelves[leaf], self._there.get(leaf)
        ids = [one for one in shelf.ids() if there is None or _entries(shelf, one) != _entries(there, one)]
        return (record for record in shelf.read(ids) if record.kind not in SNAPSHOT_KINDS)

    def _take_from_there(self, record: StoredRecord) -> bool:
        """Put the remote's version of a snapshot in the copy, and return whether it has one."""
        there, ours = self._there.get("log"), record.part(SnapshotPart)
        if there is None or record.id not in there:
            return False
        theirs, entries = ours, _entries(there, record.id)
        if entries != _entries(record.shelf, record.id):
            try:
                theirs = next(there.read([record.id])).part(SnapshotPart)
            except SnapError:
                return False
        if theirs.commit not in there.parents:
            return False
        listing = self._edits["log"].listing
        for name in _entries(record.shelf, record.id):
            del listing[name]
        listing.update(entries)
        self._trees[ours.tree], self._commits[ours.commit] = theirs.tree, theirs.commit
        return True

    def _clean_snapshots(self, snapshots: list[StoredRecord], new: set[str]) -> Iterator[CleanSnapshot]:
        """Return each as it may leave, and put the `new` ones in the copy."""
        stored = [record.part(SnapshotPart) for record in snapshots]
        parents = {snapshot.commit: stash_parents(self._objects, snapshot) for snapshot in stored}
        bases = {one: [base] for commit, (base, index) in parents.items() for one in (commit, index)}
        changed: dict[str, list[str]] = {commit: [] for commit in bases}
        for commit, path, _ in introduced(self._objects.git, bases) if bases else ():
            changed[commit].append(sys.intern(path))
        for listed, old in zip(snapshots, stored, strict=True):
            record = next(listed.shelf.read([listed.id]))
            paths = {*changed[old.commit], *changed[parents[old.commit][1]]}
            clean = CleanSnapshot(self._objects, self._rules, record, paths)
            self._trees.setdefault(old.tree, clean.snapshot.tree)
            if record.id in new and clean.snapshot != old:
                self._put_snapshot(record, old, clean)
            yield clean

    def _put_snapshot(self, record: StoredRecord, old: SnapshotPart, clean: CleanSnapshot) -> None:
        log = self._edits["log"]
        detail = clean.detail
        if record.has(ARTIFACTS):
            log.put(f"{record.id}.{ARTIFACTS}", packed_artifacts(detail.artifacts))
            detail = detail._replace(artifacts=())
        _replace(log, record, clean.snapshot, detail)
        self._commits[old.commit] = clean.snapshot.commit
        if blobs := log.listing.pop(f"{record.id}.blobs".encode(), None):
            carried = {oid.decode() for _, oid in self._objects.listing(blobs[1].decode()).values()}
            log.keep_blobs(record.id, carried - (_blobs_of(record.part(Detail)) - _blobs_of(clean.detail)))
        self.withheld["log"].update(skip.path for skip in clean.withheld.values())

    def _clean(self, edit: ShelfEdit, record: StoredRecord, around: list[CleanSnapshot]) -> None:
        """Clean a record that is no snapshot. `around` are the snapshots before and after it."""

        def named(paths: tuple[str, ...]) -> tuple[str, ...]:
            return around[-1].named(paths) if around else paths

        if record.kind == "test":
            run = record.part(TestRunPart)
            _replace(edit, record, self._clean_run(run)._replace(edited_after=named(run.edited_after)))
        elif record.kind in OPERATION_KINDS:
            done = record.part(OperationPart)
            _replace(edit, record, done._replace(paths=named(done.paths), edited=named(done.edited)))
        elif record.kind == "brief":
            self._clean_brief(edit, record, around)
        elif record.kind == "backup" and self._is_private(record, around):
            path = record.part(BackupPart).path
            edit.drop([record.id])
            self.withheld["backups"].update(named((path,)) or (path,))

    def _view(self, tree: str) -> TreeView:
        """Return the copy of a tree, or an empty one if its snapshot is gone."""
        return TreeView(self._objects, self._trees.get(tree, self._objects.empty_tree))

    def _clean_run(self, run: TestRunPart) -> TestRunPart:
        return shared_run(run, self._view(run.tree))._replace(tree=self._trees.get(run.tree, run.tree))

    def _clean_brief(self, edit: ShelfEdit, record: StoredRecord, around: list[CleanSnapshot]) -> None:
        brief = record.part(BriefPart)
        # `save` takes a snapshot just before it writes the brief.
        skipped = around[0].detail.skipped if around and around[0].id == brief.snapshot else brief.skipped
        _replace(edit, record, brief._replace(tree=self._trees.get(brief.tree, brief.tree), skipped=skipped))

        def failing_test(span: re.Match[str]) -> str:
            name = span[1] or span[2]
            return span[0].replace(name, shared_test_name(name)) if name else span[0]

        def tests_line(line: re.Match[str]) -> str:
            ran = line[2].strip("` ")
            shared = ran if re.fullmatch(_RESULT_FILES, ran) else shared_script(ran, self._view(brief.tree))
            return f"{line[1]}`{shared}`{re.sub(_CODE_SPAN, failing_test, line[3])}"

        def file_line(line: re.Match[str]) -> str:
            return line[0] if not around or around[0].named([line[1]]) == (line[1],) else ""

        markdown = record.content("md").decode(errors="replace")
        cleaned = re.sub(_FILE_LINE, file_line, re.sub(_TESTS_LINE, tests_line, markdown))
        if not self._with_commits:  # the commit may be one that was never pushed
            cleaned = re.sub(_HEAD_SUBJECT, r"\1`\2`.", cleaned)
        if cleaned != markdown:
            edit.put(f"{record.id}.md", cleaned.encode())

    def _is_private(self, backup: StoredRecord, around: list[CleanSnapshot]) -> bool:
        path = backup.part(BackupPart).path
        if not is_safe_path(path) or self._rules.is_secret(path) or self._rules.is_excluded(path):
            return True
        if any(snapshot.has_filter(path) for snapshot in around):
            return True
        if backup.has("bak") and is_own_output(backup.content("bak")):
            return True
        # A file that was captured and then grew too large, say, may leave as it was.
        return any(snapshot.reason_to_withhold(path) for snapshot in around) and not around[0].held_blob(path)
