"""A marker for a restore under way, so that any later command can cheaply tell that one was cut short."""

from __future__ import annotations

import contextlib

from gitsnap.errors import SnapError
from gitsnap.store.lookup import follow, pointer_to
from gitsnap.store.records import Operation
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import UNFINISHED, Workspace


def mark_unfinished(session: StoredSession, operation_id: str) -> None:
    """Earlier lines stay, since a crash may yet keep this operation from being written."""
    state = session.workspace.tree_state
    state.write(UNFINISHED, f"{operation_id} {pointer_to(session)}\n{state.text(UNFINISHED)}", durable=True)


def clear_unfinished(workspace: Workspace) -> None:
    workspace.tree_state.remove(UNFINISHED)


def unfinished_operation(workspace: Workspace) -> tuple[StoredSession, Stored] | None:
    if not workspace.tree_state.read(UNFINISHED):
        return None
    with contextlib.suppress(SnapError), workspace.tree_lock:
        pass  # one that is still running holds the lock until it has finished
    for line in workspace.tree_state.text(UNFINISHED).splitlines():
        operation_id, _, pointer = line.partition(" ")
        session = follow(workspace, pointer)
        with contextlib.suppress(SnapError):  # a damaged record must not stop every command
            if session and (record := session.get("log", operation_id)):
                return (session, record) if record.part(Operation).after is None else None
    return None
