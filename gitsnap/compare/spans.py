"""The two states that `report A B` and `diff A B` mean."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.steps import state_at_step, step_of_commit
from gitsnap.git.history import log
from gitsnap.git.objects import Objects
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.nesting import session_to_report
from gitsnap.sessions.states import State, comparable, present_state, stored_state
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.lookup import work_before
from gitsnap.store.records import History, OperationPart, OwnCommit
from gitsnap.store.selectors import Selected, numbered_whole, qualified, resolve_end, select, session_called
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_log
from gitsnap.store.unfinished import without_finished_visits


class Span(NamedTuple):
    """Two states to compare. A `whole` one is a session from its pre to its end.

    Any other has the `selection` that named it, if one did.
    """

    objects: Objects
    session: StoredSession
    old: State
    new: State
    commits: tuple[OwnCommit, ...]
    whole: bool
    selection: str = ""
    retested_in: StoredSession | None = None  # the later session that holds only test runs
    restored_since: bool = False  # whether a restore has moved the files on from a closed session's end
    by_iteration: bool = False  # whether it was selected by a loop's numbers, which its report then uses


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
            commits: Iterable[OwnCommit] = ()
            if old_id and first.uid == last.uid and last.here and last.header.post is None:
                earlier = set(_commits_at(first, old))
                commits = (commit for commit in _commits_at(last, new) if commit not in earlier)
            yield Span(objects, last if first.own else first, *comparable(old, new), (*commits,), whole=False)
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


def _commits_of_steps(selected: Selected, *, after: bool) -> list[OwnCommit]:
    """Return the commits of a step's turn up to just before or `after` the step, newest first."""
    if not (selected.turn and selected.step):
        return []
    session, (first, last) = selected.session, selected.ends
    steps, limit = step_log(session, selected.turn.id).steps, selected.step - (not after)
    with record_span((session, first), (session, last)) as turn:
        return [commit for commit in turn.commits if step_of_commit(turn.objects, steps, commit) <= limit]


@contextlib.contextmanager
def _named_span(start: Selected, end: Selected, selection: str, *, by_iteration: bool) -> Iterator[Span]:
    earlier, later = _commits_of_steps(start, after=start.instant), _commits_of_steps(end, after=True)
    with selected_span(start, end) as span:
        old = span.old._replace(head=earlier[0].oid) if earlier else span.old
        new = span.new._replace(head=later[0].oid) if later else span.new
        gained = later if old.time <= new.time else []
        commits = tuple(commit for commit in (*gained, *span.commits) if commit not in earlier)
        yield span._replace(old=old, new=new, commits=commits, selection=selection, by_iteration=by_iteration)


@contextlib.contextmanager
def _current_span(repo: Repo, caller: Caller) -> Iterator[Span]:
    """Yield the current session's span; but if that has test runs and no change, that of the work before."""
    current = session_to_report(repo, caller)
    work = None if caller.session else work_before(current, past_edits=False)
    with session_span(current) as span:
        if work is None or span.old.tree != span.new.tree or span.commits:
            yield span._replace(restored_since=was_restored_since(span))
            return
    with session_span(work) as span:
        yield span._replace(retested_in=current, restored_since=was_restored_since(span))


def was_restored_since(span: Span) -> bool:
    """Return whether the restores after a session's post, in it or an iteration, left other files."""
    session = span.session
    if not session.header.post or not session.here:
        return False
    headers = read_catalog(session.repo.shared).headers
    names = (n for n, h in headers.items() if session.uid in (h.uid, h.parent) and h.updated > span.new.time)
    restores = sorted(
        (record.stamp.time, stored_state(one, part.before).tree, stored_state(one, part.after).tree)
        for one in filter(None, (load_readable(session.repo, name) for name in names))
        if one.header.operation
        for record in without_finished_visits(one.records("log", "rewind", "undo"))
        if record.stamp.time > span.new.time and (part := record.part(OperationPart))
        if part.after and one.get("log", part.before) and one.get("log", part.after)
    )
    ended = stored_state(session, session.header.post).tree
    return bool(restores) and restores[-1][2] not in (ended, restores[0][1])


def span_of(
    repo: Repo, caller: Caller, start: str | None = None, end: str | None = None
) -> contextlib.AbstractContextManager[Span]:
    """Return the span that is named. Nothing or a session means a session; one state, up to now."""
    if start is None and end is None:
        return _current_span(repo, caller)
    if end is None and start and (session := session_called(repo, start)):
        return _current_span(repo, caller.naming(session.name))
    first = resolve_end(repo, caller, qualified(repo, caller, start or "pre", end), start=True)
    if end is not None:
        last = resolve_end(repo, caller, qualified(repo, caller, end, start), start=False)
        selection = f"{start or 'pre'}..{end}"
    elif first.is_change:
        last, selection = first, start or ""
    else:
        last, selection = Selected(first.session, instant=True), f"{start} to now"
    by_iteration = bool(first.session.header.parent) and _names_an_iteration(repo, caller, start or "")
    return _named_span(first, last, selection, by_iteration=by_iteration)


def _names_an_iteration(repo: Repo, caller: Caller, spec: str) -> bool:
    """Return whether a selector is that of an iteration or its step, rather than of a turn inside one."""
    whole = select(repo, caller, numbered_whole(spec) or spec)
    return bool(whole and whole.is_change and not whole.turn)


def loop_above(session: StoredSession, catalog: Catalog) -> StoredSession | None:
    """Return the `run` of which a session is an iteration."""
    above = (name for name, header in catalog.headers.items() if header.uid == session.header.parent)
    return next((load_readable(session.repo, name) for name in above), None)


def iterations_within(span: Span, catalog: Catalog) -> list[StoredSession]:
    """Return the sessions beneath a span's own that it holds, whole or in part, oldest first."""
    names = (
        name
        for name, header in reversed(catalog.headers.items())
        if header.parent == span.session.uid
        if span.whole
        or (header.created < span.new.time and (header.ended or header.updated) >= span.old.time)
    )
    return [child for name in names if (child := load_readable(span.session.repo, name))]


def as_part_of_loop(span: Span, catalog: Catalog) -> Span:
    """Return a span of iterations as their loop's, with the commits of all; else as it is."""
    header, old, new = span.session.header, span.old, span.new
    if span.whole or old.time > new.time:
        return span
    reaches_out = old.time < header.created or (header.ended or new.time) < new.time
    loop = ((reaches_out or span.by_iteration) and loop_above(span.session, catalog)) or span.session
    if old.time < loop.header.created:
        return span
    part = span._replace(session=loop)
    if not (children := iterations_within(part, catalog)):
        return span
    made = [
        commit
        for child in reversed(children)
        if old.time <= child.header.created and (child.header.ended or child.header.updated) <= new.time
        for commit in child.snapshot(child.header.final).part(History).commits
    ]
    # The loop itself may commit between iterations, and an end of the span may lie within one.
    known = {commit.oid: commit for commit in span.commits}
    known |= {
        c.oid: c for one in (loop, *children) for c in one.snapshot(one.header.final).part(History).commits
    }
    gained = log(span.objects.git, f"{old.head}..{new.head}" if old.head else new.head) if new.head else []
    commits = dict.fromkeys([*(known[commit.oid] for commit in gained if commit.oid in known), *made])
    return part._replace(commits=tuple(sorted(commits, key=lambda commit: -commit.time)))


def without_rebased(span: Span) -> Span:
    """Leave out of a part's commits those that were made before it, and only got another parent in it."""
    old, new, objects = span.old.head, span.new.head, span.objects
    if span.whole or not (span.commits and old and new) or not all(objects.commits([old, new])):
        return span

    def parents(oid: str) -> tuple[str, ...]:
        return links.parents if (links := objects.commit(oid)) else ()

    left = {(c.subject, c.author_time): c.oid for c in log(objects.git, f"{new}..{old}")}
    rebased = {
        commit.oid
        for commit in (log(objects.git, f"{old}..{new}") if left else ())
        if (was := left.get((commit.subject, commit.author_time))) and parents(was) != parents(commit.oid)
    }
    return span._replace(commits=tuple(commit for commit in span.commits if commit.oid not in rebased))
