"""Files that a snapshot lacks though they are older: they may come from an ignored place."""

import contextlib
import posixpath
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice

from gitsnap.capture.capture import Capture
from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK, Objects
from gitsnap.git.trees import TreeView, blobs_in, differences
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import SkippedPaths, State, stored_state
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Annex, BackupPart, Detail
from gitsnap.store.session import StoredSession, is_here
from gitsnap.system.births import born_before, older_on_disk

_MOST_EARLIER = 50


def _unseen(objects: Objects, state: State, paths: Iterable[str]) -> list[str]:
    """Return the paths that a state would have listed, had they been there."""
    view, skips = TreeView(objects, state.tree), SkippedPaths(state.detail.skipped)
    return sorted(p for p in paths if state.sees_untracked(p) and not view.file(p) and not skips.covering(p))


def sessions_before(repo: Repo, time: int) -> Iterator[StoredSession]:
    """Return the work tree's last sessions that began before this moment, newest first."""
    headers = read_catalog(repo.shared).headers.items()
    names = (name for name, h in headers if h.pre and h.created < time and is_here(repo, h))
    return filter(None, (load_readable(repo, name) for name in islice(names, _MOST_EARLIER)))


def _state_before(session: StoredSession, time: int) -> State | None:
    """Return how the work tree's last session before this moment left the files."""
    if earlier := next(sessions_before(session.repo, time), None):
        last = stored_state(earlier, earlier.header.snapshot)
        return last if last.time <= time else stored_state(earlier, earlier.header.pre)
    return None


def moved_before_pre(session: StoredSession, changed: Iterable[str], head: str | None, time: int) -> Annex:
    """Return a pre's note of the uncommitted files that were moved in while no session was open."""
    objects = session.repo.shared.objects
    with contextlib.suppress(SnapError):  # damage elsewhere must not stop the recording
        committed = TreeView(objects, objects.tree_of(head))
        if (new := [p for p in changed if not committed.file(p)]) and (last := _state_before(session, time)):
            return Annex(moved=tuple(born_before(session.repo.root, _unseen(objects, last, new), last.time)))
    return Annex()


def older_files(
    session: StoredSession, changed: Collection[str], last_head: str | None, state: Capture
) -> Annex:
    """Return a snapshot's note of the changed or newly committed files that are older than `pre`.

    A file's age can be read only while it is there. Only one that may be new is looked up in `pre`'s tree.
    """
    repo, detail = session.repo, state.detail
    inner = (row.path for row in state.inner.detail.exact) if state.inner else ()
    new = {*detail.untracked, *detail.staged, *detail.intent_to_add, *inner}.intersection(changed)
    with contextlib.suppress(SnapError):  # damage elsewhere must not stop the recording
        old, head = last_head, state.head
        committed = differences(repo.git, old, head) if old and head and old != head else []
        new.update(one.path for one in committed if not one.old)
        first = session.snapshot(session.header.pre)
        older = set(older_on_disk(repo.root, new.union(changed), first.stamp.time))
        candidates = sorted(older.union(one.path for one in committed))
        ages = Annex(renamed=tuple(older_on_disk(repo.root, candidates, first.stamp.time, renamed=True)))
        at_pre = {row.path for row in first.part(Detail).exact} if older or new else set()
        edited = set(born_before(repo.root, new - older - at_pre, first.stamp.time))
        if older - at_pre or edited:
            pre = stored_state(session, first.id)
            at_pre = {row.path for row in pre.detail.exact}  # now with those of inner repositories
            moved = tuple(_unseen(repo.shared.objects, pre, edited - at_pre))
            return ages._replace(older=tuple(sorted(older - at_pre)), moved=moved)
        return ages
    return Annex()


def moved_over(session: StoredSession, record_ids: Iterable[str | None]) -> set[str]:
    """Return the blobs that `pre` lacks though they are older, and that took the place of its files."""
    objects, found = session.repo.shared.objects, set[str]()
    for record_id in filter(None, record_ids):
        with contextlib.suppress(SnapError):
            if paths := session.annex(record_id).renamed:
                pre, now = (
                    TreeView(objects, stored_state(session, one).tree)
                    for one in (session.header.pre, record_id)
                )
                found.update(entry.oid for path in paths if pre.file(path) and (entry := now.file(path)))
    return found and found - blobs_in(objects, pre.tree)


def _without_source(objects: Objects, olds: list[str], new: str, paths: set[str]) -> set[str]:
    """Return the new files that are no renamed and edited version of a file in one of the `olds` trees.

    Such a source has gone and has the same extension, or has changed and shares a third of its lines.
    """

    @cache
    def lines(oid: str) -> set[bytes]:
        return set(map(bytes.strip, objects.blob(oid).split(b"\n"))) - {b""}

    def resembles(one: set[bytes], other: set[bytes]) -> bool:
        return not one or 3 * len(one & other) >= min(len(one), len(other)) > 0

    changes = [change for old in set(olds) for change in differences(objects.git, old, new)]
    sources = {change.old.oid for change in changes if change.old and change.old.mode != GITLINK}
    gone = {posixpath.splitext(change.path)[1] for change in changes if not change.new}
    view = TreeView(objects, new)
    return {
        path
        for path in paths
        if posixpath.splitext(path)[1] not in gone
        and (entry := view.file(path))
        and not any(resembles(lines(entry.oid), lines(source)) for source in sources)
    }


def moved_in(session: StoredSession, present: Iterable[str] = ()) -> set[tuple[str, str]]:
    """Return the path and blob of each older file that no recorded one accounts for.

    The disk is asked about the `present` paths too, since a session of an earlier release noted nothing.
    """
    objects, pre = session.repo.shared.objects, stored_state(session, session.header.pre)
    found, edited, strangers = set[tuple[str, str]](), set[tuple[str, str]](), set[str]()
    for record in session.records("backups"):  # it may have been edited before any snapshot saw it
        backup = record.part(BackupPart)
        if backup.older and _unseen(objects, pre, [backup.path]):
            with contextlib.suppress(SnapError):
                found.add((backup.path, objects.blob_id(record.content("bak"))))
    backed_up, ids = {path for path, _ in found}, [r.id for r in session.records("log", *SNAPSHOT_KINDS)]
    on_disk = tuple(older_on_disk(session.repo.root, _unseen(objects, pre, present), pre.time))
    for last_id, record_id in zip([None, *ids], ids, strict=False):
        with contextlib.suppress(SnapError):
            annex = session.annex(record_id)
            older = (*annex.older, *(on_disk if record_id == ids[-1] else ()))
            if not older and not annex.moved:
                continue
            state = stored_state(session, record_id)
            view = TreeView(objects, state.tree)
            found.update(
                (path, entry.oid) for path in _unseen(objects, pre, older) if (entry := view.file(path))
            )
            edited.update((path, entry.oid) for path in annex.moved if (entry := view.file(path)))
            last = stored_state(session, last_id) if last_id else _state_before(session, pre.time)
            if last and (arrived := set(_unseen(objects, last, annex.moved)) - backed_up):
                olds = [last.tree] if last_id else [last.tree, objects.tree_of(state.head)]
                strangers |= _without_source(objects, olds, state.tree, arrived)
    known = blobs_in(objects, pre.tree) if found else set()
    return {file for file in found if file[1] not in known} | {
        file for file in edited if file[0] in strangers
    }
