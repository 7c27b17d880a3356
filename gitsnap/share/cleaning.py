"""The copy of a session that a push sends: its shelves, written again without what must not leave.

The copy lives in a throwaway layer, so the session here stays whole. The same session gives the same copy,
and a shelf with nothing to withhold is its own copy.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import introduced
from gitsnap.git.reader import damaged
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_safe_path
from gitsnap.sessions.redaction import shared_command, shared_script, shared_test_name
from gitsnap.share.copies import Copy, original_of
from gitsnap.share.withholding import CleanSnapshot, Rules, stash_parents
from gitsnap.store.codec import encode
from gitsnap.store.names import SHELVES
from gitsnap.store.records import Backup, Brief, Detail, Operation, Snapshot, TestRun
from gitsnap.store.session import OPERATION_KINDS, SNAPSHOT_KINDS, StoredSession, without_detail
from gitsnap.store.shelf import HEADER_NAME, Shelf, Stored
from gitsnap.store.write import ShelfEdit

# The lines that `save` adds to a brief, and the code spans in them.
_TESTS_LINE = r"(?m)^(Latest tests: )(`` .*? ``|`[^`\n]*`)( (?:passed|FAILED).*)$"
_CODE_SPAN = r"`` (.*?) ``|`([^`]*)`"
_FILE_LINE = r"(?m)^- `+ ?(.*?) ?`+ \((?:added|modified|deleted|renamed)\b.*\)\n"
_RESULT_FILES = r"(?:[^/\s]\S*\.(?:xml|json|log|tap|txt)(?: |$))+"


class Cleaned(NamedTuple):
    """`withheld` maps each shelf to the paths whose content its copy lacks."""

    session: StoredSession
    withheld: dict[str, set[str]]


def clean_copy(scratch: Objects, session: StoredSession, leaves: Collection[str]) -> Cleaned:
    """Return the session with the shelves named in `leaves` as they may be sent."""
    cleaner = _Cleaner(scratch, session)
    shelves = dict(session.shelves)
    for leaf, edit in cleaner.edits().items():
        if leaf in leaves and edit.listing != shelves[leaf].listing:
            shelves[leaf] = _written(edit, leaf, shelves[leaf])
    return Cleaned(StoredSession(session.workspace, session.name, session.header, shelves), cleaner.withheld)


def _written(edit: ShelfEdit, leaf: str, old: Shelf) -> Shelf:
    edit.put(HEADER_NAME, encode(Copy(original_of(old)), keeping=old.fields))
    commit = edit.commit(leaf, old.header)
    edit.objects.flush()
    shelf = Shelf.open(edit.objects, commit)
    if shelf is None:
        raise damaged(f"the copy of its {leaf} cannot be read back")
    return shelf


def _replace(edit: ShelfEdit, record: Stored, *parts: tuple[Any, ...]) -> None:
    if any(part != record.part(type(part)) for part in parts):
        edit.put(f"{record.id}.msgpack", encode(*parts, keeping=record.fields))


def _blobs_of(detail: Detail) -> set[str]:
    return {*(entry.raw for entry in detail.exact if entry.raw), *(stage.oid for stage in detail.conflicts)}


class _Cleaner:
    """Takes the snapshots in order, and with each the records that it is the judge of."""

    def __init__(self, scratch: Objects, session: StoredSession) -> None:
        self._objects = scratch
        self._shelves = session.shelves
        self._rules = Rules(session)
        self._edits = {leaf: ShelfEdit(scratch, shelf) for leaf, shelf in session.shelves.items()}
        self._trees: dict[str, str] = {}
        self.withheld: dict[str, set[str]] = {leaf: set() for leaf in SHELVES}

    def edits(self) -> dict[str, ShelfEdit]:
        records = [without_detail(record) for shelf in self._shelves.values() for record in shelf.read()]
        records.sort(key=lambda record: record.stamp.seq)
        snapshots = [record for record in records if record.kind in SNAPSHOT_KINDS]
        order = [snapshot.stamp.seq for snapshot in snapshots]
        following: dict[int, list[Stored]] = {}
        for record in records:
            if record.kind not in SNAPSHOT_KINDS:
                following.setdefault(max(0, bisect(order, record.stamp.seq) - 1), []).append(record)
        cleaned = self._clean_snapshots(snapshots)
        before = next(cleaned, None)
        for position in range(max(1, len(snapshots))):
            after = next(cleaned, None)
            for record in following.get(position, ()):
                self._clean(record, [snapshot for snapshot in (before, after) if snapshot])
            before = after
        return self._edits

    def _edit_of(self, record: Stored) -> ShelfEdit:
        return next(edit for edit in self._edits.values() if edit.old is record.shelf)

    def _clean_snapshots(self, snapshots: list[Stored]) -> Iterator[CleanSnapshot]:
        stored = [record.part(Snapshot) for record in snapshots]
        parents = {snapshot.commit: stash_parents(self._objects, snapshot) for snapshot in stored}
        bases = {one: [base] for commit, (base, index) in parents.items() for one in (commit, index)}
        changed: dict[str, list[str]] = {commit: [] for commit in bases}
        for commit, path, _ in introduced(self._objects.git, bases) if bases else ():
            changed[commit].append(sys.intern(path))
        for listed, old in zip(snapshots, stored, strict=True):
            record = next(listed.shelf.read([listed.id]))
            paths = {*changed[old.commit], *changed[parents[old.commit][1]]}
            clean = CleanSnapshot(self._objects, self._rules, record, paths)
            self._trees[old.tree] = clean.snapshot.tree
            if clean.snapshot != old:
                self._put_snapshot(record, old, clean)
            yield clean

    def _put_snapshot(self, record: Stored, old: Snapshot, clean: CleanSnapshot) -> None:
        log = self._edit_of(record)
        _replace(log, record, clean.snapshot, clean.detail)
        log.parents = [clean.snapshot.commit if parent == old.commit else parent for parent in log.parents]
        if blobs := log.listing.pop(f"{record.id}.blobs".encode(), None):
            carried = {oid.decode() for _, oid in self._objects.listing(blobs[1].decode()).values()}
            log.keep_blobs(record.id, carried - (_blobs_of(record.part(Detail)) - _blobs_of(clean.detail)))
        self.withheld["log"].update(skip.path for skip in clean.withheld.values())

    def _clean(self, record: Stored, around: list[CleanSnapshot]) -> None:
        """`around` are the snapshots before and after it, where they exist."""
        edit = self._edit_of(record)

        def named(paths: tuple[str, ...]) -> tuple[str, ...]:
            return around[-1].named(paths) if around else paths

        if record.kind == "test":
            run = record.part(TestRun)
            _replace(edit, record, self._clean_run(run)._replace(edited_after=named(run.edited_after)))
        elif record.kind in OPERATION_KINDS:
            done = record.part(Operation)
            _replace(edit, record, done._replace(paths=named(done.paths), edited=named(done.edited)))
        elif record.kind == "brief":
            self._clean_brief(edit, record, around)
        elif record.kind == "backup" and self._is_private(path := record.part(Backup).path, around):
            edit.drop([record.id])
            self.withheld["backups"].update(named((path,)) or (path,))

    def _view(self, tree: str) -> TreeView:
        """Return the copy of a tree, or an empty one if its snapshot is gone."""
        return TreeView(self._objects, self._trees.get(tree, self._objects.empty_tree))

    def _clean_run(self, run: TestRun) -> TestRun:
        tested, counts = self._view(run.tree), run.counts
        scripts = (shared_script(script, tested) for script in run.command)
        return run._replace(
            tree=self._trees.get(run.tree, run.tree),
            command=tuple(scripts) if run.source == "hook" else shared_command(run.command, tested),
            counts=counts._replace(failing=tuple(map(shared_test_name, counts.failing))) if counts else None,
        )

    def _clean_brief(self, edit: ShelfEdit, record: Stored, around: list[CleanSnapshot]) -> None:
        brief = record.part(Brief)
        # `save` takes a snapshot just before it writes the brief.
        if around and around[0].snapshot.tree == self._trees.get(brief.tree):
            copy = around[0]
            _replace(edit, record, brief._replace(tree=copy.snapshot.tree, skipped=copy.detail.skipped))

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
        if (cleaned := re.sub(_FILE_LINE, file_line, re.sub(_TESTS_LINE, tests_line, markdown))) != markdown:
            edit.put(f"{record.id}.md", cleaned.encode())

    def _is_private(self, path: str, around: list[CleanSnapshot]) -> bool:
        if not is_safe_path(path) or self._rules.is_secret(path) or self._rules.is_excluded(path):
            return True
        # A file that was captured and then grew too large, say, may leave as it was.
        return any(snapshot.reason_to_withhold(path) for snapshot in around) and not around[0].held_blob(path)
