"""Planning a purge of whole sessions or single records."""

import contextlib
import re
import shlex
from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.model.plans import Purged, PurgePlan
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import load_readable, read_catalog, session_refs
from gitsnap.store.conversations import conversations_with
from gitsnap.store.lookup import current_session, named_session, no_such_session
from gitsnap.store.names import checked_name, now_ms
from gitsnap.store.purge import purge_sessions
from gitsnap.store.purge_warnings import last_copies, left_in_backups, left_on_remotes
from gitsnap.store.retention import drop_records, require_droppable
from gitsnap.store.selectors import resolve
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.unfinished import pending_visit, unfinished_operation


def _require_present_files(repo: Repo, names: Sequence[str]) -> None:
    """Refuse while one of these sessions has the only copy of files that belong in the work tree."""
    holder = None
    with contextlib.suppress(SnapError):  # a damaged session can still be purged
        holder = pending_visit(repo) or unfinished_operation(repo)
    if holder and holder[0].name in names:
        message = f"a restore did not finish, and session {holder[0].name!r} holds the files that it replaced"
        raise SnapError("interrupted", message, "go back first: git snap undo")


def plan_session_purge(repo: Repo, names: Sequence[str], older_than: float | None) -> PurgePlan:
    """Plan to purge the named sessions, even damaged ones, or those idle for `older_than` seconds.

    A run takes its iterations with it, and is idle only if they all are.
    """
    refs = session_refs(repo.shared)
    for name in names:
        if name not in refs:
            if turn := re.fullmatch(r"(?:([\w.-]+)/)?(@\d+)", name):
                hint = f"for a turn: git snap purge {turn[1] or 'SESSION'} --record {turn[2]}"
                raise SnapError("bad-usage", f"{name} is not a session", hint)
            raise no_such_session(checked_name(name))
    catalog = read_catalog(repo.shared)
    children: dict[str | None, list[str]] = {}
    for name, header in reversed(catalog.headers.items()):
        children.setdefault(header.parent, []).append(name)

    def family(name: str) -> list[str]:
        members = [name]
        for member in members:
            below = children.get(catalog.headers[member].uid, []) if member in catalog.headers else []
            members += [child for child in below if child not in members]
        return members

    families = [family(name) for name in names]
    if older_than is not None:
        limit = now_ms() - older_than * 1000
        old = {name for name, header in catalog.headers.items() if header.updated < limit}
        old = {name for name in old if _last_record(repo, name) < limit}
        families = [found for name in names or catalog.headers if old.issuperset(found := family(name))]
    chosen = list(dict.fromkeys(name for members in families for name in members))
    _require_present_files(repo, chosen)

    def apply(fresh: Repo) -> Purged:
        if chosen:
            with fresh.tree_lock, fresh.lock:
                present = session_refs(fresh.shared)
                if any(present.get(name) != refs[name] for name in chosen):
                    raise SnapError("stale-plan", "a session changed after the plan was made", "plan again")
                purge_sessions(fresh, chosen)
        return Purged(sessions=tuple(chosen), records=())

    warnings = left_on_remotes(repo, {h.uid for name, h in catalog.headers.items() if name in chosen})
    for name in chosen:
        if name in catalog.headers and catalog.headers[name].operation and (one := load_readable(repo, name)):
            warnings += tuple(last_copies(one))
    return PurgePlan(
        sessions=tuple(chosen), records=(), warnings=warnings, _location=repo.location, _apply=apply
    )


def _last_record(repo: Repo, name: str) -> int:
    session = named_session(repo, name)
    headers = [session.header, *(shelf.header for shelf in session.private_shelves.values())]
    return max(header.updated for header in headers)


def _named_record(repo: Repo, caller: Caller, spec: str) -> tuple[StoredSession, StoredRecord]:
    selected = resolve(repo, caller, spec)
    if selected.turn is None or selected.step or selected.instant:
        whole = selected.is_change and not selected.turn
        hint = f"git snap purge {shlex.quote(selected.session.name)}" if whole else "name a turn, or an id"
        raise SnapError("bad-usage", f"{spec} is not one record", hint)
    return selected.session, selected.turn


def plan_record_purge(repo: Repo, caller: Caller, specs: Sequence[str]) -> PurgePlan:
    session = current_session(repo, caller)
    found = [_named_record(repo, caller.naming(session.name), spec) for spec in specs]
    if any(owner.uid != session.uid for owner, _ in found):
        raise SnapError(
            "bad-usage", f"a record is not in session {session.name!r}", "purge one session's at a time"
        )
    ids, owner = list(dict.fromkeys(record.id for _, record in found)), session.name
    require_droppable(session, ids)
    _require_present_files(repo, [owner])
    records = tuple(f"{owner}/{record_id}" for record_id in ids)

    def apply(fresh: Repo) -> Purged:
        if ids:
            drop_records(named_session(fresh, owner), ids)
        return Purged(sessions=(), records=records)

    holders = {kept.record.stamp.uid for kept in conversations_with(session, ids)[1]}
    holders |= {session.uid for _, record in found if record.kind == "turn"}
    warnings = (*left_on_remotes(repo, holders), *left_in_backups(session, ids), *last_copies(session, ids))
    return PurgePlan(sessions=(), records=records, warnings=warnings, _location=repo.location, _apply=apply)
