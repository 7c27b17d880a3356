"""The state of the files at one moment, stored or present, and how two of them differ."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.git.objects import GITLINK, Objects
from gitsnap.git.process import Git
from gitsnap.git.rules import ancestors, ignored
from gitsnap.git.trees import TreeView, differences
from gitsnap.policy import is_secret_name
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Detail, Skip, SnapshotPart
from gitsnap.store.session import StoredSession


class State(NamedTuple):
    """The files at one moment; the present has no `id`. `filtered` maps paths to private raw blobs."""

    id: str | None
    time: int
    head: str | None
    branch: str | None
    tree: str
    staged_tree: str
    detail: Detail
    filtered: dict[str, str]

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.time, self.tree, self.detail.skipped)

    def exact_paths(self) -> set[str]:
        """Return the paths whose own bytes and permissions it has. Of the others it has git's version."""
        return {row.path for row in self.detail.exact if not row.filtered or row.path in self.filtered}


def stored_state(session: StoredSession, record_id: str | None) -> State:
    record = session.snapshot(record_id)
    snapshot, detail = record.part(SnapshotPart), record.part(Detail)
    raw = session.annex(record.id).raw if any(exact.filtered for exact in detail.exact) else ()
    trees = (snapshot.tree, snapshot.staged_tree)
    filtered = {entry.path: entry.oid for entry in raw}
    return State(record.id, record.stamp.time, snapshot.head, snapshot.branch, *trees, detail, filtered)


def present_state(now: Capture) -> State:
    return State(None, now.time, now.head, now.branch, now.tree, now.staged_tree, now.detail, now.filtered)


class SkippedPaths:
    """What one snapshot left out."""

    def __init__(self, skipped: Iterable[Skip]) -> None:
        self._skips = {skip.path: skip for skip in skipped}

    def covering(self, path: str) -> Skip | None:
        if not self._skips:
            return None
        names = (path, *(f"{folder}/" for folder in ancestors(path)))
        return next((self._skips[name] for name in names if name in self._skips), None)


def change_time(info: os.stat_result) -> int:
    """Return a time by which the file had last changed. Some file systems round down by up to two seconds."""
    return storable_time(info.st_ctime + (0 if info.st_ctime_ns % 10**9 else 2))


class Baseline(NamedTuple):
    """What a snapshot or a brief captured and skipped, and when."""

    time: int
    tree: str
    skipped: tuple[Skip, ...]


def untouched_skips(
    session: StoredSession, objects: Objects, old: Baseline, skipped: Iterable[Skip], paths: Iterable[str]
) -> set[str]:
    """Return those paths that were skipped at `old` or later, and are known not to have changed between."""
    old_skips, new_skips, view = SkippedPaths(old.skipped), SkippedPaths(skipped), TreeView(objects, old.tree)

    def is_untouched(path: str) -> bool:
        then, later = old_skips.covering(path), new_skips.covering(path)
        if then and later and then.path == later.path == path:
            return (then.size, then.mtime) == (later.size, later.mtime)
        if later and not then and later.path == path and 0 < later.mtime <= old.time:
            entry = view.file(path)
            blob = objects.find(entry.oid) if entry and entry.mode != GITLINK else None
            if blob and len(blob.data) == later.size:
                return True
        if not (then or later) or not session.here:
            return False
        try:
            info = os.lstat(f"{session.repo.root}/{path}")
        except OSError:
            return False
        if then and then.path == path:
            return (then.size, then.mtime) == (info.st_size, storable_time(info.st_mtime))
        return bool(then or view.file(path)) and change_time(info) <= old.time

    return set(filter(is_untouched, paths))


def with_changed_skips(
    session: StoredSession,
    objects: Objects,
    old: Baseline,
    skipped: tuple[Skip, ...],
    paths: Iterable[str] = (),
) -> set[str]:
    """Return `paths` and the skipped files that changed, less the files that are only skipped differently."""
    found = {*paths, *(skip.path for skip in set(old.skipped) ^ set(skipped) if not skip.path.endswith("/"))}
    return found - untouched_skips(session, objects, old, skipped, found)


def unrecorded_paths(objects: Objects, paths: Collection[str], *states: State) -> set[str]:
    """Return those paths that these states' trees cannot speak for: ignored, skipped or secret-like ones."""
    skips = SkippedPaths(skip for state in states for skip in state.detail.skipped)
    views = [TreeView(objects, state.tree) for state in states]
    absent = {path for path in paths if not any(view.file(path) for view in views)}
    if any(state.detail.tracked_only for state in states):
        return absent.union(filter(skips.covering, paths))
    return {*filter(skips.covering, paths), *filter(is_secret_name, absent), *ignored(objects.git, absent)}


def differing_paths(git: Git, old: State, new: State) -> set[str]:
    """Return the paths that differ, even if only in permissions or in bytes that git converts."""
    paths = {difference.path for difference in differences(git, old.tree, new.tree)}
    before, after = ({exact.path: exact for exact in state.detail.exact} for state in (old, new))
    paths.update(path for path in before.keys() & after.keys() if before[path] != after[path])
    paths.update(path for path, oid in old.filtered.items() if new.filtered.get(path, oid) != oid)
    # Committing a file takes it off the list of changed files, but does not change it.
    if old.head == new.head:
        lone = before.keys() ^ after.keys()
        paths.update(path for path in lone if (before.get(path) or after[path]).raw)
    return paths
