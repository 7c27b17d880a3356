"""One object database: blobs, trees and commits, with ids as text in its own hash function."""

from __future__ import annotations

import contextlib
import os
import stat
from binascii import unhexlify
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, cast

from dulwich.errors import ObjectFormatException
from dulwich.object_format import get_object_format
from dulwich.objects import Commit, ObjectID, parse_tree, sorted_tree_items

from gitsnap.git.loose import LooseFiles
from gitsnap.git.process import Git, lines_of, quoted
from gitsnap.git.reader import RawObject, Reader, damaged
from gitsnap.git.writer import NewObject, Writer
from gitsnap.system.temporary import temporary_folder

FILE, EXECUTABLE, SYMLINK, GITLINK, TREE = 0o100644, 0o100755, 0o120000, 0o160000, 0o040000

# Fixed, so that recording needs no identity and shared objects name no person or host.
IDENTITY = b"git-snap <git-snap@invalid>"

_MOST_KEPT_OPEN = 16


class Entry(NamedTuple):
    mode: int
    oid: str


Listing = dict[bytes, tuple[int, bytes]]


class CommitLinks(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]


def git_mode(file_mode: int) -> int:
    if stat.S_ISLNK(file_mode):
        return SYMLINK
    return EXECUTABLE if file_mode & 0o100 else FILE


def _links(commit: RawObject) -> CommitLinks:
    fields = commit.data.partition(b"\n\n")[0].decode("ascii", "replace").split("\n")
    parents = tuple(line[7:] for line in fields if line.startswith("parent "))
    return CommitLinks(commit.oid, fields[0].removeprefix("tree "), parents)


class Objects:
    """An object database. New objects are held until `flush`; only trees can be read back before that."""

    def __init__(self, git: Git, folder: str, object_format: str, *, durable: bool = True) -> None:
        self.git = git
        self.folder = folder
        self.format = get_object_format(object_format)
        self.reader = Reader(git, LooseFiles(folder, self.format))
        self.writer = Writer(git, folder, self.format, durable=durable)
        self.identity = IDENTITY
        self.empty_tree = NewObject(b"tree", b"").oid(self.format)
        self._trees: dict[str, bytes] = {self.empty_tree: b""}
        self.opened: dict[str, Any] = {}  # what callers made of some objects; forgotten with the trees
        self._refs_packed = self._when_refs_were_packed()

    def _when_refs_were_packed(self) -> int:
        try:
            return os.stat(f"{os.path.dirname(self.folder)}/packed-refs").st_mtime_ns
        except FileNotFoundError:
            return 0

    def close(self) -> None:
        self.reader.close()
        self.writer.discard()

    def forget_trees(self, beyond_bytes: int = 0) -> None:
        """Empty the cache of trees if it is that large, since it would grow with every request."""
        if sum(map(len, self._trees.values())) > beyond_bytes:
            self._trees = {self.empty_tree: b""}
            self.opened.clear()

    def keep_open(self, key: str, made: object) -> None:
        """Put something into `opened`, which drops what has been there longest."""
        self.opened.pop(key, None)
        self.opened[key] = made
        if len(self.opened) > _MOST_KEPT_OPEN:
            del self.opened[next(iter(self.opened))]

    def flush(self) -> None:
        self.writer.flush()

    def find(self, name: str) -> RawObject | None:
        return next(self.reader.read([name]))

    def blob_id(self, data: bytes) -> str:
        return NewObject(b"blob", data).oid(self.format)

    def blob(self, oid: str) -> bytes:
        """Return a blob's content, checked against its id, which git does not do when it reads."""
        found = self.find(oid)
        if found is None or found.kind != "blob":
            raise damaged(f"blob {oid} is missing or corrupt")
        if self.blob_id(found.data) != oid:
            raise damaged(f"blob {oid} has the wrong hash")
        return found.data

    def sizes(self, blobs: Collection[str]) -> dict[str, int]:
        """Return the size of each of `blobs` that is here."""
        command = ("cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer")
        rows = (
            (row.split() for row in self.git.text(*command, feed=lines_of(blobs)).splitlines())
            if blobs
            else ()
        )
        return {oid: int(size) for oid, size in rows if size.isdigit()}

    def larger_than(self, limit: int, blobs: Collection[str]) -> set[str]:
        """Return those of `blobs` that hold more than `limit` bytes."""
        if not blobs:
            return set()
        # Unlike cat-file, this does not download what a partial clone lacks.
        command = ("rev-list", "--objects", "--quiet", "--missing=allow-any", "--ignore-missing")
        sieve = (f"--filter=blob:limit={limit + 1}", "--filter-provided-objects", "--filter-print-omitted")
        omitted = self.git.text(*command, *sieve, "--stdin", feed=lines_of(blobs))
        return {line.removeprefix("~") for line in omitted.split()}

    def listing(self, tree: str) -> Listing:
        self.load_trees([tree])
        try:
            entries = parse_tree(self._trees[tree], sha_len=self.format.oid_length)
            return {name: (mode, oid) for name, mode, oid in entries}
        except (ObjectFormatException, ValueError):
            raise damaged(f"tree {tree} is corrupt") from None

    def load_trees(self, trees: Sequence[str]) -> None:
        wanted = [tree for tree in trees if tree not in self._trees]
        for tree, found in zip(wanted, self.reader.read(wanted), strict=True):
            if found is None or found.kind != "tree":
                raise damaged(f"tree {tree} is missing or corrupt")
            self._trees[tree] = found.data

    def commit(self, name: str) -> CommitLinks | None:
        return self.commits([name])[0]

    def beneath(self, tip: str | None, commits: Sequence[str]) -> set[str]:
        """Return the commits that `tip` reaches by way of these alone. Pass them oldest first."""
        reached = {tip}
        for commit in reversed(commits):
            if commit in reached and (links := self.commit(commit)):
                reached.update(links.parents)
        return {commit for commit in commits if commit in reached}

    def tree_of(self, commit: str | None) -> str:
        """Return a commit's tree, or the empty tree if there is no such commit."""
        links = self.commit(commit) if commit else None
        return links.tree if links else self.empty_tree

    def tree_before(self, commit: CommitLinks) -> str:
        """Return the tree of a commit's first parent, or the empty tree if that is not here."""
        return self.tree_of(commit.parents[0] if commit.parents else None)

    def commits(self, names: Sequence[str]) -> list[CommitLinks | None]:
        # A running git can miss a rewrite of packed-refs that keeps its size, inode and second.
        of_refs = any(name.startswith("refs/") for name in names)
        if of_refs and (packed := self._when_refs_were_packed()) != self._refs_packed:
            self._refs_packed = packed
            self.reader.close()
        return [
            _links(found) if found and found.kind == "commit" else None for found in self.reader.read(names)
        ]

    def add_blob(self, data: bytes) -> str:
        return self.writer.add(NewObject(b"blob", data))

    def add_tree(self, listing: Listing) -> str:
        entries = sorted_tree_items(cast("dict[bytes, tuple[int, ObjectID]]", listing), False)
        # One join, since a shelf has a thousand entries and Tree.add takes three times as long.
        return self._add_encoded_tree(
            b"".join([b"%o %b\0%b" % (m, name, unhexlify(oid)) for name, m, oid in entries])
        )

    def _add_encoded_tree(self, data: bytes) -> str:
        written = self.writer.add(NewObject(b"tree", data))
        self._trees[written] = data
        return written

    def swap_entries(self, tree: str, old: Listing, new: Listing) -> str | None:
        """Return the tree with new ids, without encoding it again, or None if more than ids change."""
        data = self._trees[tree]
        for name, (mode, oid) in new.items():
            start = b"%o %b\0" % (mode, name)
            found = start + unhexlify(old[name][1]) if name in old else b""
            if not found or old[name][0] != mode or data.count(found) != 1:
                return None
            data = data.replace(found, start + unhexlify(oid))
        return self._add_encoded_tree(data)

    def add_commit(self, tree: str, parents: Sequence[str], message: str, seconds: int) -> str:
        if tree == self.empty_tree:  # git reads it without a copy, but fsck wants one
            self.add_tree({})
        commit = Commit()
        commit.tree = ObjectID(tree.encode())
        commit.parents = [ObjectID(parent.encode()) for parent in parents]
        commit.author = commit.committer = self.identity
        commit.author_time = commit.commit_time = seconds
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.replace("\0", "").encode(errors="replace") + b"\n"
        return self.writer.add(NewObject(b"commit", commit.as_raw_string()))

    def expire(self, oid: str) -> None:
        """Date a loose object back, so that git's next gc drops it if nothing refers to it."""
        with contextlib.suppress(OSError):
            os.utime(self.writer.loose_path(oid), (1, 1))

    def delete(self, oid: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.writer.loose_path(oid))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Objects]:
        """Yield a throwaway layer: it reads this database, and what is written to it vanishes."""
        with temporary_folder() as folder:
            os.mkdir(f"{folder}/info")
            os.mkdir(f"{folder}/pack")
            with open(f"{folder}/info/alternates", "wb") as alternates:
                alternates.write(quoted(self.folder) + b"\n")
            git = self.git.with_env(GIT_OBJECT_DIRECTORY=folder)
            with contextlib.closing(Objects(git, folder, self.format.name, durable=False)) as layer:
                yield layer
