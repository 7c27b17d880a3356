"""Telling the user's own session from a helper that ran inside it."""

from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.activity import Activity
from gitsnap.sessions.crashes import has_crashed
from gitsnap.store.catalog import is_running, load_readable, read_catalog
from gitsnap.store.lookup import agent_session, current_session
from gitsnap.store.session import StoredSession, is_here


def session_to_report(repo: Repo, caller: Caller) -> StoredSession:
    """Return the current session; but if that is a helper, the open session that it ran in.

    A helper is a `run`, or an agent's conversation that has ended. An agent's session that sat idle
    meanwhile, or whose agent died, was merely left open.
    """
    latest = current_session(repo, caller)
    header = latest.header
    may_be_helper = header.is_run or header.parent or (header.agent and header.ended is not None)
    if not may_be_helper or caller.session is not None or caller.parent or agent_session(repo, caller):
        return latest
    headers = read_catalog(repo.shared).headers
    began = next((run.created for run in headers.values() if run.uid == header.parent), header.created)
    in_a_turn = Activity(repo).turns
    around = (
        name
        for name, other in headers.items()
        if other.created < began and is_running(other) and is_here(repo, other)
        if not other.is_run and not other.parent
        if not other.agent or other.updated > began or other.uid in in_a_turn
    )
    sessions = (load_readable(repo, name) for name in around)
    return next((session for session in sessions if session and not has_crashed(session)), latest)
