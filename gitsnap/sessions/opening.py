"""Opening a session, on request or because something needs recording."""

from __future__ import annotations

import os
import time

from gitsnap.errors import SnapError
from gitsnap.store.catalog import session_refs
from gitsnap.store.lookup import (
    LATEST,
    calling_agent_pointer,
    chosen_name,
    default_session,
    enclosing_run,
    pointer_to,
)
from gitsnap.store.names import checked_name, now_ms
from gitsnap.store.records import Header
from gitsnap.store.session import StoredSession, owner_token
from gitsnap.store.workspace import Workspace

MAX_MESSAGE = 10_000


def checked_message(message: str | None) -> str:
    if message and len(message) > MAX_MESSAGE:
        raise SnapError(
            "message-too-long", f"the message is over {MAX_MESSAGE} characters", "put long text in a brief"
        )
    return (message or "").strip()


def require_free_name(workspace: Workspace, name: str) -> None:
    """Names that differ only in case would be one folder on macOS."""
    wanted = checked_name(name).casefold()
    for other in session_refs(workspace.shared):
        if other.casefold() == wanted:
            raise SnapError(
                "session-exists",
                f"a session named {other!r} already exists",
                "choose another name, or leave it out to get a fresh one",
            )


def unwritten_session(
    workspace: Workspace,
    name: str | None,
    *,
    message: str = "",
    agent: str | None = None,
    resumed: str | None = None,
) -> StoredSession:
    """Call with the store's lock held until its first write."""
    uid = os.urandom(8).hex()
    if name is None:
        name = "-".join(filter(None, (agent, time.strftime("%Y%m%d-%H%M"), uid[:4])))
    require_free_name(workspace, name)
    parent = enclosing_run(workspace)
    header = Header(
        uid=uid,
        clone=owner_token(workspace.clone_state.make_token("clone"), uid),
        worktree=workspace.tree_state.make_token("worktree"),
        created=now_ms(),
        updated=0,
        message=message,
        agent=agent,
        parent=parent.uid if parent else None,
        resumed=resumed,
    )
    return StoredSession(workspace, name, header, {})


def make_latest(session: StoredSession) -> None:
    """An agent that opens a session by hand means to work in it, so its hooks follow."""
    workspace = session.workspace
    for name in (LATEST, None if session.header.agent else calling_agent_pointer(workspace)):
        if name:
            workspace.tree_state.write(name, pointer_to(session))


def open_session(
    workspace: Workspace, name: str | None = None, *, message: str | None = None, agent: str | None = None
) -> StoredSession:
    message = checked_message(message)
    if name is not None:
        require_free_name(workspace, name)  # before anything is written
    workspace.git.require_supported_version()
    workspace.prepare_to_record()
    workspace.scan_ahead()
    from gitsnap.capture.worktree import capture
    from gitsnap.sessions.snapshots import add_snapshot
    from gitsnap.store.retention import thin_if_due
    from gitsnap.store.write import writing

    with workspace.tree_lock:
        state = capture(workspace)
        with workspace.lock:
            session = unwritten_session(workspace, name, message=message, agent=agent)
            # The pointer goes first: after a crash it leads nowhere, rather than to an older session.
            make_latest(session)
            with writing(session) as write:
                write.update(created=state.time)
                add_snapshot(write, state, "pre", message=message)
    thin_if_due(write)  # nothing is due yet, but a mistyped limit is best told of now
    return write.session


def session_to_record_in(
    workspace: Workspace, name: str | None, *, even_closed: bool = False
) -> StoredSession | None:
    """None if one has to be opened."""
    name = chosen_name(name)
    if name is not None:
        return StoredSession.load(workspace, checked_name(name))
    try:
        session = default_session(workspace)
    except SnapError as error:
        if error.code not in ("damaged", "newer-format"):
            raise
        return None
    if session is None or even_closed or session.header.ended is None:
        return session
    run = enclosing_run(workspace)
    return run if run and run.here and run.header.ended is None else None


def open_to_record(workspace: Workspace, name: str | None) -> StoredSession:
    """Of several first writers, one opens the session and the others find it."""
    workspace.prepare_to_record()
    with workspace.tree_lock:
        return session_to_record_in(workspace, name) or open_session(workspace, chosen_name(name))


def recording_session(workspace: Workspace, name: str | None, *, even_closed: bool = False) -> StoredSession:
    session = session_to_record_in(workspace, name, even_closed=even_closed) or open_to_record(
        workspace, name
    )
    session.require_here()
    return session


def latest_or_new(workspace: Workspace) -> StoredSession:
    """This work tree's session, open or not, whichever one the environment names."""
    return default_session(workspace) or open_session(workspace)
