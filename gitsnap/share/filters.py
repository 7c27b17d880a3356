"""Find content that a clean filter should have seen and did not. A filter may encrypt, so that stays here."""

from collections.abc import Callable, Collection, Iterable
from functools import cache, partial

from gitsnap.git.objects import Objects
from gitsnap.git.process import Git
from gitsnap.git.rules import filters_in_tree, filters_of, rule_files
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_safe_path, originals_of

UNFILTERED = "its filter was not run"
# What it takes out of a file, it uploads.
_HIDES_NOTHING = "lfs"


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
        self._names_one = cache(lambda oid: b"filter" in objects.blob(oid))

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

    def missed(self, paths: Collection[str], head: TreeView, *trees: TreeView) -> set[str]:
        """Return the paths that one of `trees` has in a new version, without the rule for their filter.

        A new spare copy, such as an editor's swap file, needs the filter of its original.
        """
        originals = {path: originals_of(path) for path in paths}
        filtered, found = self.due(set(paths).union(*originals.values()), [head]), set()
        due = {p for p in paths if p in filtered or (originals[p] & filtered and not head.file(p))}
        for tree in trees:
            new = {path for path in due if tree.file(path) not in (None, head.file(path))}
            found |= new - self._in_tree(tree, new)
        return found
