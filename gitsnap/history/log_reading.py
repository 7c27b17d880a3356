"""Reading the rows of `log` from the records, and counting their lines."""

import contextlib
from collections.abc import Callable

from gitsnap.compare.timeline import read_timeline
from gitsnap.git.churn import Pair, changed_lines, counting_lines
from gitsnap.git.objects import Objects
from gitsnap.history.log_cache import LogCache
from gitsnap.history.log_filtering import Changes, pairs_of, with_changes
from gitsnap.history.log_rows import rows_of
from gitsnap.model.base import replaced
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.sessions.states import SkippedPaths
from gitsnap.store.session import StoredSession


def read_rows(
    session: StoredSession, cache: LogCache, stack: contextlib.ExitStack, *, steps: bool
) -> tuple[Objects, list[LogRow]]:
    """Return all rows, oldest first, and a database that has their trees until `stack` closes."""
    objects, chapters = stack.enter_context(read_timeline(session, cache.prompts()))
    objects = stack.enter_context(objects.scratch()) if steps else objects
    known: dict[Pair, list[FileChurn]] = {
        pair: list(map(FileChurn._make, files)) for pair, files in cache.changes()
    }
    for annex in (chapter.annex for chapter in chapters):
        if annex and len(annex.counted) == 2:
            known[annex.counted[0], annex.counted[1]] = list(map(FileChurn._make, annex.line_counts))
    changes = {chapter.trees: known.get(chapter.trees, []) for chapter in chapters}
    with counting_lines(objects.git, [pair for pair, files in changes.items() if not files]) as counts:
        rows = rows_of(session, chapters, objects if steps else None)
        of_steps = [pair for pair in pairs_of(rows) if pair not in changes]
        changes |= {pair: [] for pair in of_steps}
        for pair, *file in (*counts, *changed_lines(objects.git, of_steps)):
            changes[pair].append(FileChurn._make(file))
    pairs = zip(rows, chapters, strict=True)
    rows = [_counted(row, changes, SkippedPaths(chapter.skipped).covering) for row, chapter in pairs]
    if not steps:
        cache.keep(session.name, rows, changes)
    return objects, rows


def _counted(row: LogRow, changes: Changes, is_skipped: Callable[[str], object]) -> LogRow:
    if row.steps:
        row = replaced(row, steps=tuple(_counted(step, changes, is_skipped) for step in row.steps))
    # A step has its files already, with the ignored ones, which no tree holds.
    return with_changes(row, [file for file in changes[row.trees] if not is_skipped(file.path)], row.files)
