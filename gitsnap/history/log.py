"""The timeline as rows, with line counts, test runs and flags."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gitsnap.compare.judging import RoundJudgement, judge_session
from gitsnap.compare.steps import step_trees
from gitsnap.compare.timeline import Chapter, read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.churn import Pair, changed_lines
from gitsnap.git.objects import Objects
from gitsnap.git.pairs import pair_patches
from gitsnap.model.base import moment
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.sessions.states import SkippedPaths
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_log
from gitsnap.store.views import commit_text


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
    with read_timeline(session) as (objects, chapters), contextlib.ExitStack() as stack:
        if query.steps:
            objects = stack.enter_context(objects.scratch())
        rounds = judge_session(session).rounds if chapters else {}
        rows = [_row(session, chapter, rounds.get(chapter.ref)) for chapter in chapters]
        if query.steps:
            pairs = zip(rows, chapters, strict=True)
            rows = [replace(row, steps=tuple(_step_rows(objects, row, chapter))) for row, chapter in pairs]
            objects.flush()
        measures = _Measures(objects, query, [r.trees for row in rows for r in (row, *(row.steps or ()))])
        filled = [measures.fill(row, SkippedPaths(c.skipped)) for row, c in zip(rows, chapters, strict=True)]
    return [row for row in reversed(filled) if row]


def _row(session: StoredSession, chapter: Chapter, judged: RoundJudgement | None) -> LogRow:
    return LogRow(
        ref=chapter.ref,
        id=chapter.id,
        kind=chapter.kind,
        label=chapter.label,
        timestamp=moment(chapter.time),
        session=session.name,
        files=(),
        insertions=0,
        deletions=0,
        trees=chapter.trees,
        commits=tuple(commit_text(commit.oid, commit.subject) for commit in chapter.commits),
        prompt=chapter.prompt,
        open=chapter.after is None,
        undone=chapter.undone,
        partly_undone=bool(chapter.amendments) and not chapter.undone,
        tests=judged.tests if judged else None,
        verdict=judged.verdict if judged else None,
        flags=judged.flags if judged else (),
    )


def _step_rows(objects: Objects, row: LogRow, chapter: Chapter) -> Iterator[LogRow]:
    session, own = chapter.selected.session, chapter.selected.turn
    number = 0
    for turn in ([own] if own else session.records("log", "turn")) if row.ref.startswith("@") else ():
        steps = step_log(session, turn.id).steps
        trees = step_trees(objects, Selected(session, turn), steps) if steps else []
        for step, pair in zip(steps, trees, strict=True):
            number += 1
            yield LogRow(
                ref=f"{row.ref}.{number}",
                id=f"{row.ref}.{number}",
                kind="step",
                label=step.label,
                timestamp=moment(step.time),
                session=row.session,
                files=(*(file.path for file in step.files), *step.vanished),
                insertions=0,
                deletions=0,
                trees=pair,
                undone=row.undone and step.owner == "agent",
                flags=tuple(flag for flag in row.flags if flag.at == f"{row.ref}.{number}"),
                owner=step.owner,
            )


class _Measures:
    """The line counts and patches of all rows, each from one git process."""

    def __init__(self, objects: Objects, query: LogQuery, pairs: list[Pair]) -> None:
        git = objects.git.within(query.folder) if query.folder else objects.git
        self._query = query
        self._changes: dict[Pair, list[FileChurn]] = defaultdict(list)
        for pair, path, insertions, deletions in changed_lines(git, pairs, query.filters):
            self._changes[pair].append(FileChurn(path, insertions, deletions))
        self._patches = pair_patches(git, self._changes, query.filters) if query.patches else None

    def fill(self, row: LogRow, skipped: SkippedPaths) -> LogRow | None:
        """Return the row with its counts, or None if the query leaves it out."""
        changes = tuple(file for file in self._changes[row.trees] if not skipped.covering(file.path))
        steps = row.steps and tuple(filter(None, (self.fill(step, skipped) for step in row.steps)))
        filtered = bool(self._query.filters)
        if filtered and not changes and not steps:
            return None
        return replace(
            row,
            # A step also names its ignored files, which no tree holds.
            files=row.files if row.files and not filtered else tuple(file.path for file in changes),
            insertions=sum(file.insertions for file in changes),
            deletions=sum(file.deletions for file in changes),
            changes=changes,
            steps=steps,
            patch=None if self._patches is None else self._patches.get(row.trees, ""),
        )
