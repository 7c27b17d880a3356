"""Which lines of a change were written between two other versions of the file."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gitsnap.git.objects import GITLINK, TREE, Entry, Objects
from gitsnap.git.trees import Difference, TreeView, file_stats

# Stands for a change that adds no line: a deletion, a new mode, a binary file.
WHOLE_FILE = -1
_LARGEST_FILE = 2 << 20
_TELLING_LETTERS = 8
_MOST_FILES = 100

# Each as (path, number).
Lines = frozenset[tuple[str, int]]


class LineMatch(NamedTuple):
    """Lines of a change, counted from 0. Unless it is `telling`, they could be the same by chance."""

    lines: frozenset[int]
    telling: bool


def read_lines(objects: Objects, entry: Entry | None) -> list[bytes]:
    """Return a text file's lines without trailing space, and none for anything else."""
    is_file = entry and entry.mode not in (GITLINK, TREE)
    found = next(objects.reader.read([entry.oid], _LARGEST_FILE)) if entry and is_file else None
    if not found or not found.data or b"\0" in found.data:
        return []
    return [line.rstrip() for line in found.data.removesuffix(b"\n").split(b"\n")]


def _aligned(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    """Return where in `new` each surviving line of `old` is."""
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    return {a + offset: b + offset for a, b, size in blocks for offset in range(size)}


def _added(old: list[bytes], new: list[bytes]) -> set[int]:
    return set(range(len(new))) - set(_aligned(old, new).values())


class AskedChange:
    """One file's change that is asked about: all that it adds, or only its `line`."""

    def __init__(self, objects: Objects, change: Difference, line: int | None = None) -> None:
        old, new = self._ends = change.old, change.new
        self.path, self._by_line = change.path, line is not None
        self.names = [change.path]  # then those it had before, as far as they have come to light
        self._lines = read_lines(objects, new)
        self._fresh = _added(read_lines(objects, old), self._lines)
        asked = {line - 1} if line and line <= len(self._lines) else set()
        self._fresh |= asked  # git may have aligned equal lines differently
        self._asked = frozenset(asked or self._fresh or {WHOLE_FILE})

    def versions(self, objects: Objects, old: str, new: str) -> tuple[str, Entry | None, Entry | None]:
        """Return the file's name in `new`, and its versions in both trees. To move a line is not to write it.

        Ask about newer trees first, which show the names to look for in older ones.
        """
        before, after = TreeView(objects, old), TreeView(objects, new)
        name = next(filter(after.file, self.names), self.path)
        start, end = before.file(name), after.file(name)
        for stat in file_stats(objects.git, old, new) if self._by_line and end and not start else ():
            if stat.path == name and stat.old_path:
                start = before.file(stat.old_path)
                self.names.append(stat.old_path)
        return name, start, end

    def match(
        self, objects: Objects, start: Entry | None, end: Entry | None, *others: Entry | None
    ) -> LineMatch | None:
        """Return the asked lines that were written from `start` to `end`, and are in none of `others`."""
        if start == end or end in others:
            return None
        same_result = end == self._ends[1]
        if same_result and (start == self._ends[0] or WHOLE_FILE in self._asked):
            return LineMatch(self._asked, telling=True)
        written = read_lines(objects, end)
        added = set(range(len(written)))
        for earlier in (start, *others):
            added &= _added(read_lines(objects, earlier), written)
        places = _aligned(written, self._lines) if added else {}
        found = {places[line] for line in added if line in places} & self._fresh
        letters = sum(chr(byte).isalnum() or byte > 127 for line in found for byte in self._lines[line])
        telling = same_result or (letters >= _TELLING_LETTERS and 2 * len(found) >= len(added))
        return LineMatch(self._asked & found, telling) if self._asked & found else None


def asked_changes(
    objects: Objects, changes: list[Difference], path: str, line: int | None
) -> list[AskedChange]:
    """Return the first of the changes at or below `path`."""
    wanted = [change for change in changes if path == "." or f"{change.path}/".startswith(f"{path}/")]
    return [AskedChange(objects, change, line) for change in wanted[:_MOST_FILES]]


class Question(NamedTuple):
    """The `edits` to find the authors of, among the sessions begun by `time`.

    `ends` are the trees that some sessions are known to have come to: a commit of their own, or the present.
    Sessions that are `linked` to the commit, by a record or a note, need no further proof than a match.
    """

    objects: Objects
    edits: Sequence[AskedChange]
    time: int
    ends: Mapping[str, str]
    linked: Sequence[str] = ()

    def written(
        self, old: str, new: str, brought_in: Callable[[str], list[Entry | None]] | None = None
    ) -> tuple[Lines, bool]:
        """Return the asked lines that were written between two trees, and whether that is beyond chance.

        `brought_in` gives versions of a file whose lines do not count.
        """
        lines: set[tuple[str, int]] = set()
        telling = False
        for edit in self.edits:
            name, start, end = edit.versions(self.objects, old, new)
            others = brought_in(name) if brought_in and start != end else []
            if match := edit.match(self.objects, start, end, *others):
                lines.update((edit.path, line) for line in match.lines)
                telling |= match.telling
        return frozenset(lines), telling
