"""Sessions that only took lines out of test files, so that no line of a commit leads to them."""

from collections import Counter

from gitsnap.compare.definitions import may_define_tests
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView, differences
from gitsnap.history.authors import read_courses
from gitsnap.history.line_matching import read_lines
from gitsnap.store.catalog import Catalog

_MOST_SESSIONS = 200
_MOST_FILES = 100


def removers(objects: Objects, catalog: Catalog, trees: tuple[str, str], known: list[str]) -> list[str]:
    """Return the sessions that removed what is lost between two trees, unless those `known` did."""
    paths = [c.path for c in differences(objects.git, *trees) if c.old and may_define_tests(c.path)]

    def lost(old: str, new: str, among: list[str]) -> Counter[tuple[str, bytes]]:
        views, found = (TreeView(objects, old), TreeView(objects, new)), Counter[tuple[str, bytes]]()
        for path in among:
            if (before := views[0].file(path)) != (after := views[1].file(path)):
                found.update((path, line) for line in read_lines(objects, before) if line.strip())
                found.subtract((path, line) for line in read_lines(objects, after))
        return +found

    unexplained = lost(*trees, paths[:_MOST_FILES])
    paths = list({path for path, _ in unexplained})
    others = [name for name, header in catalog.headers.items() if name not in known and not header.is_run]
    names = []
    for name, course in (
        list(read_courses(objects, catalog, known + others[:_MOST_SESSIONS])) if paths else ()
    ):
        removed = lost(course.first.tree, course.last.tree, paths)
        has_switched = course.first.head != course.last.head and not course.history.commits
        if name in known:
            unexplained -= removed
        elif removed and removed <= unexplained and not has_switched:
            added = lost(course.last.tree, course.first.tree, paths)
            if not added & lost(course.last.tree, trees[1], paths):  # else it is work that went elsewhere
                unexplained -= removed
                names.append(name)
    return names[::-1]
