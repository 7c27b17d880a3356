"""Read the other side's copy of a session, and tell which copy is newer."""

from collections.abc import Mapping
from typing import NamedTuple

from gitsnap.git.objects import Objects
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move
from gitsnap.store.codec import Oid, decode
from gitsnap.store.names import SHELVES, session_ref
from gitsnap.store.notes import Lines, uid_of
from gitsnap.store.shelf import Shelf, follows
from gitsnap.store.verify import pointers


class Copy(NamedTuple):
    """The header field that names a shelf's original commit, where a push withheld something from it."""

    copy_of: Oid | None = None


def original_of(shelf: Shelf) -> str:
    """Return the commit that the shelf has where it was written."""
    return decode(Copy, shelf.fields).copy_of or shelf.commit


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
    """Return the status of the receiver's copy, and the shelves that it should take."""
    newer, older = [], []
    for leaf, shelf in offered.items():
        other = held.get(leaf)
        if other is None or (
            shelf.header.writes > other.header.writes and follows(shelf.header, other.header)
        ):
            newer.append(leaf)
        elif other.header.writes > shelf.header.writes and follows(other.header, shelf.header):
            older.append(leaf)
        elif original_of(other) != original_of(shelf):
            return "diverged", []
    if newer:
        return "updated" if held else "new", newer
    return "behind" if older else "up-to-date", []


def have_parted(original: Mapping[str, Shelf], copy: Mapping[str, Shelf]) -> bool:
    """Return whether both were written to, on any shelves. `original` is the writer's, so it lacks none."""
    (_, newer_here), (_, newer_there) = compare(original, copy), compare(copy, original)
    return bool(newer_here and newer_there)


def loses_records(offered: Mapping[str, Shelf], held: Mapping[str, Shelf]) -> bool:
    """Return whether taking `offered` could cost a record, or the part of one that a push withheld."""
    return any(
        record_id not in offered[leaf] or original_of(offered[leaf]) != offered[leaf].commit
        for leaf in offered.keys() & held.keys()
        for record_id in held[leaf].ids()
    )


def dropped_briefs(notes: Lines, briefs: Mapping[str, Shelf]) -> dict[str, dict[str, str | None]]:
    """Return edits that remove the note lines of briefs that left their shelves. `briefs` goes by uid."""

    def is_dropped(key: str) -> bool:
        shelf, record_id = briefs.get(uid_of(key)), key.partition("/")[2]
        return shelf is not None and record_id != "" and record_id not in shelf

    return {
        commit: gone for commit, lines in notes.items() if (gone := dict.fromkeys(filter(is_dropped, lines)))
    }


def ref_moves(name: str, taken: Mapping[str, Shelf], held: Mapping[str, str]) -> list[Move]:
    """Return the moves that update a receiver's refs, `held`. A reopened session loses its `post`."""
    tips: dict[str, str | None] = {leaf: shelf.commit for leaf, shelf in taken.items()}
    if "log" in taken:
        tips.update({"post": None, **pointers(taken["log"])})
    return [
        Move(session_ref(name, leaf), held.get(leaf), tip)
        for leaf, tip in tips.items()
        if held.get(leaf) != tip
    ]
