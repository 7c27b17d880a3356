"""Which brief a reader gets: a command that asks for one, or a conversation that starts."""

from dataclasses import replace
from typing import NamedTuple

from gitsnap.briefs.drift import with_drift
from gitsnap.briefs.finding import FoundBrief, brief_catalog, newest_brief, own_brief
from gitsnap.briefs.since import is_cut_off, since_brief, worked_here
from gitsnap.capture.scanner import Scanner
from gitsnap.model.brief import Brief, SinceBrief
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.activity import Activity
from gitsnap.store.catalog import load_readable
from gitsnap.store.lookup import agent_session
from gitsnap.store.session import StoredSession, is_own


class HandOff(NamedTuple):
    """What a conversation starts with. `other_briefs` says that there are some, but none of this work."""

    brief: Brief | None = None
    since: SinceBrief | None = None
    other_briefs: bool = False


def _brief_of_this_work(repo: Repo, caller: Caller, *, fetched: bool) -> FoundBrief | None:
    own = own_brief(load_readable(repo, caller.session) or agent_session(repo, caller))
    if own and (fetched or own.session.own):
        return own
    return newest_brief(repo, brief_catalog(repo), fetched=fetched, other_work=False)


def brief_for_caller(scanner: Scanner, caller: Caller, *, fetched: bool) -> Brief | None:
    """Return the caller's own brief, else this work tree's, this branch's or any, and what followed."""
    repo = scanner.repo
    ours = _brief_of_this_work(repo, caller, fetched=fetched)
    found = ours or newest_brief(repo, brief_catalog(repo), fetched=fetched)
    return replace(with_drift(found, scanner), since=since_brief(repo, ours)) if found else None


def since_for_caller(repo: Repo, caller: Caller) -> SinceBrief | None:
    return since_brief(repo, _brief_of_this_work(repo, caller, fetched=True))


def hand_off(scanner: Scanner, session: StoredSession, cause: str, conversation: str) -> HandOff:
    """Return what a conversation in this session is told. A fetched brief counts only once it is resumed."""
    repo = scanner.repo
    catalog = brief_catalog(repo)
    found = own_brief(session) or newest_brief(repo, catalog, fetched=False, other_work=False)
    own = session.uid if _is_new(session.reloaded(), conversation) else ""
    last = None if cause == "compact" else next((s for s in worked_here(repo, own) if s.header.turns), None)
    is_news = last is not None and is_cut_off(last) and not (cause == "resume" and last.uid == session.uid)
    return HandOff(
        brief=with_drift(found, scanner) if found else None,
        since=since_brief(repo, found, own) if is_news else None,
        other_briefs=not found and any(h.brief and is_own(repo, h) for h in catalog.headers.values()),
    )


def _is_new(session: StoredSession, conversation: str) -> bool:
    """Return whether a session has no past. Copilot sends its first prompt while the start is handled."""
    if session.header.turns != 1:
        return not session.header.turns
    turn = Activity(session.repo).turns.get(session.uid)
    return turn is not None and turn.conversation == conversation
