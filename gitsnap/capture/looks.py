"""Looks: which files have changed since the last one, with both sides of each kept in the private store.

A look remembers HEAD and the files that may differ from it. All others are as HEAD has them.
"""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitsnap.capture.capture import Sighting
from gitsnap.git.merging import PendingMerge, pending_merge
from gitsnap.git.nesting import root_of
from gitsnap.git.objects import GITLINK, Entry, git_mode
from gitsnap.git.rules import ancestors, ignored, link_above
from gitsnap.git.trees import TreeView, differences
from gitsnap.policy import is_rebuilt, is_secret_name
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.store.names import now_ms
from gitsnap.store.records import FileStep, InnerRepository, Side
from gitsnap.system.births import born_before
from gitsnap.system.reading import NotReadable, is_settled, read_file, signature

_ABSENT: tuple[int, ...] = ()
MergeIn = tuple[str, PendingMerge]  # with the path of its inner repository, or ""


class SeenFile(NamedTuple):
    """A file at the last look. With no `signature`, it was too new to be trusted by one."""

    signature: tuple[int, ...] | None
    side: Side | None


def committed_side(entry: Entry | None) -> Side | None:
    return Side(entry.mode, entry.oid, exact=False) if entry and entry.mode != GITLINK else None


def same_side(one: Side | None, other: Side | None) -> bool:
    """Return whether two sides are known to be alike. Git's version has no permissions to compare."""
    if one is None or other is None:
        return one is other
    modes = (
        (one.mode, other.mode) if one.exact and other.exact else (git_mode(one.mode), git_mode(other.mode))
    )
    return one.oid is not None and one.oid == other.oid and modes[0] == modes[1]


class Look:
    """One look. Hold both locks from making it until `save`, and record its changes before that."""

    def __init__(self, repo: Repo, kept_in: state_files.StateKind = state_files.LAST_LOOK) -> None:
        self._repo = repo
        self._cache = Cache(repo.state(kept_in))
        last = self._cache.old
        self.is_first = not last
        self.last_head: str | None = last.get("head")
        self.last_scan_ns: int = last.get("scanned", 0)
        self.head, self._scanned_ns = self.last_head, self.last_scan_ns
        self.last_inner = {row[0]: InnerRepository(*row) for row in last.get("inner", ())}
        self.inner = self.last_inner
        self._merges: tuple[MergeIn, ...] = last.get("merges", ())
        self._earlier_merges: tuple[MergeIn, ...] = last.get("earlier merges", ())
        self._last_merges = self._merges
        self._ignored_folders: tuple[str, ...] = last.get("ignored folders", ())
        self._inodes: dict[str, int] = last.get("ignored inodes", {})
        self._files = {
            path: SeenFile(seen, side and Side(*side)) for path, (seen, side) in last.get("files", {}).items()
        }
        self._views: dict[str | None, TreeView] = {}
        self.changes: list[FileStep] = []
        self.vanished: tuple[str, ...] = ()
        self.unsaved: set[str] = set()

    def merges_of_the_turn(self) -> set[MergeIn]:
        """Return the merges that stand unfinished, or did at the last look, but not when the turn began."""
        return {*self._last_merges, *self._merges}.difference(self._earlier_merges)

    def committed(self, path: str, *, last: bool) -> Side | None:
        """Return a file as its repository's HEAD has it: now, or at the `last` look."""
        inner, objects = self.last_inner if last else self.inner, self._repo.shared.objects
        root = root_of(path, inner)
        key = inner[root].head_tree if root else self.last_head if last else self.head
        if key not in self._views:
            self._views[key] = TreeView(
                objects, self._inner_tree(inner[root]) if root else objects.tree_of(key)
            )
        return committed_side(self._views[key].file(path[len(root) + 1 :] if root else path))

    def versions(self, paths: Iterable[str]) -> Iterator[tuple[str, int, int, str]]:
        """Yield the path, size, mtime in nanoseconds and blob id of those files whose content it kept."""
        for path in paths:
            seen, side = self._files.get(path, (None, None))
            if seen and side and side.oid:
                yield path, seen[2], seen[3], side.oid

    def _large_versions(self) -> dict[str, tuple[int, ...]]:
        """Return the size and mtime, which a move keeps, of each file that is too large to be copied."""
        return {
            path: seen[2:4]
            for path, (seen, side) in self._files.items()
            if seen and side and not side.oid and not self._repo.settings.excluded(path)
        }

    def _inner_tree(self, inner: InnerRepository | None) -> str:
        objects = self._repo.shared.objects
        return inner.head_tree if inner and objects.find(inner.head_tree) else objects.empty_tree

    def _at_inner_heads(self, watched: frozenset[str]) -> None:
        """Note the clean files that changed because an inner repository came, went or moved its HEAD."""
        for root in sorted(self.inner.keys() | self.last_inner.keys()):
            old, new = self.last_inner.get(root), self.inner.get(root)
            if old and new and old.head_tree == new.head_tree:
                continue
            with contextlib.suppress(OSError):
                if not old and is_settled(os.lstat(f"{self._repo.root}/{root}"), self.last_scan_ns):
                    continue  # it was there, unseen
            for inside, *entries in differences(self._repo.git, self._inner_tree(old), self._inner_tree(new)):
                path, before, after = f"{root}/{inside}", *map(committed_side, entries)
                if not old:  # the outer repository may have had it
                    before = self.committed(path, last=True)
                if path not in watched and before != after and (new or self._is_gone(path)):
                    self.changes.append(FileStep(path, before, after))

    def at_paths(self, paths: Iterable[str]) -> None:
        """Look at the files that an edit tool names, and at nothing else."""
        started_ns = now_ms() * 10**6
        for path in paths:
            self._look_at(path, started_ns, may_be_unlisted=True)

    def at_everything(self, sighting: Sighting, *, forget_clean: bool = False) -> None:
        """Look at all that a scan found. `forget_clean` stops watching files that HEAD can answer for."""
        listed = sighting.uncommitted | sighting.protected
        stored = TreeView(self._repo.shared.objects, sighting.stored_tree) if sighting.stored_tree else None
        watched = listed | self._files.keys() | sighting.logs
        large = self._large_versions()
        for path in sorted(watched - sighting.logs):
            self._look_at(path, sighting.started_ns, path in sighting.protected, stored)
        remaining = set(self._large_versions().values()) if large else set()
        self.unsaved = {path for path, version in large.items() if version not in remaining}
        if sighting.head != self.last_head and not self.is_first:
            trees = map(self._repo.shared.objects.tree_of, (self.last_head, sighting.head))
            moved = differences(self._repo.git, *trees)
            sides = ((path, committed_side(old), committed_side(new)) for path, old, new in moved)
            self.changes += [
                FileStep(path, old, new) for path, old, new in sides if path not in watched and old != new
            ]
        self.inner = {inner.path: inner for inner in sighting.inner}
        if not self.is_first:
            self._at_inner_heads(watched)
        places = [
            ("", self._repo.git_dir, sighting.head),
            *((i.path, i.git_dir, i.head) for i in sighting.inner),
        ]
        self._merges = tuple(
            (root, merge)
            for root, git_dir, head in places
            if git_dir and (merge := pending_merge(git_dir, head))
        )
        if forget_clean:
            self._earlier_merges = self._merges
            self._files = {path: seen for path, seen in self._files.items() if path in listed}
        gone = (folder for folder in self._ignored_folders if folder not in sighting.ignored_folders)
        self.vanished = tuple(f for f in gone if not self._inode(f) and not self._was_moved(f, sighting))
        self._ignored_folders = sighting.ignored_folders
        self._inodes = {folder: self._inode(folder) for folder in self._ignored_folders}
        if self.changes or self.is_first or forget_clean or sighting.head != self.last_head:
            self.head, self._scanned_ns = sighting.head, sighting.started_ns

    def _inode(self, folder: str) -> int:
        """Return a folder's inode number, or 0 if nothing is there."""
        try:
            return os.lstat(f"{self._repo.root}/{folder.rstrip('/')}").st_ino
        except OSError:
            return 0

    def _was_moved(self, folder: str, sighting: Sighting) -> bool:
        """Return whether an ignored folder is here under another name. A new one may reuse its inode."""
        places = {above for change in self.changes if change.after for above in ancestors(change.path)}
        places.update(path for path in sighting.ignored_folders if not is_rebuilt(path))  # whose loss is told
        same = (path for path in places if self._inode(path) == self._inodes.get(folder))
        return any(born_before(self._repo.root, same, self.last_scan_ns // 10**6))

    def _look_at(
        self, path: str, started_ns: int, may_be_unlisted: bool, stored: TreeView | None = None
    ) -> None:
        """Note how a path differs from the last look. One that `may_be_unlisted` can be old, yet unseen."""
        known, info = self._files.get(path), self._stat(path)
        present = signature(info) if info else _ABSENT
        if known and known.signature == present:
            return
        side = self._read(path, info, stored) if info else None
        # Of a file that is not read, the signature is all there is to go by.
        trusted = info is None or is_settled(info, started_ns) or (side and side.oid is None)
        self._files[path] = SeenFile(present if trusted else None, side)
        if known:
            before = known.side
        elif self.is_first or (may_be_unlisted and info and is_settled(info, self.last_scan_ns)):
            return
        else:
            before = self.committed(path, last=True)
            is_unwatched = may_be_unlisted and side and not before and not self._repo.settings.protected(path)
            if is_unwatched and (
                self._repo.tracked_only or ignored(self._repo.git, [path], even_if_tracked=True)
            ):
                return
        if not same_side(before, side):
            self.changes.append(FileStep(path, before, side))

    def _is_gone(self, path: str) -> bool:
        return not self._stat(path) or bool(link_above(self._repo.root, path))

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            info = os.lstat(f"{self._repo.root}/{path}")
        except OSError:
            return None
        return None if stat.S_ISDIR(info.st_mode) else info

    def _read(self, path: str, info: os.stat_result, stored: TreeView | None) -> Side | None:
        """Return the file as it is now, and keep its content unless `stored` or a setting says not to."""
        repo, settings = self._repo, self._repo.settings
        if link_above(repo.root, path):
            return None
        if not settings.excluded(path) and (settings.protected(path) or not is_secret_name(path)):
            with contextlib.suppress(NotReadable):
                content = read_file(f"{repo.root}/{path}", settings.max_file_size)
                if content is None:
                    return None
                repo.private.create()
                entry = stored.file(path) if stored else None
                if entry and entry.oid == repo.private.objects.blob_id(content.data):
                    return Side(content.info.st_mode, entry.oid)
                return Side(content.info.st_mode, repo.private.objects.add_blob(content.data))
        return Side(info.st_mode, None)

    def save(self, session_uid: str) -> None:
        """Make this the last look. It goes when that session is purged, and with it the copies it keeps."""
        if self._scanned_ns:  # without a scan behind it, HEAD could not answer for the other files
            files = {path: (seen, side and tuple(side)) for path, (seen, side) in self._files.items()}
            state = {"head": self.head, "scanned": self._scanned_ns, "ignored folders": self._ignored_folders}
            self._cache.save(
                {
                    "session": session_uid,
                    **state,
                    "ignored inodes": self._inodes,
                    "merges": self._merges,
                    "earlier merges": self._earlier_merges,
                    "files": files,
                    "inner": tuple(map(tuple, self.inner.values())),
                },
                must=True,
            )
