"""`refs/notes/snapshots`: one line for each session or brief, on the commits concerned.

A line's key, in brackets, is the session's uid or `uid/brief id`. Lines are derived from records.
"""

import re
from collections.abc import Mapping, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.objects import FILE, Entry, Objects
from gitsnap.git.refs import Move
from gitsnap.git.trees import TreeView, all_files, patch_tree
from gitsnap.repo.repo import Repo
from gitsnap.store.names import NOTES_REF, now_ms
from gitsnap.store.records import BriefPart, Header, History
from gitsnap.store.session import StoredSession

# {commit: {key: line}}. In an edit, None removes the line.
Lines = dict[str, dict[str, str]]
Edits = Mapping[str, Mapping[str, str | None]]

_MAX_NOTE_BYTES = 1 << 20
_ATTEMPTS = 5


def one_line(text: str, most: int = 100) -> str:
    first = text.strip().partition("\n")[0][: most + 1]
    first = "".join(char if char.isprintable() else " " for char in first).strip()
    return first if len(first) <= most else first[: most - 3] + "..."


def session_line(name: str, header: Header) -> tuple[str, str]:
    return header.uid, f"session {name} [{header.uid}] {one_line(header.message)}".rstrip()


def brief_line(name: str, uid: str, record_id: str, brief: BriefPart) -> tuple[str, str]:
    key = f"{uid}/{record_id}"
    return key, f"brief {brief.number} of {name} [{key}] {one_line(brief.goal)}"


def uid_of(key: str) -> str:
    return key.partition("/")[0]


def derived_lines(session: StoredSession) -> Lines:
    """Return the lines of notes that the session's records call for."""
    lines: Lines = {}
    name = session.name
    latest = session.get("log", session.header.snapshot)
    for commit in latest.part(History).commits if latest else ():
        lines.setdefault(commit.oid, {}).update([session_line(name, session.header)])
    for record in session.records("briefs", "brief"):
        brief = record.part(BriefPart)
        if brief.head:
            lines.setdefault(brief.head, {}).update([brief_line(name, session.uid, record.id, brief)])
    return lines


def _parse(note: bytes) -> dict[str, str]:
    """Return a note's lines by key. A line that is not ours is its own key, and so is kept."""
    lines = {}
    for line in filter(None, note.decode(errors="replace").split("\n")):
        ours = re.match(r"(?:session|brief -?\d+ of) \S+ \[([0-9a-f]{16,64}(?:/[\w-]+)?)\]", line)
        lines[ours[1] if ours else f" {line}"] = line
    return lines


def is_ours(key: str) -> bool:
    return not key.startswith(" ")


def _paths(commit: str) -> tuple[str, ...]:
    # We write the first layout. Git, when it copies a note on amend, may choose another.
    return f"{commit[:2]}/{commit[2:]}", commit, f"{commit[:2]}/{commit[2:4]}/{commit[4:]}"


class Notes:
    def __init__(self, objects: Objects, name: str | None = NOTES_REF) -> None:
        self._objects = objects
        links = objects.commit(name) if name else None
        self.commit = links.oid if links else None
        self.tree = links.tree if links else objects.empty_tree
        self._view = TreeView(objects, self.tree)

    def on(self, commit: str) -> dict[str, str]:
        entries = filter(None, map(self._view.file, _paths(commit)))
        return _parse(b"\n".join(self._objects.blob(entry.oid) for entry in entries))

    def all(self) -> Lines:
        files = all_files(self._objects.git, self.tree)
        blobs = self._objects.reader.read([entry.oid for entry in files.values()], _MAX_NOTE_BYTES)
        lines: Lines = {}
        for path, found in zip(files, blobs, strict=True):
            commit = path.replace("/", "")
            if found and re.fullmatch(f"[0-9a-f]{{{self._objects.format.hex_length}}}", commit):
                lines.setdefault(commit, {}).update(_parse(found.data))
        return lines

    def edited(self, edits: Edits) -> str | None:
        """Return a new parentless commit, the old one if nothing changes, or None if no note is left."""
        changes: dict[str, Entry | None] = {}
        for commit, edit in edits.items():
            old = self.on(commit)
            new = {key: line for key, line in {**old, **edit}.items() if line is not None}
            if new != old:
                changes.update(dict.fromkeys(_paths(commit)))
                if new:
                    note = "".join(f"{line}\n" for line in new.values()).encode(errors="replace")
                    changes[_paths(commit)[0]] = Entry(FILE, self._objects.add_blob(note))
        if not changes:
            return self.commit
        tree = patch_tree(self._objects, self.tree, changes)
        if tree == self._objects.empty_tree:
            return None
        return self._objects.add_commit(tree, [], "git snap: notes", now_ms() // 1000)


def notes_move(objects: Objects, edits: Edits) -> Move:
    """Return the move that edits the notes. Damaged ones are left to fsck, so that recording goes on."""
    notes = Notes(objects)
    try:
        return Move(NOTES_REF, notes.commit, notes.edited(edits))
    except SnapError:
        return Move(NOTES_REF, None, None)


def move_with_notes(repo: Repo, moves: Sequence[Move], edits: Edits) -> None:
    """Move refs and notes in one transaction, or without the notes if their ref is broken or restless."""
    store = repo.shared
    for _ in range(_ATTEMPTS):
        try:
            return repo.move_refs(store, [*moves, notes_move(store.objects, edits)])
        except SnapError as error:
            if error.code == "git-failed" and NOTES_REF in error.message:
                break
            if error.code != "ref-moved":  # the user's own amend or rebase moves the notes too
                raise
    return repo.move_refs(store, moves)


def removal_of(objects: Objects, uids: set[str], name: str | None = NOTES_REF) -> Edits:
    """Return edits that remove these sessions' lines, also where git copied them to a rewritten commit."""
    return {
        commit: gone
        for commit, lines in Notes(objects, name).all().items()
        if (gone := dict.fromkeys(key for key in lines if uid_of(key) in uids))
    }


def placed_like(lines: Lines, others: Lines) -> Lines:
    """Return `lines`, also placed wherever `others` has their keys: git copies notes on amend and rebase."""
    texts = {key: line for on_commit in lines.values() for key, line in on_commit.items()}
    placed = {commit: dict(on_commit) for commit, on_commit in lines.items()}
    for commit, keys in others.items():
        for key in filter(texts.__contains__, keys):
            placed.setdefault(commit, {})[key] = texts[key]
    return placed
