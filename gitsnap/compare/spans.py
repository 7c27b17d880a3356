"""The two states that `report A B` and `diff A B` mean."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.steps import state_at_step
from gitsnap.git.objects import Objects
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.nesting import session_to_report
from gitsnap.sessions.states import State, comparable, present_state, stored_state
from gitsnap.store.records import History, OwnCommit
from gitsnap.store.selectors import Selected, resolve_end, session_called
from gitsnap.store.session import StoredSession


class Span(NamedTuple):
    """Two states to compare. A `whole` one is a session from its pre to its end."""

    objects: Objects
    session: StoredSession
    old: State
    new: State
    commits: tuple[OwnCommit, ...]
    whole: bool


def _commits_at(session: StoredSession, state: State) -> tuple[OwnCommit, ...]:
    if state.id is None:
        from gitsnap.sessions.snapshots import present_history  # loads what records a snapshot

        return present_history(session, state.head).commits
    return session.snapshot(state.id).part(History).commits


@contextlib.contextmanager
def session_span(session: StoredSession) -> Iterator[Span]:
    """Yield the span from pre to the post, else to now, or if open elsewhere to the latest snapshot."""
    header, repo = session.header, session.repo
    old = stored_state(session, header.pre)
    if header.post is None and session.here:
        with Scanner(repo).temporary_capture() as (objects, now):
            new = present_state(now)
            yield Span(objects, session, *comparable(old, new), _commits_at(session, new), whole=True)
    else:
        new = stored_state(session, header.final)
        yield Span(repo.shared.objects, session, *comparable(old, new), _commits_at(session, new), whole=True)


@contextlib.contextmanager
def record_span(
    start: tuple[StoredSession, str | None], end: tuple[StoredSession, str | None] | None
) -> Iterator[Span]:
    """Yield the span between two snapshots. No id, or no `end`, stands for the present."""
    (first, old_id), (last, new_id) = start, end or (start[0], None)
    if old_id is None or new_id is None:
        with Scanner(first.repo).temporary_capture() as (objects, now):
            old = present_state(now) if old_id is None else stored_state(first, old_id)
            new = present_state(now) if new_id is None else stored_state(last, new_id)
            yield Span(objects, last if first.own else first, *comparable(old, new), (), whole=False)
        return
    old, new = stored_state(first, old_id), stored_state(last, new_id)
    earlier, commits = set(_commits_at(first, old)), list(_commits_at(last, new))
    if first.uid != last.uid:
        commits += first.snapshot(first.header.snapshot).part(History).commits
    between = tuple(c for c in dict.fromkeys(commits) if c not in earlier and new.time >= old.time)
    yield Span(first.repo.shared.objects, last, *comparable(old, new), between, whole=False)


@contextlib.contextmanager
def selected_span(start: Selected, end: Selected) -> Iterator[Span]:
    """Yield the span from just before one selection to just after another, or the same."""
    with record_span((start.session, start.ends[0]), (end.session, end.ends[0 if end.step else 1])) as span:
        if not start.step and not end.step:
            yield span
            return
        with span.objects.scratch() as objects:
            old = state_at_step(objects, start, after=start.instant) if start.step else span.old
            new = state_at_step(objects, end, after=True) if end.step else span.new
            yield span._replace(objects=objects, old=old, new=new)


def span_of(
    repo: Repo, caller: Caller, start: str | None = None, end: str | None = None
) -> contextlib.AbstractContextManager[Span]:
    """Return the span that is named. Nothing or a session means a session; one state, up to now."""
    if start is None and end is None:
        return session_span(session_to_report(repo, caller))
    if end is None and start and (session := session_called(repo, start)):
        return session_span(session)
    first = resolve_end(repo, caller, start or "pre", start=True)
    if end is not None:
        return selected_span(first, resolve_end(repo, caller, end, start=False))
    return selected_span(first, first if first.is_change else Selected(first.session, instant=True))
