"""Two copies of one session: reading the other side's, and telling which is newer."""

from __future__ import annotations

from collections.abc import Mapping

from gitsnap.git.objects import Objects
from gitsnap.git.reader import damaged
from gitsnap.store.names import SHELVES
from gitsnap.store.shelf import Shelf, follows


def open_copy(objects: Objects, leaves: Mapping[str, str]) -> dict[str, Shelf]:
    shelves = {}
    for leaf in SHELVES:
        if leaf in leaves:
            shelf = Shelf.open(objects, leaves[leaf])
            if shelf is None or shelf.commit != leaves[leaf]:
                raise damaged(f"its {leaf} did not arrive, or is not a commit")
            shelves[leaf] = shelf
    if not shelves:
        raise damaged("it has no log")
    return shelves


def compare(offered: Mapping[str, Shelf], held: Mapping[str, Shelf]) -> tuple[str, list[str]]:
    """The status of the receiver's copy, and the shelves that it should take."""
    newer, older = [], []
    for leaf, shelf in offered.items():
        other = held.get(leaf)
        if other is None or (
            shelf.header.writes > other.header.writes and follows(shelf.header, other.header)
        ):
            newer.append(leaf)
        elif other.header.writes > shelf.header.writes and follows(other.header, shelf.header):
            older.append(leaf)
        elif other.commit != shelf.commit:
            return "diverged", []
    if newer:
        return "updated" if held else "new", newer
    return "behind" if older else "up-to-date", []
