"""`log`: the timeline's rows, counted and filtered. What the cache can answer loads no record."""

import contextlib
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from gitsnap.history.log_cache import LogCache
from gitsnap.history.log_filtering import narrowed, pairs_of
from gitsnap.history.log_search import LogQuery, LogSearch, log_search
from gitsnap.model.log import LogRow
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.pointers import grounds_of_choice

if TYPE_CHECKING:
    from gitsnap.store.session import StoredSession


class Log(NamedTuple):
    """A session's rows, newest first. If it is `alone`, no other session is open in this work tree."""

    session: str
    alone: bool
    rows: list[LogRow]


def current_log(repo: Repo, caller: Caller, search: LogSearch) -> Log:
    """Return the log of the session that the caller means."""

    @cache
    def session() -> "StoredSession":
        from gitsnap.store.lookup import session_to_review  # loads dulwich

        return session_to_review(repo, caller)

    with LogCache(repo, search.cache) as known:
        grounds = grounds_of_choice(repo, caller)
        name, alone = known.choice(grounds) or (session().name, _is_alone(session()))
        known.keep_choice(grounds, name, alone=alone)
        return Log(name, alone, _rows(repo, name, session, search, known))


def _is_alone(session: "StoredSession") -> bool:
    from gitsnap.store.catalog import is_running, read_catalog  # loads dulwich

    others = read_catalog(session.repo.shared).headers.values()
    return (
        not any(
            is_running(h) and h.worktree == session.header.worktree and h.uid != session.uid for h in others
        )
        and session.here
    )


def log_rows(session: "StoredSession", query: LogQuery) -> list[LogRow]:
    """Return a row for each chapter that the query matches, newest first."""
    with log_search(session.repo, query) as search, LogCache(session.repo, search.cache) as known:
        return _rows(session.repo, session.name, session.reloaded, search, known)


def _rows(
    repo: Repo, name: str, load: Callable[[], "StoredSession"], search: LogSearch, known: LogCache
) -> list[LogRow]:
    query, git = search.query, repo.shared.git
    with contextlib.ExitStack() as stack:
        if query.steps or not known.holds(name):
            from gitsnap.history.log_reading import read_rows  # loads the verdict

            objects, rows = read_rows(load(), known, stack, steps=query.steps)
            git = objects.git
            found = search.matches(git, pairs_of(rows)) if query.filters else []
        else:
            found = search.matches(git, known.pairs()) if query.filters else []
            rows = known.rows({pair for pair, *_ in found} if query.filters else None)
        if any(row.undone for row in rows):
            from gitsnap.history.returned import with_returned  # loads the scanner

            rows = with_returned(load(), rows)
        return (narrowed(git, rows, query, found) if query.filters or query.patches else rows)[::-1]
