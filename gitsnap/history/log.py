"""`log`: the timeline's rows, counted and filtered."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.churn import Pair, changed_lines, counting_lines
from gitsnap.git.objects import Objects
from gitsnap.git.pairs import pair_patches
from gitsnap.history.log_cache import LogCache
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.store.session import StoredSession

_Changes = dict[Pair, list[FileChurn]]


class LogQuery(NamedTuple):
    """What to show. `search` is as for `git log -S`, and `paths` are git's pathspecs, seen from `folder`."""

    steps: bool = False
    patches: bool = False
    search: str | None = None
    paths: Sequence[str] = ()
    folder: str | None = None

    @property
    def filters(self) -> list[str]:
        return [*([f"-S{self.search}"] if self.search else []), *(["--", *self.paths] if self.paths else [])]


def log_rows(session: StoredSession, query: LogQuery) -> list[LogRow]:
    """Return a row for each chapter that the query matches, newest first."""
    if query.search == "" or any("\0" in word for word in query.filters):
        raise SnapError("bad-usage", "-S and paths need some text, without NUL", "try: git snap log -S retry")
    cache, objects = LogCache(session), session.repo.shared.objects
    with contextlib.ExitStack() as stack:
        rows = None if query.steps else cache.rows()
        if rows is None:
            objects, rows = _read_rows(session, cache, stack, steps=query.steps)
        return (_narrowed(objects, rows, query) if query.filters or query.patches else rows)[::-1]


def _read_rows(
    session: StoredSession, cache: LogCache, stack: contextlib.ExitStack, *, steps: bool
) -> tuple[Objects, list[LogRow]]:
    """Return all rows, oldest first, and a database that has their trees until `stack` closes."""
    from gitsnap.compare.timeline import read_timeline  # loads the scanner, which cached rows do without
    from gitsnap.history.log_rows import rows_of  # loads the verdict
    from gitsnap.sessions.states import SkippedPaths  # loads the scanner

    objects, chapters = stack.enter_context(read_timeline(session, cache.prompts()))
    objects = stack.enter_context(objects.scratch()) if steps else objects
    known = cache.changes()
    changes = {chapter.trees: known.get(chapter.trees, []) for chapter in chapters}
    with counting_lines(objects.git, [pair for pair, files in changes.items() if not files]) as counts:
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


def _narrowed(objects: Objects, rows: list[LogRow], query: LogQuery) -> list[LogRow]:
    """Return the rows that the filters match, with only those files and with the patches if wanted."""
    git, filters = objects.git.within(query.folder) if query.folder else objects.git, query.filters
    matches: _Changes = {}
    for pair, *file in changed_lines(git, _pairs(rows), filters) if filters else ():
        matches.setdefault(pair, []).append(FileChurn._make(file))
    patches = pair_patches(git, matches if filters else _pairs(rows), filters) if query.patches else None

    def narrow(row: LogRow) -> LogRow | None:
        steps = row.steps and tuple(filter(None, map(narrow, row.steps)))
        if filters and row.trees not in matches and not steps:
            return None
        row = replace(row, steps=steps, patch=None if patches is None else patches.get(row.trees, ""))
        return _with_changes(row, matches.get(row.trees, [])) if filters else row

    return list(filter(None, map(narrow, rows)))
