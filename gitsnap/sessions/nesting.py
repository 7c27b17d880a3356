"""Which of a work tree's sessions is the current one, when several run side by side or inside another."""

from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import LATEST_SESSION
from gitsnap.sessions.activity import Activity
from gitsnap.sessions.crashes import has_crashed
from gitsnap.store.catalog import is_running, load_readable, read_catalog
from gitsnap.store.lookup import agent_session, current_session, follow, pointer_to
from gitsnap.store.session import StoredSession, is_here


def follow_prompt(session: StoredSession) -> None:
    """Make a prompted session the current one. An open `pre` or `run` stays so: its `post` is to come."""
    pointer = session.repo.state(LATEST_SESSION)
    if (named := pointer.text()) != pointer_to(session):
        latest = follow(session.repo, named)
        if (
            latest
            and not latest.header.parent
            and (latest.header.agent or latest.header.opened_by or latest.header.ended is not None)
        ):
            pointer.write(pointer_to(session))


def hand_back(helper: StoredSession) -> None:
    """After a `run` or a conversation has ended, make the conversation that it ran in current again."""
    pointer = helper.repo.state(LATEST_SESSION)
    if not helper.header.parent and pointer.text() == pointer_to(helper):
        outer = _around(helper)
        if outer and outer.header.agent:
            pointer.write(pointer_to(outer))


def session_to_report(repo: Repo, caller: Caller) -> StoredSession:
    """Return the current session; but if that is a `run` or an ended conversation, the `pre` around it."""
    latest = current_session(repo, caller)
    header = latest.header
    may_be_helper = header.is_run or header.parent or (header.agent and header.ended is not None)
    if not may_be_helper or caller.session is not None or caller.parent or agent_session(repo, caller):
        return latest
    outer = _around(latest)
    return outer if outer and not outer.header.agent else latest


def _around(helper: StoredSession) -> StoredSession | None:
    """Return the open session that a helper ran in.

    An agent that sat idle meanwhile, or died, is none. Nor is what an earlier `test` or `watch` opened.
    """
    repo, header = helper.repo, helper.header
    headers = read_catalog(repo.shared).headers
    began = next((run.created for run in headers.values() if run.uid == header.parent), header.created)
    in_a_turn = Activity(repo).turns
    around = (
        name
        for name, other in headers.items()
        if other.created < began and is_running(other) and is_here(repo, other)
        if not other.is_run and not other.parent
        if not (other.agent or other.opened_by) or other.updated > began or other.uid in in_a_turn
    )
    sessions = (load_readable(repo, name) for name in around)
    return next((session for session in sessions if session and not has_crashed(session)), None)
