"""Carrying the inner repositories' files from one snapshot's tree over to another's."""

from gitsnap.git.objects import TREE, Objects

_Entry = tuple[int, bytes] | None


def rejoined(objects: Objects, outer: str, joined: str, new_outer: str) -> str:
    """Return `new_outer` with what `joined` has in place of parts of `outer`.

    It reads only the folders that both have changed.
    """
    merged = _merged(objects, *((TREE, tree.encode()) for tree in (outer, joined, new_outer)))
    return merged[1].decode() if merged else objects.add_tree({})


def _merged(objects: Objects, base: _Entry, ours: _Entry, theirs: _Entry) -> _Entry:
    if base in (ours, theirs):
        return theirs if base == ours else ours
    if any(side and side[0] != TREE for side in (base, ours, theirs)):
        return ours  # an inner work tree, whatever its gitlink says now
    old, joined, new = (objects.listing(side[1].decode()) if side else {} for side in (base, ours, theirs))
    for name in {name for name, _ in old.items() ^ joined.items()}:
        if entry := _merged(objects, old.get(name), joined.get(name), new.pop(name, None)):
            new[name] = entry
    return (TREE, objects.add_tree(new).encode()) if new else None
