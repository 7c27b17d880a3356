"""Reading, patching and comparing trees, at a cost in proportion to the change."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gitsnap.git.churn import for_counting_lines
from gitsnap.git.objects import TREE, Entry, Listing, Objects
from gitsnap.git.process import Git, nul_split
from gitsnap.git.reader import damaged

Changes = Mapping[str, Entry | None]

# Git still pairs identical files past this, but stops comparing all with all.
_RENAME_LIMIT = 1000
# Each swap searches the whole tree, so past this many it is quicker to encode it afresh.
_MOST_SWAPS = 32


class Difference(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class FileStat(NamedTuple):
    status: str
    path: str
    old_path: str | None
    insertions: int | None
    deletions: int | None


class TreeView:
    """Looks up paths in one tree, reading each folder once."""

    def __init__(self, objects: Objects, tree: str) -> None:
        self._objects = objects
        self.tree = tree
        self._folders: dict[str, Listing] = {}

    def entry(self, path: str) -> Entry | None:
        if not path:
            return Entry(TREE, self.tree)
        parent, _, name = path.rpartition("/")
        unread = []
        folder = parent
        while folder not in self._folders:
            unread.append(folder)
            if not folder:
                break
            folder = folder.rpartition("/")[0]
        for folder in reversed(unread):
            above = self.entry(folder)  # its own folder has been read by now
            self._folders[folder] = self._objects.listing(above.oid) if above and above.mode == TREE else {}
        found = self._folders[parent].get(os.fsencode(name))
        return Entry(found[0], found[1].decode()) if found else None

    def below(self, prefix: str) -> TreeView:
        """Return a view of the folder `prefix`, which may end in a slash and need not exist."""
        if not prefix:
            return self
        found = self.entry(prefix.rstrip("/"))
        return TreeView(
            self._objects, found.oid if found and found.mode == TREE else self._objects.empty_tree
        )

    def file(self, path: str) -> Entry | None:
        found = self.entry(path)
        return None if found is None or found.mode == TREE else found


def head_view(objects: Objects, head: str | None) -> TreeView:
    """Return a view of HEAD's files. It is kept, with the folders read so far, for the next look."""
    if head is None:
        return TreeView(objects, objects.empty_tree)
    view: TreeView | None = objects.opened.get(key := f"HEAD {head}")
    if view is None:
        if (links := objects.commit(head)) is None:
            raise damaged(f"HEAD's commit {head} is missing")
        view = TreeView(objects, links.tree)
    objects.keep_open(key, view)
    return view


class _Patch:
    """The changes to one folder. `tree` is its id before them, and then after; None if it holds nothing."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.tree: str | None = None
        self.listing: Listing = {}
        self.files: dict[bytes, Entry | None] = {}
        self.folders: dict[bytes, _Patch] = {}


def patch_tree(
    objects: Objects, tree: str, changes: Changes, written: dict[str, str | None] | None = None
) -> str:
    """Set or remove files, and note in `written` the new id of each folder above them."""
    # Unlike dulwich's patcher, this lets a file and a folder trade places, and does not recurse.
    if not changes:
        return tree
    patches = _by_folder(changes)
    patches[0].tree = tree
    for patch in patches:
        patch.listing = objects.listing(patch.tree) if patch.tree else {}
        for name, inner in patch.folders.items():
            mode, oid = patch.listing.get(name, (0, b""))
            inner.tree = oid.decode() if mode == TREE else None
        objects.load_trees([inner.tree for inner in patch.folders.values() if inner.tree])
    for patch in reversed(patches):
        patch.tree = _apply(objects, patch)
        if written is not None:
            written[patch.path] = patch.tree
    return patches[0].tree or objects.add_tree({})


def _by_folder(changes: Changes) -> list[_Patch]:
    """Return a patch for each folder concerned, the outer before the inner."""
    patches = {"": _Patch("")}
    for path, entry in changes.items():
        parent, _, name = path.rpartition("/")
        new = []
        folder = parent
        while folder not in patches:
            new.append(folder)
            folder = folder.rpartition("/")[0]
        for folder in reversed(new):
            outer, _, inner = folder.rpartition("/")
            patches[folder] = patches[outer].folders[os.fsencode(inner)] = _Patch(folder)
        patches[parent].files[os.fsencode(name)] = entry
    return list(patches.values())


def _apply(objects: Objects, patch: _Patch) -> str | None:
    listing = patch.listing
    placed: Listing = {}
    gone = set()
    for name, inner in patch.folders.items():
        if inner.tree is not None:
            placed[name] = (TREE, inner.tree.encode())
        elif name in listing and listing[name][0] == TREE:
            gone.add(name)
    for name, entry in patch.files.items():
        if entry is not None:
            placed[name] = (entry.mode, entry.oid.encode())
        elif name in listing and listing[name][0] != TREE:
            gone.add(name)
    only_ids_may_change = not gone and 0 < len(placed) <= _MOST_SWAPS
    if patch.tree and only_ids_may_change and (swapped := objects.swap_entries(patch.tree, listing, placed)):
        return swapped
    listing = {name: entry for name, entry in listing.items() if name not in gone} | placed
    return objects.add_tree(listing) if listing else None


def parse_raw(meta: str, path: str) -> Difference:
    old_mode, new_mode, old_oid, new_oid, _ = meta[1:].split(" ")
    return Difference(path, entry_or_none(old_mode, old_oid), entry_or_none(new_mode, new_oid))


def entry_or_none(mode: str, oid: str) -> Entry | None:
    return Entry(int(mode, 8), oid) if mode.strip("0") else None


_DIFF = ("diff-tree", "-r", "-z", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


def differences(git: Git, old: str, new: str) -> list[Difference]:
    if old == new:
        return []
    fields = nul_split(git.without_index().run(*_DIFF, "--raw", "--no-renames", old, new))
    return [parse_raw(meta, path) for meta, path in zip(fields[::2], fields[1::2], strict=True)]


def exact_renames(git: Git, commit: str, most: int) -> Iterator[tuple[str, Difference]]:
    """Yield the old path and the change of each file that the `most` newest commits only moved."""
    git = git.without_index()
    commits = git.run("rev-list", f"--max-count={most}", commit, "--")
    options = ("--stdin", "--no-commit-id", "--raw", "-M100%", "--diff-filter=R")
    fields = nul_split(git.run(*_DIFF, *options, feed=commits))
    for meta, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        yield old, parse_raw(meta, new)


def file_stats(git: Git, old: str, new: str, *, renames: bool = True) -> list[FileStat]:
    """Return what changed in each file. Line counts are None for binary and huge files."""
    if old == new:
        return []
    git = for_counting_lines(git)
    pairing = ("-M", f"-l{_RENAME_LIMIT}") if renames else ()
    fields = iter(nul_split(git.run(*_DIFF, "--raw", "--numstat", *pairing, old, new)))
    statuses: list[str] = []
    stats: list[FileStat] = []
    for field in fields:
        if field.startswith(":"):
            statuses.append(field.rpartition(" ")[2][0])
            next(fields)
            if statuses[-1] == "R":
                next(fields)
            continue
        added, removed, path = field.split("\t", 2)
        old_path, path = (None, path) if path else (next(fields), next(fields))
        counts = (None, None) if added == "-" else (int(added), int(removed))
        stats.append(FileStat(statuses[len(stats)], path, old_path, *counts))
    return stats


def patches(git: Git, old: str, new: str, *, most_per_file: int) -> Iterator[str]:
    """Yield one patch for each of `file_stats`, in its order, cut at `most_per_file` bytes."""
    git = git.without_index().with_config("core.bigFileThreshold=1m", "core.quotePath=false")
    command = (*_DIFF, "-p", "-M", f"-l{_RENAME_LIMIT}", old, new)
    with git.start(*command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        title, text = b"", bytearray()
        for line in process.stdout:
            # A file that changed type gets two patches under one title.
            if line.startswith(b"diff --git ") and line != title:
                if title:
                    yield _bounded(text, most_per_file)
                title, text = line, bytearray()
            if len(text) <= most_per_file:
                text += line
        if title:
            yield _bounded(text, most_per_file)


def _bounded(text: bytearray, most: int) -> str:
    shown = text[:most].decode(errors="replace")
    return shown if len(text) <= most else shown + "\n[cut: see the rest with git snap diff]\n"


def all_files(git: Git, tree: str) -> dict[str, Entry]:
    files = {}
    for line in nul_split(git.run("ls-tree", "-r", "-z", "--full-tree", tree)):
        meta, _, path = line.partition("\t")
        mode, _, oid = meta.split(" ")
        files[path] = Entry(int(mode, 8), oid)
    return files


def blobs_in(objects: Objects, tree: str) -> set[str]:
    return {entry.oid for entry in all_files(objects.git, tree).values()}
