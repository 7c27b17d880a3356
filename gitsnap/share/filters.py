"""Find content that a clean filter should have seen and did not. A filter may encrypt, so that stays here."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, partial
from posixpath import basename
from stat import S_ISREG

from gitsnap.git.config import read_config
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.process import Git
from gitsnap.git.rules import filters_in_tree, filters_of, rule_files
from gitsnap.git.trees import TreeView, differences, exact_renames
from gitsnap.policy import is_safe_path, originals_of
from gitsnap.store.records import ExactFile

UNFILTERED = "its filter was not run"
# What it takes out of a file, it uploads.
_HIDES_NOTHING = "lfs"
_MOST_COMMITS = 100
# Cipher text is binary, or encoded in a long run.
_MAY_BE_ENCRYPTED = r"[\0-\x08\ufffd]|[A-Za-z\d+/=_-]{24}"


def _share_no_line(objects: Objects, *entries: Entry | None) -> bool:
    """Return whether a new and an old version have content, and are as unlike as plain and cipher text."""
    blobs = (objects.blob(entry.oid) if entry and S_ISREG(entry.mode) else b"" for entry in entries)
    new, old = (set(blob.splitlines()) - {b""} for blob in blobs)
    # Any edit of a single line leaves none in common.
    is_telling = len(old) > 1 or re.search(_MAY_BE_ENCRYPTED, b"".join(old).decode(errors="replace"))
    return bool(new and is_telling) and new.isdisjoint(old)


class Filters:
    """Which paths have a filter, in trees and, given `work_tree`, there now. Git is asked once for each.

    The rules of the trees at a session's `start` hold all through it, even if their loss is committed.
    """

    def __init__(
        self, objects: Objects, work_tree: Git | None = None, start: Collection[TreeView] = ()
    ) -> None:
        self._objects = objects
        self._work_tree = work_tree
        self._start = start
        self._known: dict[object, dict[str, bool]] = {}
        self._plain: set[Entry | None] = set()
        self._is_unlike = cache(partial(_share_no_line, objects))
        self._names_one = cache(lambda oid: b"filter" in objects.blob(oid))
        self._renames = cache(lambda commit: list(exact_renames(objects.git, commit, _MOST_COMMITS)))
        self._deleted = cache(lambda *trees: [d for d in differences(objects.git, *trees) if not d.new])

    @cached_property
    def _is_any_set_up(self) -> bool:
        keys = read_config(self._objects.git, r"^filter\.")
        return any(not key.startswith(f"filter.{_HIDES_NOTHING}.") for key in keys)

    def _asking(self, key: object, paths: set[str], ask: Callable[[set[str]], dict[str, str]]) -> set[str]:
        known = self._known.setdefault(key, {})
        if new := paths - known.keys():
            names = ask(new)
            known.update((path, names.get(path, _HIDES_NOTHING) != _HIDES_NOTHING) for path in new)
        return set(filter(known.get, paths))

    def _in_tree(self, tree: TreeView, paths: set[str]) -> set[str]:
        key = frozenset(rule_files(tree, paths, ".gitattributes").items())
        return self._asking(key, paths, partial(filters_in_tree, self._objects.git, self._objects, tree))

    def due(self, paths: Collection[str], trees: Iterable[TreeView] = ()) -> set[str]:
        """Return the paths that have a filter now, or get one from any of `trees`."""
        safe, found = set(filter(is_safe_path, paths)), set()
        if self._work_tree:
            found = self._asking(None, safe, partial(filters_of, self._work_tree.without_index()))
        for tree in (*self._start, *trees):
            if any(self._names_one(entry.oid) for entry in rule_files(tree, safe, ".gitattributes").values()):
                found |= self._in_tree(tree, safe)
        return found

    def _moved_out(
        self, paths: Collection[str], head: TreeView, trees: Collection[TreeView], commit: str | None
    ) -> set[str]:
        """Return the paths that took over the blob or the name of a filtered file that has gone."""
        if not paths or not self._is_any_set_up:
            return set()
        olds, found = (head, *self._start), set()
        for tree in trees:
            gone = [change for old in olds for change in self._deleted(old.tree, tree.tree)]
            filtered = self.due([change.path for change in gone], [head])
            names = set(map(basename, filtered))
            blobs = {change.old.oid for change in gone if change.old and change.path in filtered}
            for path in (path for path in paths if not all(old.file(path) for old in olds)):
                entries = filter(None, (view.file(path) for view in (head, *trees)))
                if basename(path) in names or any(entry.oid in blobs for entry in entries):
                    found.add(path)
        # Until it is added again, such a file has its filtered bytes in HEAD and its plain ones on the disk.
        renames = self._renames(commit) if commit else ()
        sources = {
            old: new.path for old, new in renames if new.path in paths and new.new == head.file(new.path)
        }
        return found.union(sources[old] for old in self.due(sources, [head]))

    def missed(
        self,
        paths: Collection[str],
        head: TreeView,
        *trees: TreeView,
        commit: str | None = None,
        exact: Iterable[ExactFile] = (),
    ) -> set[str]:
        """Return the paths that one of `trees` has in a new version that their filter did not see.

        A new spare copy, such as an editor's swap file, needs the filter of its original, and so does a
        file that was moved. `commit` is the one that `head` shows, for the moves that are committed.

        Git passes over a filter that is not set up, and many that hide nothing never are. So a file that
        has its rule counts only if the first tree's `exact` rows show it unconverted and unlike HEAD's.
        """
        originals = {path: originals_of(path) for path in paths}
        filtered, found = self.due(set(paths).union(*originals.values()), [head]), set[str]()
        due = {p for p in paths if p in filtered or (originals[p] & filtered and not head.file(p))}
        due |= self._moved_out(set(paths) - due, head, trees, commit)
        unconverted = due.intersection(row.path for row in exact if not row.filtered)
        for tree in trees:
            new = {path for path in due if tree.file(path) not in (None, head.file(path))}
            ruled = self._in_tree(tree, new)
            for path in ruled & unconverted if tree is trees[0] else ():
                if self._is_unlike(tree.file(path), head.file(path)):
                    self._plain.add(tree.file(path))  # it may stay staged when the filter is back
            found.update(path for path in new if path not in ruled or tree.file(path) in self._plain)
        return found
