"""A commit with its trees but no file: all that git needs to leave out what another side has."""

from gitsnap.git.objects import TREE, Objects
from gitsnap.git.process import lines_of


def packed_outline(objects: Objects, commit: str, tree: str) -> bytes:
    """Return a pack of the commit, its tree, and the trees directly in that."""
    inner = (oid.decode() for mode, oid in objects.listing(tree).values() if mode == TREE)
    return objects.git.run("pack-objects", "--stdout", "-q", feed=lines_of([commit, tree, *inner]))


def unpack_outline(objects: Objects, pack: bytes) -> None:
    """Add a pack's objects, unless it is empty or damaged."""
    if pack:
        objects.git.attempt("unpack-objects", "-q", feed=pack)
