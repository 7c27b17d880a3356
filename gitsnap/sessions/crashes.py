"""Telling an agent that died between two turns from one that waits for a prompt."""

from gitsnap.repo import state_files
from gitsnap.store.session import StoredSession
from gitsnap.system.ancestry import calling_program, is_running


def note_agent_process(session: StoredSession) -> None:
    """Note which process ran this hook for the session."""
    session.repo.state(state_files.AGENT_PROCESS, session.uid).write(calling_program())


def forget_agent_process(session: StoredSession) -> None:
    session.repo.state(state_files.AGENT_PROCESS, session.uid).remove()


def has_crashed(session: StoredSession) -> bool:
    """Return whether the session's agent is gone, and never told of its end."""
    process = session.repo.state(state_files.AGENT_PROCESS, session.uid).text()
    return bool(process) and not is_running(process)
