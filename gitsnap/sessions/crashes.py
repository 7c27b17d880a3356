"""Telling an agent that died from one that works, or waits for a prompt."""

from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import is_running, load_readable
from gitsnap.store.records import Header
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import AGENT, step_log
from gitsnap.store.turns import open_turn
from gitsnap.system.ancestry import calling_program, is_alive, process_namespace


def note_agent_process(session: StoredSession) -> None:
    """Note which process ran this hook for the session."""
    noted = f"{calling_program()}\0{process_namespace()}"
    session.repo.state(state_files.AGENT_PROCESS, session.uid).write(noted)


def forget_agent_process(session: StoredSession) -> None:
    session.repo.state(state_files.AGENT_PROCESS, session.uid).remove()


def _is_alive(repo: Repo, uid: str) -> bool | None:
    process, _, namespace = repo.state(state_files.AGENT_PROCESS, uid).text().partition("\0")
    return not process or is_alive(process, namespace)


def has_crashed(session: StoredSession) -> bool:
    """Return whether the session's agent is not to be seen, and never told of its end."""
    return not _is_alive(session.repo, session.uid)


def is_surely_dead(repo: Repo, uid: str) -> bool:
    """Return whether a session's agent has crashed, and is not merely out of sight in another container."""
    return _is_alive(repo, uid) is False


def is_abandoned(repo: Repo, header: Header) -> bool:
    """Return whether a session is open only because the agent that would have posted it was killed."""
    return bool(header.agent) and header.ended is None and is_surely_dead(repo, header.uid)


def still_runs(repo: Repo, header: Header) -> bool:
    """Return whether a session is running, and not abandoned."""
    return is_running(header) and not is_abandoned(repo, header)


def died_before(repo: Repo, name: str, header: Header, time: int) -> bool:
    """Return whether a session is abandoned, and its agent has done nothing since that time."""
    session = load_readable(repo, name) if header.updated <= time and is_abandoned(repo, header) else None
    if session is None:
        return False
    steps = step_log(session, turn.id).steps if (turn := open_turn(session)) else ()
    return not any(step.owner == AGENT and step.time > time for step in steps)
