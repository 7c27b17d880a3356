"""The work inside submodules and nested repositories, as a pushed copy of a session carries it."""

from typing import NamedTuple

from gitsnap.git.objects import EXECUTABLE, FILE, SYMLINK
from gitsnap.git.reader import damaged
from gitsnap.store.codec import Oid, Path, decode, unpack
from gitsnap.store.records import ExactFile, IndexEntry, Skip
from gitsnap.store.shelf import StoredRecord

INNER, INNER_BLOBS = "inner", "inner-blobs"


class InnerChange(NamedTuple):
    """What the session did to a file. The versions of its `pre` are not sent, so the reader cannot tell."""

    status: str
    path: Path
    insertions: int | None = None
    deletions: int | None = None


class InnerBase(NamedTuple):
    """The commit that the work in the repository at `path` builds on."""

    path: Path
    head: Oid | None


class InnerWork(NamedTuple):
    """`<id>.inner`: how the inner work trees differ from their HEADs, with paths from the outer top.

    `changes` names only files that are sent. In the `told` repositories, the session changed no others.
    """

    bases: tuple[InnerBase, ...] = ()
    written: tuple[IndexEntry, ...] = ()
    deleted: tuple[Path, ...] = ()
    exact: tuple[ExactFile, ...] = ()
    skipped: tuple[Skip, ...] = ()
    changes: tuple[InnerChange, ...] = ()
    told: tuple[Path, ...] = ()

    def blobs(self) -> list[tuple[str, str]]:
        """Return each path with the id of its content, in git's form and in its own."""
        own = [(row.path, row.raw) for row in self.exact if row.raw]
        return [*((entry.path, entry.oid) for entry in self.written), *own]


def sent_work(record: StoredRecord) -> InnerWork:
    """Return the inner work that came with a snapshot. It may name only content that came too."""
    if not record.has(INNER):
        return InnerWork()
    work = decode(InnerWork, unpack(record.content(INNER)))
    carried = {oid.decode() for _, oid in record.listing_of(INNER_BLOBS).values()}
    are_files = all(file.mode in (FILE, EXECUTABLE, SYMLINK) for file in work.written)
    if not are_files or not carried.issuperset(oid for _, oid in work.blobs()):
        raise damaged(f"the inner work of snapshot {record.id} is not whole")
    return work
