"""Which session, and which record, a command means."""

from __future__ import annotations

import hashlib
import os

from gitsnap.errors import SnapError
from gitsnap.store.catalog import load_readable, read_catalog, session_refs
from gitsnap.store.names import SHELVES, checked_name, name_fault
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import Workspace

SESSION_VARIABLE = "GIT_SNAP_SESSION"
PARENT_VARIABLE = "GIT_SNAP_PARENT"
_AGENT_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID")
LATEST = "latest"


def pointer_to(session: StoredSession) -> str:
    return f"{session.name} {session.uid}"


def follow(workspace: Workspace, pointer: str) -> StoredSession | None:
    """The uid guards against a name that was purged and used again."""
    name, _, uid = pointer.partition(" ")
    session = None if name_fault(name) else load_readable(workspace, name)
    return session if session and session.uid == uid and session.own else None


def agent_pointer(agent_session_id: str) -> str:
    return "agents/" + hashlib.sha256(agent_session_id.encode(errors="replace")).hexdigest()[:24]


def named_session(workspace: Workspace, name: str) -> StoredSession:
    session = StoredSession.load(workspace, checked_name(name))
    if session is not None:
        return session
    fault = read_catalog(workspace.shared).faults.get(name)
    raise fault or no_such_session(name)


def no_such_session(name: str) -> SnapError:
    return SnapError("session-not-found", f"no session named {name!r}", "see them with: git snap list")


def chosen_name(name: str | None) -> str | None:
    return name if name is not None else os.environ.get(SESSION_VARIABLE) or None


def enclosing_run(workspace: Workspace) -> StoredSession | None:
    return follow(workspace, os.environ.get(PARENT_VARIABLE, ""))


def calling_agent_pointer(workspace: Workspace) -> str | None:
    """The state file of the agent in whose shell we run, if its hooks have written one."""
    pointers = (agent_pointer(agent_id) for name in _AGENT_VARIABLES if (agent_id := os.environ.get(name)))
    return next(filter(workspace.tree_state.read, pointers), None)


def agent_session(workspace: Workspace) -> StoredSession | None:
    pointer = calling_agent_pointer(workspace)
    return follow(workspace, workspace.tree_state.text(pointer)) if pointer else None


def default_session(workspace: Workspace) -> StoredSession | None:
    """The calling agent's session, else this work tree's latest own one."""
    if session := agent_session(workspace):
        return session
    latest = _latest(workspace)
    run = enclosing_run(workspace)
    if run and run.here and (latest is None or latest.header.parent != run.uid):
        return run
    return latest


def _latest(workspace: Workspace) -> StoredSession | None:
    pointer = workspace.tree_state.text(LATEST)
    session = follow(workspace, pointer)
    if session is None and not name_fault(name := pointer.partition(" ")[0]):
        StoredSession.load(workspace, name)  # if it is damaged, say so rather than use an older one
    if session is not None or not workspace.tree_state.token("worktree"):
        return session
    headers = read_catalog(workspace.shared).headers
    return load_readable(workspace, next((n for n, h in headers.items() if is_here(workspace, h)), None))


def current_session(workspace: Workspace, name: str | None) -> StoredSession:
    name = chosen_name(name)
    session = default_session(workspace) if name is None else named_session(workspace, name)
    if session is None:
        others = "see the fetched ones with git snap list, or " if session_refs(workspace.shared) else ""
        raise SnapError(
            "no-session", "this work tree has no session yet", f"{others}open one with: git snap pre"
        )
    return session


def find_record(workspace: Workspace, name: str | None, spec: str) -> tuple[StoredSession, Stored]:
    """`spec` is `pre`, `post`, an id or its hex suffix, with `SESSION/` in front where needed."""
    prefix, slash, wanted = spec.rpartition("/")
    if slash or wanted in ("pre", "post") or chosen_name(name) is not None:
        session = current_session(workspace, prefix.removeprefix("refs/").removeprefix("snapshots/") or name)
        found = _matching(session, wanted)
    else:
        default = default_session(workspace)
        found = _matching(default, wanted) if default else []
        if not found and wanted[-6:].strip("0123456789abcdef") == "":
            others = (load_readable(workspace, other) for other in session_refs(workspace.shared))
            found = [match for other in others if other for match in _matching(other, wanted)]
    if len(found) > 1:
        choices = ", ".join(f"{session.name}/{record.id}" for session, record in found[:5])
        raise SnapError("ambiguous-record", f"{spec!r} fits several records", f"name one of: {choices}")
    if not found:
        raise SnapError("record-not-found", f"no record {spec!r}", "see them with: git snap list SESSION")
    return found[0]


def _matching(session: StoredSession, wanted: str) -> list[tuple[StoredSession, Stored]]:
    if wanted == "post" and session.header.post is None:
        raise SnapError(
            "record-not-found", f"session {session.name!r} has no post yet", "take it with: git snap post"
        )
    if wanted in ("pre", "post"):
        return [(session, session.snapshot(session.header.pre if wanted == "pre" else session.header.post))]
    ids = {
        record_id: leaf
        for leaf in SHELVES
        for shelf in session.holding(leaf)
        for record_id in shelf.ids()
        if len(wanted) >= 4 and record_id.endswith(wanted)
    }
    return [(session, record) for record_id, leaf in ids.items() if (record := session.get(leaf, record_id))]
