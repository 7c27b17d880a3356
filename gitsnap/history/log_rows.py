"""The timeline's chapters and steps as rows, with their test runs and flags but no counts yet."""

from collections.abc import Callable, Container, Iterator
from functools import cache

from gitsnap.compare.judging import RoundJudgement
from gitsnap.compare.steps import step_trees
from gitsnap.compare.timeline import Chapter, undone_steps
from gitsnap.git.objects import Objects
from gitsnap.history.judged_checkpoints import judge_chapters, round_of
from gitsnap.model.base import moment, replaced
from gitsnap.model.log import LogRow
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_log
from gitsnap.store.views import commit_text


def rows_of(session: StoredSession, chapters: list[Chapter], layer: Objects | None) -> list[LogRow]:
    """Return a row for each chapter. Given a throwaway `layer` for their trees, it adds the steps."""
    rounds = judge_chapters(session, chapters) if chapters else {}
    rows = [_row(session, chapter, rounds.get(round_of(chapter))) for chapter in chapters]
    if layer:
        pairs, undone = zip(rows, chapters, strict=True), cache(undone_steps)
        rows = [replaced(row, steps=tuple(_step_rows(layer, row, chapter, undone))) for row, chapter in pairs]
        layer.flush()
    return rows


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
        other_owners=judged.other_owners if judged else (),
        broke_in=judged.broke_in if judged else (),
    )


def _step_rows(
    objects: Objects,
    row: LogRow,
    chapter: Chapter,
    undone_in: Callable[[StoredSession], Container[tuple[str, int]]],
) -> Iterator[LogRow]:
    session, own = chapter.selected.session, chapter.selected.turn
    number, undone = 0, undone_in(session) if row.partly_undone or row.undone else ()
    for turn in ([own] if own else session.records("log", "turn")) if row.ref.startswith("@") else ():
        steps = step_log(session, turn.id).steps
        trees = step_trees(objects, Selected(session, turn), steps) if steps else []
        for index, (step, pair) in enumerate(zip(steps, trees, strict=True), 1):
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
                undone=(row.undone and step.owner == "agent") or (turn.id, index) in undone,
                flags=tuple(flag for flag in row.flags if flag.at == f"{row.ref}.{number}"),
                owner=step.owner,
            )
