"""A marker for a restore under way, so that any later command can cheaply tell that one was cut short."""

import contextlib

from gitsnap.errors import SnapError
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.lookup import follow, pointer_to
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord


def mark_unfinished(session: StoredSession, operation_id: str) -> None:
    """Note that a restore begins. Earlier lines stay, since a crash may keep it from being written."""
    state = session.repo.state(state_files.UNFINISHED_RESTORE)
    state.write(f"{operation_id} {pointer_to(session)}\n{state.text()}", durable=True)


def clear_unfinished(repo: Repo) -> None:
    repo.state(state_files.UNFINISHED_RESTORE).remove()


def unfinished_operation(repo: Repo) -> tuple[StoredSession, StoredRecord] | None:
    if not repo.state(state_files.UNFINISHED_RESTORE).read():
        return None
    with contextlib.suppress(SnapError), repo.tree_lock:
        pass  # one that is still running holds the lock until it has finished
    for line in repo.state(state_files.UNFINISHED_RESTORE).text().splitlines():
        operation_id, _, pointer = line.partition(" ")
        session = follow(repo, pointer)
        with contextlib.suppress(SnapError):  # a damaged record must not stop every command
            if session and (record := session.get("log", operation_id)):
                return (session, record) if record.part(OperationPart).after is None else None
    return None
