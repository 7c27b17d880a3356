"""Carrying the inner repositories' files from one snapshot's tree over to another's."""

from gitsnap.git.objects import TREE, Objects

_Entry = tuple[int, bytes] | None


class _Clash(Exception):
    """Both changed the same entry."""


def rejoined(objects: Objects, outer: str, joined: str, new_outer: str) -> str | None:
    """Return `new_outer` with what `joined` has in place of parts of `outer`, or None if those changed too.

    It reads only the folders that both have changed.
    """
    try:
        merged = _merged(objects, *((TREE, tree.encode()) for tree in (outer, joined, new_outer)))
    except _Clash:
        return None
    return merged[1].decode() if merged else None


def _merged(objects: Objects, base: _Entry, ours: _Entry, theirs: _Entry) -> _Entry:
    if base in (ours, theirs):
        return theirs if base == ours else ours
    if any(side and side[0] != TREE for side in (base, ours, theirs)):
        raise _Clash
    old, joined, new = (objects.listing(side[1].decode()) if side else {} for side in (base, ours, theirs))
    for name in {name for name, _ in old.items() ^ joined.items()}:
        if entry := _merged(objects, old.get(name), joined.get(name), new.pop(name, None)):
            new[name] = entry
    return (TREE, objects.add_tree(new).encode()) if new else None
