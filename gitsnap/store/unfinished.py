"""Markers for a restore or a visit under way, so that a later command can tell that it was cut short."""

import contextlib

from gitsnap.errors import SnapError
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.lookup import follow, pointer_to
from gitsnap.store.records import OperationPart
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord

VISIT_TARGET = "for a test"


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


def without_finished_visits(operations: list[StoredRecord]) -> list[StoredRecord]:
    """Leave out each visit that came back, and its way back: together they changed no file."""
    parts = {record.id: record.part(OperationPart) for record in operations}
    visits = {key for key, part in parts.items() if part.message == f"rewind {VISIT_TARGET}"}
    for key, part in list(parts.items()):
        if part.undoes in visits and part.after:
            del parts[key]
            parts.pop(part.undoes, None)
    return [record for record in operations if record.id in parts]


def pending_visit(repo: Repo, *, despite_later_work: bool = False) -> Selected | None:
    """Return the rewind of a visit that has not come back. Once work has gone on from there, it is none."""
    seq, _, pointer = repo.state(state_files.VISIT).text().partition(" ")
    session = follow(repo, pointer) if seq.isdecimal() else None
    if session is None:
        return None
    since = [record for record in session.records("log", *OPERATION_KINDS) if record.stamp.seq > int(seq)]
    if not since or since[0].part(OperationPart).message != f"rewind {VISIT_TARGET}":
        return None
    later = [record.part(OperationPart) for record in since[1:]]
    is_back = any(operation.undoes == since[0].id and operation.after for operation in later)
    went_on = any(operation.undoes != since[0].id for operation in later)
    return None if is_back or (went_on and not despite_later_work) else Selected(session, since[0])
