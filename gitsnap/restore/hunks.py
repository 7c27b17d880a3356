"""Cutting a restore into hunks, and keeping only the chosen ones."""

import difflib
import hashlib
import io
import stat
from collections.abc import Collection
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.model.history import Hunk
from gitsnap.restore.restoration import Restoration

_CONTEXT = 3


class _Edit(NamedTuple):
    """A hunk that replaces the present lines from `start` to `end`. With no `lines`, it is the whole file."""

    hunk: Hunk
    start: int = 0
    end: int = 0
    lines: list[bytes] | None = None


def _marked(mark: str, lines: list[bytes]) -> str:
    return "".join(mark + line.decode(errors="surrogateescape").removesuffix("\n") + "\n" for line in lines)


def _edits(restoration: Restoration, path: str) -> tuple[list[bytes], list[_Edit]]:
    """Return a file's present lines, and the smallest edits that make up its change."""
    old, new = restoration.changes[path]
    present = restoration.context.read(path)
    before, after = (
        io.BytesIO(data).readlines() for data in (present[1] if present else b"", new.load() if new else b"")
    )

    def hunk(place: int, patch: str) -> Hunk:
        digest = hashlib.sha256(ascii((path, old, new and new.version, place)).encode())
        return Hunk(id=digest.hexdigest()[:12], path=path, patch=patch)

    is_text = not any(b"\0" in line for line in (*before, *after))
    if not (old and new and is_text and stat.S_ISREG(old.mode) and stat.S_ISREG(new.mode)) or before == after:
        what = "replace" if old and new else "bring back" if new else "delete"
        lines = _marked("-", before) + _marked("+", after) if is_text and before != after else ""
        return before, [_Edit(hunk(0, f"@@ {what} the whole file @@\n{lines}"))]
    edits = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            above, below = before[max(0, start - _CONTEXT) : start], before[end : end + _CONTEXT]
            changed = _marked("-", before[start:end]) + _marked("+", after[new_start:new_end])
            patch = f"@@ line {start + 1} @@\n{_marked(' ', above)}{changed}{_marked(' ', below)}"
            edits.append(_Edit(hunk(start, patch), start, end, after[new_start:new_end]))
    return before, edits


def hunks_of(restoration: Restoration) -> list[Hunk]:
    return [edit.hunk for path in sorted(restoration.changes) for edit in _edits(restoration, path)[1]]


def keep_hunks(restoration: Restoration, ids: Collection[str]) -> None:
    """Narrow the restoration to these hunks. The index is then left alone."""
    unseen = set(ids)
    for path, change in list(restoration.changes.items()):
        lines, edits = _edits(restoration, path)
        chosen = [edit for edit in edits if edit.hunk.id in ids]
        unseen.difference_update(edit.hunk.id for edit in chosen)
        if len(chosen) == len(edits):
            continue
        restoration.partial = True
        del restoration.changes[path]
        for edit in reversed(chosen):
            lines[edit.start : edit.end] = edit.lines or []
        if chosen and change.old:
            restoration.put(path, restoration.context.from_bytes(change.old.mode, b"".join(lines)))
    if unseen:
        raise SnapError("stale-plan", "a file changed after its hunks were chosen", "choose them again")
    restoration.partial |= bool(restoration.index)
    restoration.index = {}
