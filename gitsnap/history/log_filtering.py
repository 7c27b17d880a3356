"""Narrowing the rows of `log` to the files that were asked for."""

from collections.abc import Iterable, Sequence

from gitsnap.git.churn import Counted, Pair
from gitsnap.git.pairs import pair_patches
from gitsnap.git.process import Git
from gitsnap.history.log_search import LogQuery
from gitsnap.model.base import replaced
from gitsnap.model.log import FileChurn, LogRow

Changes = dict[Pair, list[FileChurn]]


def pairs_of(rows: Iterable[LogRow]) -> list[Pair]:
    return [inner.trees for row in rows for inner in (row, *(row.steps or ()))]


def with_changes(row: LogRow, changes: Sequence[FileChurn], files: tuple[str, ...] = ()) -> LogRow:
    return replaced(
        row,
        files=files or tuple(file.path for file in changes),
        insertions=sum(file.insertions for file in changes),
        deletions=sum(file.deletions for file in changes),
        changes=tuple(changes),
    )


def narrowed(git: Git, rows: list[LogRow], query: LogQuery, found: list[Counted]) -> list[LogRow]:
    """Return the rows that the filters match, with only those files and with the patches if wanted."""
    git, filters = query.placed(git), query.filters
    matches: Changes = {}
    for pair, *file in found:
        matches.setdefault(pair, []).append(FileChurn._make(file))
    patches = pair_patches(git, matches if filters else pairs_of(rows), filters) if query.patches else None

    def narrow(row: LogRow) -> LogRow | None:
        steps = row.steps and tuple(filter(None, map(narrow, row.steps)))
        if filters and row.trees not in matches and not steps:
            return None
        row = replaced(row, steps=steps, patch=None if patches is None else patches.get(row.trees, ""))
        return with_changes(row, matches.get(row.trees, [])) if filters else row

    return list(filter(None, map(narrow, rows)))
