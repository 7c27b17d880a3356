"""The trees of a capture, built by patching those of the last one."""

from collections.abc import Mapping
from typing import Any

from gitsnap.capture.staged import staged_changes
from gitsnap.capture.stored import StoredObjects
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.status import WorkTreeStatus
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo


class TreeBuilder:
    """A builder of the index's tree and then the work tree's. `last` is what the last capture saved."""

    def __init__(self, repo: Repo, objects: Objects) -> None:
        self._objects = objects
        self._cache = Cache(repo.state(state_files.FILES_CACHE), in_place=True)
        old = self._cache.old
        self._stored = StoredObjects(repo.shared.objects, old)
        # gc may have taken a tree that nothing refers to, and a crash may have torn any object.
        roots = (old["tree"], old["staged"]) if old else ()
        usable = roots and all(objects.writer.freshen(oid) or objects.find(oid) for oid in roots)
        self.last = old if usable and self._stored.are_whole() else {}
        self._new: dict[str, Any] = {}

    def index_tree(self, head_tree: str, status: WorkTreeStatus, index_key: str, rejected: set[str]) -> str:
        """Return the whole index as a tree, so that it can be cached whatever the settings withhold."""
        folders: dict[str, str | None] = {}
        if self.last.get("index") == (status.head, index_key):
            tree, folders = self.last["staged"], self.last["staged folders"]
        else:
            tree = patch_tree(self._objects, head_tree, staged_changes(status, rejected), folders)
        self._new = {"index": (status.head, index_key), "staged": tree, "staged folders": folders}
        return str(tree)

    def work_tree(self, index: TreeView, entries: dict[str, Entry | None]) -> str:
        """Return the index's tree with `entries` set or removed."""
        last, base, delta = self.last, self._new["staged"], entries
        folders: dict[str, str | None] = {}
        if last.get("staged") == base:  # patching the last capture's tree makes long-dirty files cost nothing
            base, folders, rows = last["tree"], dict(last["folders"]), last["rows"]
            delta = {p: entry for p, entry in entries.items() if p not in rows or rows[p] != entry}
            delta.update((path, index.file(path)) for path in rows if path not in entries)
        tree = patch_tree(self._objects, base, delta, folders)
        self._new.update(tree=tree, folders=folders, rows={p: e and tuple(e) for p, e in entries.items()})
        return tree

    def save(self, learned: Mapping[str, Any]) -> None:
        """Save the trees, and what was `learned` of files, for the next capture. Flush the objects first."""
        trees = filter(None, (*self._new["staged folders"].values(), *self._new["folders"].values()))
        blobs = (oid for _, oid, _ in learned.values())
        self._cache.save({**self._new, "files": learned, **self._stored.remember((*trees, *blobs))})
