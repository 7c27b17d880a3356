"""Patches as files and hunks, and how much of them the page has room for."""

import codecs
import heapq
import os
import re
import shlex
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from gitsnap.model.changes import FileChange
from gitsnap.render.html.lines import Line, hunk_lines

MOST_FILES = 3000
MOST_CHANGED_LINES = 50_000
# The file's own row says what these would.
_HEADERS = ("index ", "--- ", "+++ ", "rename ", "similarity ", "new file mode 100644", "deleted file ")
_STATUSES = (("rename to ", "renamed"), ("new file ", "added"), ("deleted file ", "deleted"))


class FilePatch(NamedTuple):
    """One file's part of a patch. `lines` begin at its first hunk."""

    status: str
    old_path: str | None
    notes: list[str]
    lines: list[str]


class ShownHunk(NamedTuple):
    header: str
    lines: list[Line]


class ShownFile(NamedTuple):
    """A file's diff on the page. If some of it is left out, `rest` is the command that prints it all."""

    anchor: str
    change: FileChange
    notes: list[str]
    hunks: list[ShownHunk]
    rest: str
    out_of_room: bool


class Diff(NamedTuple):
    """The changed files of a span or a row, which `command` prints."""

    anchor: str
    command: str
    changes: Sequence[FileChange]
    patches: dict[str, FilePatch]


class ShownDiff(NamedTuple):
    command: str
    files: list[ShownFile]
    omitted: int

    @property
    def folders(self) -> list[tuple[str, list[ShownFile]]]:
        return [(name, list(files)) for name, files in groupby(self.files, lambda f: _place(f.change)[0])]


def _place(change: FileChange) -> tuple[str, str]:
    folder, _, name = change.path.rpartition("/")
    return folder, name


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def as_in_patch(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def split_patch(patch: str) -> dict[str, FilePatch]:
    """Return each file's part, by its new path. A file that changed type has two, which are joined."""
    found: dict[str, FilePatch] = {}
    for part in re.split(r"(?m)^diff --git ", patch)[1:]:
        head, mark, body = part.removesuffix("\n").partition("\n@@")
        title, *headers = head.split("\n")
        renamed = [_unquoted(line.split(" ", 2)[2]) for line in headers if line.startswith("rename ")]
        path = renamed[1] if renamed else _unquoted(title[: len(title) // 2])[2:]
        status = next((word for start, word in _STATUSES if f"\n{start}" in head), "modified")
        notes = [re.sub(r"^Binary .*", "A binary or very large file", line) for line in headers]
        notes = [line for line in notes if not line.startswith(_HEADERS)]
        lines = f"@@{body}".split("\n") if mark else []
        if first := found.get(path):
            status, notes, lines = "modified", first.notes + notes, first.lines + lines
        found[path] = FilePatch(status, renamed[0] if renamed else None, notes, lines)
    return found


def _size(change: FileChange) -> int:
    return (change.insertions or 0) + (change.deletions or 0)


def _largest_share(sizes: list[int], room: int) -> int:
    """Return how much each may take, if the small ones leave what they do not need to the large."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return share
        room -= size
    return max(sizes, default=0)


def _shown_file(diff: Diff, number: int, change: FileChange, room: int) -> ShownFile:
    patch = diff.patches.get(as_in_patch(change.path)) or FilePatch(change.status, None, [], [])
    # Lines without counts are of a file that one side did not capture, and would mislead.
    lines = [] if change.insertions is None else patch.lines
    if out_of_room := _size(change) > room:
        changed = [position for position, line in enumerate(lines) if line.startswith(("+", "-"))]
        lines = lines[: changed[room]] if room < len(changed) else lines
    starts = [position for position, line in enumerate(lines) if line.startswith("@@")]
    hunks = [
        ShownHunk(lines[start], list(hunk_lines(lines[start], lines[start + 1 : end])))
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    ]
    cut = len(lines) < len(patch.lines) or any(line.cut for hunk in hunks for line in hunk.lines)
    paths = " ".join(_pathspec(path) for path in (change.old_path, change.path) if path)
    rest = f"{diff.command} -- {paths}" if cut else ""
    return ShownFile(f"{diff.anchor}-{number}", change, patch.notes, hunks, rest, out_of_room)


def _pathspec(path: str) -> str:
    """Return a shell word that names exactly this file, from any folder of the work tree."""
    spec = f":/{path}" if re.fullmatch(r"\w[\w./ -]*|\.[\w./ -]+", path) else f":(top,literal){path}"
    if spec.isprintable():
        return shlex.quote(spec)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(spec)) + "'"


def shown_diffs(diffs: Sequence[Diff]) -> list[ShownDiff]:
    """Fit the diffs into the room that they share. Each keeps its most changed files, in order of folder."""
    files = max(1, _largest_share([len(diff.changes) for diff in diffs], MOST_FILES))
    kept = [sorted(heapq.nlargest(files, diff.changes, key=_size), key=_place) for diff in diffs]
    room = _largest_share([_size(change) for changes in kept for change in changes], MOST_CHANGED_LINES)
    return [
        ShownDiff(
            diff.command,
            [_shown_file(diff, number, change, room) for number, change in enumerate(changes, 1)],
            omitted=len(diff.changes) - len(changes),
        )
        for diff, changes in zip(diffs, kept, strict=True)
    ]
