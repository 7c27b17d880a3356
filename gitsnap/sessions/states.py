"""The state of the files at one moment, stored or present, and how two of them differ."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.capture.uncovered import inner_paths
from gitsnap.git.nesting import root_of
from gitsnap.git.objects import GITLINK, Objects
from gitsnap.git.process import Git
from gitsnap.git.rules import ancestors, ignored
from gitsnap.git.trees import TreeView, differences
from gitsnap.policy import is_secret_name
from gitsnap.sessions.versions import same_content
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Annex, Detail, InnerPart, InnerRepository, Skip, SnapshotPart
from gitsnap.store.session import StoredSession


class State(NamedTuple):
    """The files at one moment; the present has no `id`. `filtered` maps paths to private raw blobs.

    `tree` and `detail` take in the `inner` repositories. `outer` is then the state that stops at them.
    """

    id: str | None
    time: int
    head: str | None
    branch: str | None
    tree: str
    staged_tree: str
    detail: Detail
    filtered: dict[str, str]
    inner: tuple[InnerRepository, ...] = ()
    outer: tuple[str, Detail] | None = None

    def sees_untracked(self, path: str) -> bool:
        """Return whether it would have this file even if git did not track it."""
        return not self.detail.tracked_only or bool(root_of(path, {inner.path for inner in self.inner}))

    def without_inner(self) -> State:
        """Return the state as the snapshot's commit has it, with gitlinks."""
        if self.outer is None:
            return self
        tree, detail = self.outer
        return self._replace(tree=tree, detail=detail, inner=(), outer=None)

    def as_deep_as(self, skipped: Iterable[Skip]) -> State:
        """Return the state to compare with one that `skipped` these, and so may lack inner repositories."""
        lacking = set(inner_paths(skipped))
        outermost = (
            {inner.path for inner in self.inner}.intersection(inner_paths(self.outer[1].skipped))
            if self.outer
            else set()
        )
        return self.without_inner() if outermost and outermost <= lacking else self

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.time, self.tree, self.detail.skipped)

    def exact_paths(self) -> set[str]:
        """Return the paths whose own bytes and permissions it has. Of the others it has git's version."""
        return {row.path for row in self.detail.exact if not row.filtered or row.path in self.filtered}


def stored_state(session: StoredSession, record_id: str | None) -> State:
    record = session.snapshot(record_id)
    snapshot, detail = record.part(SnapshotPart), record.part(Detail)
    annex = session.annex(record.id) if any(exact.filtered for exact in detail.exact) else Annex()
    inner = session.inner_part(record) if inner_paths(detail.skipped) or detail.tracked_only else None
    trees = (snapshot.tree, snapshot.staged_tree)
    filtered = {entry.path: entry.oid for entry in annex.raw}
    state = State(record.id, record.stamp.time, snapshot.head, snapshot.branch, *trees, detail, filtered)
    return _with_inner(state, inner) if inner and session.repo.shared.objects.find(inner.tree) else state


def whole_tree(session: StoredSession, record_id: str | None) -> str:
    """Return a snapshot's tree with the files of its inner repositories, where this clone has those."""
    return stored_state(session, record_id).tree


def present_state(now: Capture) -> State:
    state = State(None, now.time, now.head, now.branch, now.tree, now.staged_tree, now.detail, now.filtered)
    return _with_inner(state, now.inner) if now.inner else state


def _with_inner(state: State, inner: InnerPart) -> State:
    own, detail = state.detail, inner.joined(state.detail)
    return state._replace(tree=inner.tree, detail=detail, inner=inner.repositories, outer=(state.tree, own))


def comparable(old: State, new: State) -> tuple[State, State]:
    """Return both states, without their inner repositories if one was recorded or fetched without them."""
    return old.as_deep_as(new.detail.skipped), new.as_deep_as(old.detail.skipped)


def inner_moves(old: State, new: State) -> Iterator[str]:
    """Yield a sentence for each inner repository whose HEAD has moved, or gone, between the states."""
    before = {inner.path: inner for inner in old.inner if inner.git_dir}
    for later in new.inner:
        earlier = before.get(later.path)
        if earlier and not later.git_dir:
            yield f"{later.path}/ has lost its .git (HEAD was {(earlier.head or 'unborn')[:7]})"
        elif earlier and (earlier.head, earlier.branch) != (later.head, later.branch):
            places = (
                f"{inner.branch or 'detached'} at {(inner.head or 'no commit')[: 7 if inner.head else None]}"
                for inner in (earlier, later)
            )
            yield f"HEAD moved in {later.path}/: from {' to '.join(places)}"


def uncommitted_inside(objects: Objects, state: State) -> Iterator[str]:
    """Yield the paths that differ from the HEAD of their inner repository."""
    heads = {inner.path: inner.head for inner in state.inner}
    for inner in state.inner:
        folder = TreeView(objects, state.tree).entry(inner.path)
        deeper = tuple(f"{path}/" for path in heads if path.startswith(f"{inner.path}/"))
        for change in differences(objects.git, inner.head_tree, folder.oid if folder else objects.empty_tree):
            path = f"{inner.path}/{change.path}"
            if not path.startswith(deeper) and not (change.old and heads.get(path) == change.old.oid):
                yield path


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


def _rested(folder: str, since: int) -> bool:
    """Return whether a folder is there, and nothing in it has changed, come or gone since a time."""
    try:
        if change_time(os.lstat(folder)) > since:
            return False
        walk = ((parent, (*folders, *files)) for parent, folders, files in os.walk(folder))
        return all(change_time(os.lstat(f"{up}/{name}")) <= since for up, names in walk for name in names)
    except OSError:
        return False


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
        if path.endswith("/"):
            was_there = not (then and later) and bool(then or view.entry(path[:-1]))
            return was_there and session.here and _rested(f"{session.repo.root}/{path}", old.time)
        if then and later and then.path == later.path == path:
            return then.size == later.size and (
                then.mtime == later.mtime or same_content(session, then, later)
            )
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
    """Return `paths` and the skips that changed, less the files that are only skipped differently."""
    found = {*paths, *(skip.path for skip in set(old.skipped) ^ set(skipped) if not skip.path.endswith("/"))}
    # The first release took no digests, so only the time can tell.
    unmeasured = {skip.path for skip in old.skipped if not skip.digest}
    newer = {
        skip.path for skip in skipped if skip.digest and skip.path in unmeasured and skip.mtime > old.time
    }
    found |= changed_folders(old.skipped, skipped) | newer
    return found - untouched_skips(session, objects, old, skipped, found)


def changed_folders(old: Iterable[Skip], new: Iterable[Skip]) -> set[str]:
    """Return the skipped folders that came, went or changed, as far as their digests tell."""
    before, after = ({skip.path: skip.digest for skip in skips} for skips in (old, new))
    digests = ((path, before.get(path), after.get(path)) for path in before.keys() | after.keys())
    return {path for path, one, other in digests if one != other and "" not in (one, other)}


def unrecorded_paths(objects: Objects, paths: Collection[str], *states: State) -> set[str]:
    """Return those paths that these states' trees cannot speak for: ignored, skipped or secret-like ones."""
    skips = SkippedPaths(skip for state in states for skip in state.detail.skipped)
    views = [TreeView(objects, state.tree) for state in states]
    absent = {path for path in paths if not any(view.file(path) for view in views)}
    unseen = {path for path in absent if not all(state.sees_untracked(path) for state in states)}
    hidden = {*unseen, *filter(is_secret_name, absent), *ignored(objects.git, absent - unseen)}
    return hidden.union(filter(skips.covering, paths))


def differing_paths(git: Git, old: State, new: State) -> set[str]:
    """Return the paths that differ, even if only in permissions or in bytes that git converts."""
    old, new = comparable(old, new)
    paths = {difference.path for difference in differences(git, old.tree, new.tree)}
    before, after = ({exact.path: exact for exact in state.detail.exact} for state in (old, new))
    paths.update(path for path in before.keys() & after.keys() if before[path] != after[path])
    paths.update(path for path, oid in old.filtered.items() if new.filtered.get(path, oid) != oid)
    # Committing a file takes it off the list of changed files, but does not change it.
    if old.head == new.head and not any(inner_moves(old, new)):
        lone = before.keys() ^ after.keys()
        paths.update(path for path in lone if (before.get(path) or after[path]).raw)
    return paths
