"""Applying some of a session's changes to a commit's tree, with the others left out."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gitsnap.git.objects import EXECUTABLE, FILE, Entry, Objects
from gitsnap.git.rules import ancestors, merge_text
from gitsnap.git.trees import Difference, TreeView, patch_tree


class Omitted(NamedTuple):
    """A change that was left out: by a dropped `ref`, or with none for the `reason` given."""

    change: Difference
    ref: str | None
    reason: str


class ReplayConflictError(Exception):
    """A change does not apply without those that were left out of `path`."""

    def __init__(self, path: str) -> None:
        self.path = path


class Replay:
    """A tree that grows change by change, in a throwaway layer."""

    def __init__(self, objects: Objects, tree: str) -> None:
        self.objects = objects
        self.tree = tree
        self.omitted: dict[str, list[Omitted]] = defaultdict(list)

    def omit(self, changes: Iterable[Difference], reason: str, ref: str | None = None) -> None:
        for change in changes:
            self.omitted[change.path].append(Omitted(change, ref, reason))

    def file(self, path: str) -> Entry | None:
        return TreeView(self.objects, self.tree).file(path)

    def merged(self, ours: Entry | None, *changes: Difference) -> Entry | None:
        """Return a file after these changes, each as a three-way merge."""
        for path, base, theirs in changes:
            if ours in (base, theirs):
                ours = theirs
                continue
            if not (ours and base and theirs) or not {ours.mode, base.mode, theirs.mode} <= {
                FILE,
                EXECUTABLE,
            }:
                raise ReplayConflictError(path)
            oid = theirs.oid if ours.oid == base.oid else ours.oid
            if len({ours.oid, base.oid, theirs.oid}) == 3:
                self.objects.flush()
                text = merge_text(self.objects.git, *(self.objects.blob(e.oid) for e in (ours, base, theirs)))
                if text is None:
                    raise ReplayConflictError(path)
                oid = self.objects.add_blob(text)
                self.objects.flush()  # a blob cannot be read back before that
            ours = Entry(ours.mode if base.mode == theirs.mode else theirs.mode, oid)
        return ours

    def fits_after(self, change: Difference, omitted: Iterable[Omitted]) -> bool:
        try:
            self.merged(self.file(change.path), *(other.change for other in omitted), change)
        except ReplayConflictError:
            return False
        return True

    def lacks(self, change: Difference) -> bool:
        """Return whether the tree surely lacks a change: it would still apply, and make a difference."""
        present = self.file(change.path)
        return self.fits_after(change, ()) and self.merged(present, change) != present

    def holds(self, change: Difference) -> bool:
        """Return whether the tree surely has a change: it would apply, and make no difference."""
        return self.fits_after(change, ()) and not self.lacks(change)

    def put(self, files: dict[str, Entry | None]) -> None:
        """Set these files. One may not take the place of a folder that stays, nor the other way round."""
        view = TreeView(self.objects, patch_tree(self.objects, self.tree, dict.fromkeys(files)))
        for path in (path for path, entry in files.items() if entry):
            if blocker := next(filter(view.file, ancestors(path)), None):
                raise ReplayConflictError(blocker)
            if view.entry(path):
                raise ReplayConflictError(next((p for p in self.omitted if p.startswith(f"{path}/")), path))
        self.tree = patch_tree(self.objects, self.tree, files)
