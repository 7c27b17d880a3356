"""The two states that `report A B` and `diff A B` mean."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.steps import state_at_step
from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.snapshots import present_history
from gitsnap.sessions.states import State, present_state, stored_state
from gitsnap.store.lookup import current_session, find_record, no_such_session
from gitsnap.store.names import name_fault
from gitsnap.store.records import History, OwnCommit
from gitsnap.store.selectors import Selected, select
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
            yield Span(objects, session, old, new, _commits_at(session, new), whole=True)
    else:
        new = stored_state(session, header.final)
        yield Span(repo.shared.objects, session, old, new, _commits_at(session, new), whole=True)


@contextlib.contextmanager
def record_span(start: tuple[StoredSession, str], end: tuple[StoredSession, str] | None) -> Iterator[Span]:
    """Yield the span between two snapshots, or with no `end` up to now."""
    first, repo = start[0], start[0].repo
    old = stored_state(*start)
    earlier = set(_commits_at(first, old))
    if end is None:
        with Scanner(repo).temporary_capture() as (objects, now):
            yield Span(objects, first, old, present_state(now), (), whole=False)
        return
    new = stored_state(*end)
    commits = list(_commits_at(end[0], new))
    if first.uid != end[0].uid:
        commits += first.snapshot(first.header.snapshot).part(History).commits
    between = tuple(c for c in dict.fromkeys(commits) if c not in earlier and new.time >= old.time)
    yield Span(repo.shared.objects, end[0], old, new, between, whole=False)


@contextlib.contextmanager
def _selected_span(
    start: Selected | tuple[StoredSession, str], end: Selected | tuple[StoredSession, str]
) -> Iterator[Span]:
    """Yield the span from just before one turn, iteration or step to just after another, or the same."""
    first = (start.session, start.ends[0] or "") if isinstance(start, Selected) else start
    last_id = (end.ends[0] if end.step else end.ends[1]) if isinstance(end, Selected) else end[1]
    if last_id is None and not end[0].here:
        last_id = end[0].header.final
    with (
        record_span(first, (end[0], last_id) if last_id else None) as span,
        span.objects.scratch() as objects,
    ):
        old = (
            state_at_step(objects, start, after=False)
            if isinstance(start, Selected) and start.step
            else span.old
        )
        new = state_at_step(objects, end, after=True) if isinstance(end, Selected) and end.step else span.new
        yield span._replace(objects=objects, old=old, new=new)


def _as_session(repo: Repo, spec: str) -> StoredSession | None:
    return None if spec in ("pre", "post") or name_fault(spec) else StoredSession.load(repo, spec)


def _snapshot(repo: Repo, caller: Caller, spec: str, *, start: bool) -> tuple[StoredSession, str]:
    """Return the snapshot that `spec` names. A session means its pre at the start, and else its end."""
    if session := _as_session(repo, spec):
        header = session.header
        return session, session.snapshot(header.pre if start else header.final).id
    if "/" not in spec and spec not in ("pre", "post") and spec[-4:].strip("0123456789abcdef"):
        raise no_such_session(spec)
    session, record = find_record(repo, caller, spec)
    if record.kind == "backup":
        raise SnapError(
            "not-a-snapshot", f"{spec} is a backup of one file", f"try: git snap show {spec} --raw"
        )
    return session, record.snapshot_id()


def span_of(
    repo: Repo, caller: Caller, start: str | None = None, end: str | None = None
) -> contextlib.AbstractContextManager[Span]:
    """Return the span that is named. Nothing or a session means a session; one snapshot, up to now."""
    if start is None and end is None:
        return session_span(current_session(repo, caller))
    if end is None and start and (session := _as_session(repo, start)):
        return session_span(session)
    ends = [select(repo, caller, spec) if spec else None for spec in (start, end)]
    if end is None and start and not ends[0] and re.fullmatch(r"(.+/)?[\dT-]*[0-9a-f]{4,6}", start):
        session, record = find_record(repo, caller, start)
        ends[0] = Selected(session, record) if record.kind == "turn" else None
    if any(ends):
        first_end = ends[0] or _snapshot(repo, caller, start or "pre", start=True)
        return _selected_span(
            first_end, ends[1] or (_snapshot(repo, caller, end, start=False) if end else first_end)
        )
    first = _snapshot(repo, caller, start or "pre", start=True)
    return record_span(first, None if end is None else _snapshot(repo, caller, end, start=False))
