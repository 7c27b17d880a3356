"""The uncommitted work in submodules and nested repositories, as `push --recurse-submodules` sends it.

It goes only into the copy that the push makes, beside the session's last snapshot.
"""

from typing import NamedTuple

from gitsnap.git.nesting import root_of
from gitsnap.git.objects import EXECUTABLE, FILE, GITLINK, SYMLINK
from gitsnap.git.reader import damaged
from gitsnap.git.trees import TreeView, differences
from gitsnap.sessions.states import SkippedPaths, stored_state
from gitsnap.store.codec import Oid, Path, decode, encode, unpack
from gitsnap.store.records import ExactFile, IndexEntry, Skip
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Shelf, StoredRecord
from gitsnap.store.write import ShelfEdit

INNER, _INNER_BLOBS = "inner", "inner-blobs"
_UNFILTERED = "its filter was not run"


class InnerBase(NamedTuple):
    """The commit that the work in the repository at `path` builds on."""

    path: Path
    head: Oid | None


class InnerWork(NamedTuple):
    """`<id>.inner`: how the inner work trees differ from their HEADs, with paths from the outer top."""

    bases: tuple[InnerBase, ...] = ()
    written: tuple[IndexEntry, ...] = ()
    deleted: tuple[Path, ...] = ()
    exact: tuple[ExactFile, ...] = ()
    skipped: tuple[Skip, ...] = ()

    def blobs(self) -> list[tuple[str, str]]:
        """Return each path with the id of its content, in git's form and in its own."""
        own = [(row.path, row.raw) for row in self.exact if row.raw]
        return [*((entry.path, entry.oid) for entry in self.written), *own]


def sent_work(record: StoredRecord) -> InnerWork:
    """Return the inner work that came with a snapshot. It may name only content that came too."""
    if not record.has(INNER):
        return InnerWork()
    work = decode(InnerWork, unpack(record.content(INNER)))
    entry = record.shelf.listing.get(f"{record.id}.{_INNER_BLOBS}".encode())
    listing = record.shelf.objects.listing(entry[1].decode()) if entry else {}
    carried = {oid.decode() for _, oid in listing.values()}
    are_files = all(file.mode in (FILE, EXECUTABLE, SYMLINK) for file in work.written)
    if not are_files or not carried.issuperset(oid for _, oid in work.blobs()):
        raise damaged(f"the inner work of snapshot {record.id} is not whole")
    return work


def inner_work(session: StoredSession) -> InnerWork:
    """Return the inner work of the session's last snapshot: as it was recorded here, or as it was fetched."""
    log, objects = session.shelves.get("log"), session.repo.shared.objects
    if log is None or log.header.snapshot is None:
        return InnerWork()
    state = stored_state(session, log.header.snapshot)
    if not state.inner:
        return sent_work(session.snapshot(state.id))
    roots, view = {inner.path for inner in state.inner}, TreeView(objects, state.tree)
    # A filter may encrypt, so what has not been through it stays here.
    unfiltered = (f"{inner.path}/{path}" for inner in state.inner for path in inner.unfiltered)
    skipped = (*state.detail.skipped, *(Skip(path, _UNFILTERED) for path in unfiltered))
    skips, excluded = SkippedPaths(skipped), session.repo.settings.excluded
    changes = {
        path: change.new
        for inner in state.inner
        for change in differences(objects.git, inner.head_tree, view.below(inner.path).tree)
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


def with_inner_work(edit: ShelfEdit, log: Shelf, session: StoredSession, *, wanted: bool) -> None:
    """Put the inner work in the copy of a log if it is `wanted`. What came with a fetch goes either way."""
    endings = (f".{INNER}".encode(), f".{_INNER_BLOBS}".encode())
    edit.listing = {name: entry for name, entry in edit.listing.items() if not name.endswith(endings)}
    work = inner_work(session) if wanted else InnerWork()
    if work.bases and log.header.snapshot:
        edit.put(f"{log.header.snapshot}.{INNER}", encode(work))
        copies = [edit.objects.add_blob(edit.objects.blob(oid)) for _, oid in work.blobs()]
        edit.keep_blobs(log.header.snapshot, copies, ending=_INNER_BLOBS)


def inner_omissions(session: StoredSession, *, recursing: bool) -> list[str]:
    """Return what to tell of the inner work that the other side will not get."""
    log = session.shelves.get("log")
    if log is None or not log.header.pre:
        return []
    first, last = (stored_state(session, end) for end in (log.header.pre, log.header.snapshot))
    heads = {inner.path: inner.head for inner in first.inner}
    moved = [f"{inner.path}/" for inner in last.inner if inner.head not in (None, heads.get(inner.path))]
    told = [f"commits inside {', '.join(moved)} are not sent; push them from there"] if moved else []
    if recursing and (raw := [f"{inner.path}/" for inner in last.inner if inner.unfiltered]):
        told.append(f"without the files inside {', '.join(raw)} whose filter was not run")
    if not recursing and (bases := inner_work(session).bases):
        folders = ", ".join(f"{base.path}/" for base in bases)
        told.append(f"without the work inside {folders}; to send it, add --recurse-submodules")
    return told
