"""Recognising the HTML report where it was written into the work tree."""

from collections.abc import Iterable

from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView
from gitsnap.model.review import PAGE_OPENING


def own_pages(objects: Objects, trees: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return the paths that hold a page, or nothing, in each tree. A shell empties the file first."""
    views = [TreeView(objects, tree) for tree in trees]
    pages = set()
    for path in paths:
        if path.lower().endswith((".html", ".htm")):
            contents = [objects.blob(entry.oid) for view in views if (entry := view.file(path))]
            if all(not content or content.startswith(PAGE_OPENING.encode()) for content in contents):
                pages.add(path)
    return pages
