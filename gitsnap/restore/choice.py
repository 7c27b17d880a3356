"""Which session, and which operation, a bare `rewind` or `undo` means."""

from collections.abc import Iterator

from gitsnap.errors import SnapError
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.crashes import still_runs
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.lookup import agent_session, default_session, named_session
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import operation_order


def running_here(repo: Repo, catalog: Catalog) -> list[str]:
    """Return the sessions that are open in this work tree, but no `run` beside its own iteration.

    What `watch` or `test` opened by itself counts only if it is alone, or has turns.
    """
    running = {name: h for name, h in catalog.headers.items() if is_here(repo, h) and still_runs(repo, h)}
    parents = {header.parent for header in running.values()}
    names = [name for name, header in running.items() if header.uid not in parents]
    return [name for name in names if running[name].turns or not running[name].opened_by] or names[:1]


def require_one_session(repo: Repo, caller: Caller) -> None:
    if caller.session is None and agent_session(repo, caller) is None:
        names = running_here(repo, read_catalog(repo.shared))
        if len(names) > 1:
            raise SnapError(
                "ambiguous-session",
                f"{len(names)} sessions are open in this work tree: {', '.join(names[:10])}",
                "choose one with -s SESSION",
            )


def _standing(session: StoredSession) -> list[StoredRecord]:
    """Return the turns and rewinds that are not undone, newest first."""
    undone: set[str | None] = set()  # an undo is kept in the session of what it undoes
    standing = []
    for record in reversed(session.records("log", *OPERATION_KINDS)):
        operation = record.part(OperationPart)
        # The undo of an iteration names its pre, and takes its turns along.
        if record.id in undone or (record.kind == "turn" and session.header.pre in undone):
            continue
        if record.kind != "undo":
            standing.append(record)
        elif operation.after and not operation.partial:
            undone.add(operation.undoes)
    return standing


def undoable(repo: Repo, caller: Caller) -> Iterator[tuple[StoredSession, StoredRecord]]:
    """Yield the operations that can be undone, newest first, reading no more sessions than needed."""
    name = caller.session
    only = named_session(repo, name) if name is not None else agent_session(repo, caller)
    if only is not None:
        yield from ((only, record) for record in _standing(only))
        return
    current = default_session(repo, caller)
    if current is None or not current.header.agent or current.header.ended is not None:
        yield from _newest_first(repo)
        return
    # `log` shows the open conversation, so its turns come before those of one that ran beside it.
    beside: list[tuple[StoredSession, StoredRecord]] = []
    for session, record in _newest_first(repo):
        if record.stamp.time < current.header.created:
            yield from beside
            beside = []
        elif record.kind == "turn" and session.uid != current.uid:
            beside.append((session, record))
            continue
        yield session, record
    yield from beside


def _newest_first(repo: Repo) -> Iterator[tuple[StoredSession, StoredRecord]]:
    headers = [item for item in read_catalog(repo.shared).headers.items() if item[1].operation]
    order = operation_order(repo)

    def age(record: StoredRecord) -> tuple[int, int]:
        return order.get(record.id, 0), record.stamp.time  # the clock orders only those that were not noted

    unread = sorted(
        ((order.get(h.operation or "", 0), h.updated), other) for other, h in headers if is_here(repo, h)
    )
    queues: list[tuple[StoredSession, list[StoredRecord]]] = []
    while True:
        best = max((q for q in queues if q[1]), key=lambda queue: age(queue[1][0]), default=None)
        if unread and (best is None or unread[-1][0] > age(best[1][0])):
            if session := load_readable(repo, unread.pop()[1]):
                queues.append((session, _standing(session)))
        elif best is None:
            return
        else:
            yield best[0], best[1].pop(0)
