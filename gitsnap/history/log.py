"""`log`: the timeline's rows, counted and filtered."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gitsnap.git.churn import Pair, changed_lines, counting_lines
from gitsnap.git.objects import Objects
from gitsnap.git.pairs import pair_patches
from gitsnap.history.log_cache import LogCache
from gitsnap.history.log_search import LogQuery, LogSearch
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.store.session import StoredSession

_Changes = dict[Pair, list[FileChurn]]


def log_rows(session: StoredSession, search: LogSearch) -> list[LogRow]:
    """Return a row for each chapter that the query matches, newest first."""
    query, cache, objects = search.query, LogCache(session, search.cache), session.repo.shared.objects
    with contextlib.ExitStack() as stack:
        rows = None
        if query.steps or not cache.holds():
            objects, rows = _read_rows(session, cache, stack, steps=query.steps)
        matches: _Changes = {}
        pairs = cache.pairs() if rows is None else _pairs(rows)
        for pair, *file in search.matches(objects.git, pairs) if query.filters else ():
            matches.setdefault(pair, []).append(FileChurn._make(file))
        if rows is None:
            rows = cache.rows(matches if query.filters else set(pairs))
        return (_narrowed(objects, rows, query, matches) if query.filters or query.patches else rows)[::-1]


def _read_rows(
    session: StoredSession, cache: LogCache, stack: contextlib.ExitStack, *, steps: bool
) -> tuple[Objects, list[LogRow]]:
    """Return all rows, oldest first, and a database that has their trees until `stack` closes."""
    from gitsnap.compare.timeline import read_timeline  # loads the scanner, which cached rows do without
    from gitsnap.sessions.states import SkippedPaths  # loads the scanner

    objects, chapters = stack.enter_context(read_timeline(session, cache.prompts()))
    objects = stack.enter_context(objects.scratch()) if steps else objects
    known = cache.changes()
    changes = {chapter.trees: known.get(chapter.trees, []) for chapter in chapters}
    with counting_lines(objects.git, [pair for pair, files in changes.items() if not files]) as counts:
        from gitsnap.history.log_rows import rows_of  # loads the verdict while git counts

        rows = rows_of(session, chapters, objects if steps else None)
        of_steps = [pair for pair in _pairs(rows) if pair not in changes]
        changes |= {pair: [] for pair in of_steps}
        for pair, *file in (*counts, *changed_lines(objects.git, of_steps)):
            changes[pair].append(FileChurn._make(file))
    pairs = zip(rows, chapters, strict=True)
    rows = [_counted(row, changes, SkippedPaths(chapter.skipped).covering) for row, chapter in pairs]
    if not steps:
        cache.save(rows, changes)
    return objects, rows


def _pairs(rows: Iterable[LogRow]) -> list[Pair]:
    return [inner.trees for row in rows for inner in (row, *(row.steps or ()))]


def _with_changes(row: LogRow, changes: Sequence[FileChurn], files: tuple[str, ...] = ()) -> LogRow:
    return replace(
        row,
        files=files or tuple(file.path for file in changes),
        insertions=sum(file.insertions for file in changes),
        deletions=sum(file.deletions for file in changes),
        changes=tuple(changes),
    )


def _counted(row: LogRow, changes: _Changes, is_skipped: Callable[[str], object]) -> LogRow:
    if row.steps:
        row = replace(row, steps=tuple(_counted(step, changes, is_skipped) for step in row.steps))
    # A step has its files already, with the ignored ones, which no tree holds.
    return _with_changes(row, [file for file in changes[row.trees] if not is_skipped(file.path)], row.files)


def _narrowed(objects: Objects, rows: list[LogRow], query: LogQuery, matches: _Changes) -> list[LogRow]:
    """Return the rows that the filters match, with only those files and with the patches if wanted."""
    git, filters = query.placed(objects.git), query.filters
    patches = pair_patches(git, matches if filters else _pairs(rows), filters) if query.patches else None

    def narrow(row: LogRow) -> LogRow | None:
        steps = row.steps and tuple(filter(None, map(narrow, row.steps)))
        if filters and row.trees not in matches and not steps:
            return None
        row = replace(row, steps=steps, patch=None if patches is None else patches.get(row.trees, ""))
        return _with_changes(row, matches.get(row.trees, [])) if filters else row

    return list(filter(None, map(narrow, rows)))
