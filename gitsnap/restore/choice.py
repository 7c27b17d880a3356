"""Which session, and which operation, a bare `rewind` or `undo` means."""

from __future__ import annotations

from collections.abc import Iterator

from gitsnap.errors import SnapError
from gitsnap.store.catalog import Catalog, is_running, load_readable, read_catalog
from gitsnap.store.lookup import agent_session, chosen_name, named_session
from gitsnap.store.records import Operation
from gitsnap.store.session import OPERATION_KINDS, StoredSession, is_here
from gitsnap.store.shelf import Stored
from gitsnap.store.turns import operation_order
from gitsnap.store.workspace import Workspace


def running_here(workspace: Workspace, catalog: Catalog) -> list[str]:
    """A `run` does not count beside its own iteration."""
    running = {name: h for name, h in catalog.headers.items() if is_running(h) and is_here(workspace, h)}
    parents = {header.parent for header in running.values()}
    return [name for name, header in running.items() if header.uid not in parents]


def require_one_session(workspace: Workspace, name: str | None) -> None:
    if chosen_name(name) is None and agent_session(workspace) is None:
        names = running_here(workspace, read_catalog(workspace.shared))
        if len(names) > 1:
            raise SnapError(
                "ambiguous-session",
                f"{len(names)} sessions are open in this work tree: {', '.join(names[:10])}",
                "choose one with -s SESSION",
            )


def _standing(session: StoredSession) -> list[Stored]:
    """Its turns and rewinds that are not undone, newest first. An undo is kept beside what it undoes."""
    undone: set[str | None] = set()
    standing = []
    for record in reversed(session.records("log", *OPERATION_KINDS)):
        operation = record.part(Operation)
        if record.id in undone:
            continue
        if record.kind != "undo":
            standing.append(record)
        elif operation.after and not operation.partial:
            undone.add(operation.undoes)
    return standing


def undoable(workspace: Workspace, name: str | None) -> Iterator[tuple[StoredSession, Stored]]:
    """Newest first, reading no more sessions than the caller asks for."""
    name = chosen_name(name)
    only = named_session(workspace, name) if name is not None else agent_session(workspace)
    if only is not None:
        yield from ((only, record) for record in _standing(only))
        return
    headers = [item for item in read_catalog(workspace.shared).headers.items() if item[1].operation]
    order = operation_order(workspace)

    def age(record: Stored) -> tuple[int, int]:  # the clock decides only among those that were not noted
        return order.get(record.id, 0), record.stamp.time

    unread = sorted(
        ((order.get(h.operation or "", 0), h.updated), other) for other, h in headers if is_here(workspace, h)
    )
    queues: list[tuple[StoredSession, list[Stored]]] = []
    while True:
        best = max((q for q in queues if q[1]), key=lambda queue: age(queue[1][0]), default=None)
        if unread and (best is None or unread[-1][0] > age(best[1][0])):
            if session := load_readable(workspace, unread.pop()[1]):
                queues.append((session, _standing(session)))
        elif best is None:
            return
        else:
            yield best[0], best[1].pop(0)
