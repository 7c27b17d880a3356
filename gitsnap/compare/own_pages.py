"""Recognising the HTML report where it was written into the work tree."""

from collections.abc import Iterable

from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView
from gitsnap.model.page import PAGE_OPENING

_OPENING = PAGE_OPENING.encode()


def own_pages(objects: Objects, trees: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return the paths that hold a page, or nothing, in each tree. A shell empties the file first."""
    views = [TreeView(objects, tree) for tree in trees]
    pages = set()
    for path in paths:
        if path.lower().endswith((".html", ".htm")):
            found = [objects.find(entry.oid) for view in views if (entry := view.file(path))]
            # A file that no tree holds was not captured, and may be anything.
            if found and all(blob and (not blob.data or blob.data.startswith(_OPENING)) for blob in found):
                pages.add(path)
    return pages
