"""Opening a session, on request or because something needs recording."""

import contextlib
import os
import time

from gitsnap.capture.ignoring import run_logs, set_run_logs
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.rules import untracked_paths
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.earlier_stores import note_folder, warn_of_earlier_stores
from gitsnap.repo.repo import Repo
from gitsnap.sessions.snapshots import add_snapshot
from gitsnap.store.catalog import is_running, read_catalog, session_refs
from gitsnap.store.lookup import default_session, enclosing_run, pointer_to
from gitsnap.store.names import checked_name, now_ms
from gitsnap.store.pointers import calling_agent_pointer
from gitsnap.store.records import Header
from gitsnap.store.retention import thin_if_due
from gitsnap.store.selectors import numbered_iterations
from gitsnap.store.session import StoredSession, is_here, owner_token
from gitsnap.store.write import writing
from gitsnap.system.spelling import folded

MAX_MESSAGE = 10_000


def checked_message(message: str | None) -> str:
    if message and len(message) > MAX_MESSAGE:
        raise SnapError(
            "message-too-long", f"the message is over {MAX_MESSAGE} characters", "put long text in a brief"
        )
    return (message or "").strip()


def require_free_name(repo: Repo, name: str) -> None:
    """Raise if the name is taken, in any case: two such names would be one folder on macOS."""
    wanted = folded(checked_name(name))
    for other in session_refs(repo.shared):
        if folded(other) == wanted:
            raise SnapError(
                "session-exists",
                f"a session named {other!r} already exists",
                "choose another name, or leave it out to get a fresh one",
            )


def unwritten_session(
    repo: Repo,
    caller: Caller,
    name: str | None,
    *,
    message: str = "",
    resumed: str | None = None,
) -> StoredSession:
    """Return a new session that is not stored yet. Hold the store's lock until its first write."""
    uid = os.urandom(8).hex()
    parent = enclosing_run(repo, caller)
    iteration = max(numbered_iterations(parent), default=0) + 1 if parent else 0
    if name is None and parent and not caller.agent:
        with contextlib.suppress(SnapError):  # taken, or too long
            require_free_name(repo, numbered := f"{parent.name}-{iteration}")
            name = numbered
    if name is None:
        name = "-".join(filter(None, (caller.agent, time.strftime("%Y%m%d-%H%M"), uid[:4])))
    require_free_name(repo, name)
    header = Header(
        uid=uid,
        clone=owner_token(repo.make_token(state_files.CLONE_TOKEN), uid),
        worktree=repo.make_token(state_files.TREE_TOKEN),
        created=now_ms(),
        updated=0,
        message=message,
        agent=caller.agent,
        author=(repo.settings.text("user.name") or "")[:200],
        parent=parent.uid if parent else None,
        resumed=resumed,
        iteration=iteration,
    )
    return StoredSession(repo, name, header, {})


def make_latest(session: StoredSession, caller: Caller) -> None:
    """Make it the work tree's current session, and that of an agent that opened it by hand."""
    session.repo.state(state_files.LATEST_SESSION).write(pointer_to(session))
    if not session.header.agent and (pointer := calling_agent_pointer(session.repo, caller)):
        pointer.write(pointer_to(session))


def forget_tracked_logs(repo: Repo) -> None:
    """Have snapshots take the tracked files that earlier runs printed to again, unless a run goes on."""
    if logs := run_logs(repo):
        with repo.tree_lock:
            headers = read_catalog(repo.shared).headers.values()
            if not any(h.is_run and is_running(h) and is_here(repo, h) for h in headers):
                set_run_logs(repo, logs.intersection(untracked_paths(repo.git)))


def open_session(
    scanner: Scanner,
    caller: Caller,
    *,
    message: str | None = None,
    is_run: bool = False,
    opened_by: str = "",
) -> StoredSession:
    """Open the session that the caller named, or one with a fresh name, and take its pre."""
    repo, message = scanner.repo, checked_message(message)
    if caller.session is not None:
        require_free_name(repo, caller.session)  # before anything is written
    repo.git.require_supported_version()
    repo.prepare_to_record()
    note_folder(repo)
    if not repo.token(state_files.TREE_TOKEN):
        warn_of_earlier_stores(repo)
    with repo.tree_lock:
        if not is_run:
            forget_tracked_logs(repo)
        state = scanner.capture()
        with repo.lock:
            session = unwritten_session(repo, caller, caller.session, message=message)
            # The pointer goes first: after a crash it leads nowhere, rather than to an older session.
            make_latest(session, caller)
            with writing(session) as write:
                write.update(created=state.time, is_run=is_run, opened_by=opened_by)
                add_snapshot(write, state, "pre", message=message)
    thin_if_due(write)  # nothing is due yet, but a mistyped limit is best told of now
    return write.session


def reopen_session(session: StoredSession, caller: Caller) -> StoredSession:
    """Go on recording in a session that was posted. Its post stays as a checkpoint."""
    session.require_here()
    with writing(session) as write:
        write.update(ended=None, post=None)
        write.shelf("log")
    make_latest(write.session, caller)
    return write.session


def session_to_record_in(repo: Repo, caller: Caller, *, even_closed: bool = False) -> StoredSession | None:
    """Return the session that the caller's next record belongs in, or None if one has to be opened."""
    if caller.session is not None:
        return StoredSession.load(repo, checked_name(caller.session))
    try:
        session = default_session(repo, caller)
    except SnapError as error:
        if error.code not in ("damaged", "newer-format"):
            raise
        return None
    if session is None or even_closed or session.header.ended is None:
        return session
    run = enclosing_run(repo, caller)
    return run if run and run.here and run.header.ended is None else None


def open_to_record(scanner: Scanner, caller: Caller, *, opened_by: str = "") -> StoredSession:
    """Open a session, unless another of several first writers just has."""
    scanner.repo.prepare_to_record()
    with scanner.repo.tree_lock:
        return session_to_record_in(scanner.repo, caller) or open_session(
            scanner, caller, opened_by=opened_by
        )


def recording_session(
    scanner: Scanner, caller: Caller, *, even_closed: bool = False, opened_by: str = ""
) -> StoredSession:
    """Return the session to record in, opened if need be. Raise if it is not this work tree's."""
    session = session_to_record_in(scanner.repo, caller, even_closed=even_closed)
    session = session or open_to_record(scanner, caller, opened_by="" if caller.session else opened_by)
    session.require_here()
    return session


def latest_or_new(scanner: Scanner, caller: Caller) -> StoredSession:
    """Return this work tree's session, open or not and whichever the caller named; else a new one."""
    return default_session(scanner.repo, caller) or open_session(scanner, caller._replace(session=None))
