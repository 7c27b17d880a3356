"""Which files and lines of the patch the page has room for."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.model.changes import FileChange

_MOST_FILES = 1000
_MOST_LINES = 20_000
_LINES_A_FILE = 400
_LINE_LENGTH = 400
_STYLES = {"+": "add", "-": "del", "@": "hunk", " ": ""}
# The file's own row says what these would.
_HEADERS = ("diff --git ", "index ", "--- ", "+++ ")


class ShownFile(NamedTuple):
    """A file's diff on the page. `lines` are (style, text); it is `cut` if the patch has more."""

    change: FileChange
    lines: list[tuple[str, str]]
    cut: bool


def _lines(patch: str) -> list[str]:
    head, mark, hunks = patch.removesuffix("\n").partition("\n@@")
    kept = [line for line in head.split("\n") if not line.startswith(_HEADERS)]
    return kept + (f"@@{hunks}".split("\n") if mark else [])


def _styled(line: str) -> tuple[str, str]:
    text = line[:1] + line[1:_LINE_LENGTH].expandtabs(4)
    if len(line) > _LINE_LENGTH:
        text += f" [and {len(line) - _LINE_LENGTH:,} more characters]"
    return _STYLES.get(line[:1], "note"), text


def shown_files(files: Sequence[FileChange]) -> list[ShownFile]:
    """Return the most changed files, by name. They share the room, so late names get their diffs too."""
    largest = heapq.nlargest(_MOST_FILES, files, key=lambda f: (f.insertions or 0) + (f.deletions or 0))
    patches = [(file, _lines(file.diff) if file.diff else []) for file in largest]
    room, shown = _MOST_LINES, []
    for done, (file, lines) in enumerate(sorted(patches, key=lambda patch: len(patch[1]))):
        kept = lines[: min(_LINES_A_FILE, room // (len(patches) - done))]
        room -= len(kept)
        shown.append(ShownFile(file, [*map(_styled, kept)], file.diff is None or len(kept) < len(lines)))
    return sorted(shown, key=lambda file: file.change.path)
