"""The uncommitted work in submodules and nested repositories, as `push --recurse-submodules` sends it.

It goes only into the copy that the push makes, beside the session's last snapshot.
"""

from gitsnap.capture.uncovered import inner_paths
from gitsnap.git.nesting import root_of
from gitsnap.git.objects import GITLINK
from gitsnap.git.trees import TreeView, differences, file_stats
from gitsnap.policy import PERSONAL, is_personal_agent_file
from gitsnap.sessions.states import SkippedPaths, comparable, stored_state
from gitsnap.share.filters import UNFILTERED, Filters
from gitsnap.share.own_output import OWN_OUTPUT, holds_own_output
from gitsnap.share.withholding import SPARE_COPY, is_spare_of_ignored
from gitsnap.store.codec import encode
from gitsnap.store.inner_work import INNER, INNER_BLOBS, InnerBase, InnerChange, InnerWork, sent_work
from gitsnap.store.records import IndexEntry, Skip
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Shelf
from gitsnap.store.write import ShelfEdit


def inner_work(session: StoredSession) -> InnerWork:
    """Return the inner work of the session's last snapshot: as it was recorded here, or as it was fetched."""
    log, objects = session.shelves.get("log"), session.repo.shared.objects
    if log is None or log.header.snapshot is None:
        return InnerWork()
    state = stored_state(session, log.header.snapshot)
    if not state.inner:
        return sent_work(session.snapshot(state.id))
    roots, view = {inner.path for inner in state.inner}, TreeView(objects, state.tree)
    start = TreeView(objects, stored_state(session, log.header.pre).tree)
    skipped, differing = [*state.detail.skipped], {}
    for inner in state.inner:
        head, files = TreeView(objects, inner.head_tree), view.below(inner.path)
        differing[inner.path] = found = differences(objects.git, head.tree, files.tree)
        prefix = f"{inner.path}/"
        exact = (
            row._replace(path=row.path.removeprefix(prefix))
            for row in state.detail.exact
            if row.path.startswith(prefix)
        )
        missed = Filters(objects, start=[start.below(inner.path)]).missed(
            [change.path for change in found], head, files, exact=exact
        )
        skipped += [Skip(f"{inner.path}/{path}", UNFILTERED) for path in sorted({*inner.unfiltered, *missed})]
        new = [f"{inner.path}/{change.path}" for change in found if not change.old]
        skipped += [Skip(path, PERSONAL) for path in new if is_personal_agent_file(path)]
        skipped += [Skip(path, SPARE_COPY) for path in new if is_spare_of_ignored(session.repo.git, path)]
        printed = (change.path for change in found if holds_own_output(objects, change.new))
        skipped += [Skip(f"{inner.path}/{path}", OWN_OUTPUT) for path in printed]
    skips, excluded = SkippedPaths(skipped), session.repo.settings.excluded
    changes = {
        path: change.new
        for inner in state.inner
        for change in differing[inner.path]
        if root_of(path := f"{inner.path}/{change.path}", roots) == inner.path
        and not any(entry and entry.mode == GITLINK for entry in (change.old, change.new))
        and not (skips.covering(path) or excluded(path))
    }
    changed = {root_of(path, roots) for path in changes}
    return InnerWork(
        tuple(InnerBase(inner.path, inner.head) for inner in state.inner if inner.path in changed),
        tuple(IndexEntry(path, *entry) for path, entry in changes.items() if entry),
        tuple(path for path, entry in changes.items() if entry is None),
        tuple(row for row in state.detail.exact if row.path in changes and not row.filtered),
        tuple(skip for skip in skipped if root_of(skip.path, roots)),
    )


def _with_changes(session: StoredSession, work: InnerWork) -> InnerWork:
    """Add what the session did to the files that are sent, for the reader's report."""
    old, new = comparable(
        *(stored_state(session, end) for end in (session.header.pre, session.header.snapshot))
    )
    if not new.inner:
        return work
    outermost = set(inner_paths(new.without_inner().detail.skipped))
    sent, told = {*work.deleted, *(file.path for file in work.written)}, set(outermost)
    changes = []
    for stat in file_stats(session.repo.shared.objects.git, old.tree, new.tree):
        sides = [InnerChange("D", stat.old_path), InnerChange("A", stat.path)] if stat.old_path else []
        for change in sides or [InnerChange(stat.status, stat.path, stat.insertions, stat.deletions)]:
            if change.path in sent:
                changes.append(change)
            else:
                told.discard(root_of(change.path, outermost))
    return work._replace(changes=tuple(changes), told=tuple(sorted(told)))


def with_inner_work(edit: ShelfEdit, log: Shelf, session: StoredSession, work: InnerWork | None) -> None:
    """Put the inner `work`, if any, in the copy of a log. What came with a fetch goes either way."""
    endings = (f".{INNER}".encode(), f".{INNER_BLOBS}".encode())
    edit.listing = {name: entry for name, entry in edit.listing.items() if not name.endswith(endings)}
    if work and work.bases and log.header.snapshot:
        edit.put(f"{log.header.snapshot}.{INNER}", encode(_with_changes(session, work)))
        copies = [edit.objects.add_blob(edit.objects.blob(oid)) for _, oid in work.blobs()]
        edit.keep_blobs(log.header.snapshot, copies, ending=INNER_BLOBS)


def inner_omissions(session: StoredSession, work: InnerWork, *, recursing: bool) -> list[str]:
    """Return what to tell of the inner work that the other side will not get."""
    log = session.shelves.get("log")
    if log is None or not log.header.pre:
        return []
    first, last = (stored_state(session, end) for end in (log.header.pre, log.header.snapshot))
    heads = {inner.path: inner.head for inner in first.inner}
    unknown = inner_paths(first.detail.skipped)  # the first release did not look inside
    heads.update((inner.path, inner.head) for inner in last.inner if root_of(f"{inner.path}/.git", unknown))
    moved = [f"{inner.path}/" for inner in last.inner if inner.head not in (None, heads.get(inner.path))]
    told = [f"commits inside {', '.join(moved)} are not sent; push them from there"] if moved else []
    roots = {inner.path for inner in last.inner}
    unfiltered = {root_of(skip.path, roots) for skip in work.skipped if skip.reason == UNFILTERED}
    if recursing and (raw := [f"{inner.path}/" for inner in last.inner if inner.path in unfiltered]):
        told.append(f"without the files inside {', '.join(raw)} whose filter was not run")
    if not recursing and work.bases:
        folders = ", ".join(f"{base.path}/" for base in work.bases)
        told.append(f"without the work inside {folders}; to send it, add --recurse-submodules")
    return told
