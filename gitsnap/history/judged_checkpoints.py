"""Judging a session with its labelled checkpoints as rounds, beside its turns or iterations."""

from collections.abc import Mapping

from gitsnap.compare.judging import RoundJudgement, judge_trail, trail_of
from gitsnap.compare.spans import Span
from gitsnap.compare.timeline import Chapter
from gitsnap.compare.trail import Moment
from gitsnap.sessions.states import stored_state
from gitsnap.store.catalog import read_catalog
from gitsnap.store.names import short_id
from gitsnap.store.session import StoredSession


def round_of(chapter: Chapter) -> str:
    """Return the selector by which flags name a chapter."""
    return short_id(chapter.id) if chapter.kind == "checkpoint" else chapter.ref


def judge_chapters(session: StoredSession, chapters: list[Chapter]) -> Mapping[str, RoundJudgement]:
    """Return each chapter's verdict, flags and last run, by `round_of`."""
    shared, header = session.repo.shared, session.header
    old, new = (stored_state(session, end) for end in (header.pre, header.final))
    trail = trail_of(Span(shared.objects, session, old, new, (), whole=True), read_catalog(shared))
    # One that was taken in the middle of a turn leaves its runs and flags to that turn.
    marks = [c for c in chapters if c.kind == "checkpoint" and c.before is not c.after]
    starts = {chapter.ref: chapter.time for chapter in chapters if chapter.kind != "checkpoint"}
    rounds, position = {}, 1
    for mark in marks:
        positions = _insert(trail.moments, position, mark, starts)
        rounds[round_of(mark)], position = positions, positions.stop
    trail.rounds = dict(sorted((trail.rounds | rounds).items(), key=lambda item: item[1].start))
    return judge_trail(trail).rounds


def _insert(moments: list[Moment], first: int, mark: Chapter, starts: dict[str, int]) -> range:
    """Put a checkpoint among the moments from `first` on, and return the positions that are its own.

    Those are the runs since the chapter before it, and later ones on its very files.
    """
    assert mark.after
    stamp, tree = mark.after.stamp, mark.trees[1]

    def is_later(position: int) -> bool:
        if run := moments[position].run:
            return (run.record.stamp.time, run.record.stamp.seq) > (stamp.time, stamp.seq)
        at = moments[position].at
        return starts.get(at if at in starts else moments[position + 1].at, 0) > stamp.time

    last = len(moments) - 1
    start = end = next(filter(is_later, range(first, last)), last)
    moments.insert(start, Moment(tree, ""))
    while start > first and moments[start - 1].at not in starts:
        start -= 1
    while (later := moments[end + 1]).run and later.tree == tree and later.at not in starts:
        end += 1
    moments[start : end + 1] = [moment._replace(at=round_of(mark)) for moment in moments[start : end + 1]]
    return range(start, end + 1)
