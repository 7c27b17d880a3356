"""Which session, and which record, a command means."""

from gitsnap.errors import SnapError
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import load_readable, read_catalog, session_refs
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES, checked_name, name_fault
from gitsnap.store.pointers import calling_agent_pointer
from gitsnap.store.records import BriefPart, SnapshotPart
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.shelf import StoredRecord


def pointer_to(session: StoredSession) -> str:
    return f"{session.name} {session.uid}"


def follow(repo: Repo, pointer: str) -> StoredSession | None:
    """Return the own session that a pointer names. Its uid guards against a name that was used again."""
    name, _, uid = pointer.partition(" ")
    session = None if name_fault(name) else load_readable(repo, name)
    return session if session and session.uid == uid and session.own else None


def named_session(repo: Repo, name: str) -> StoredSession:
    session = StoredSession.load(repo, checked_name(name))
    if session is None:
        raise read_catalog(repo.shared).faults.get(name) or no_such_session(name)
    return session


def no_such_session(name: str) -> SnapError:
    return SnapError("session-not-found", f"no session named {name!r}", "see them with: git snap list")


def enclosing_run(repo: Repo, caller: Caller) -> StoredSession | None:
    return follow(repo, caller.parent)


def agent_session(repo: Repo, caller: Caller) -> StoredSession | None:
    pointer = calling_agent_pointer(repo, caller)
    return follow(repo, pointer.text()) if pointer else None


def default_session(repo: Repo, caller: Caller) -> StoredSession | None:
    """Return the calling agent's session, else this work tree's latest own one. No name counts."""
    if session := agent_session(repo, caller):
        return session
    latest = _latest(repo)
    run = enclosing_run(repo, caller)
    if run and run.here and (latest is None or latest.header.parent != run.uid):
        return run
    return latest


def _latest(repo: Repo) -> StoredSession | None:
    pointer = repo.state(state_files.LATEST_SESSION).text()
    session = follow(repo, pointer)
    if session is None and not name_fault(name := pointer.partition(" ")[0]):
        StoredSession.load(repo, name)  # if it is damaged, say so rather than use an older one
    if session is not None or not repo.token(state_files.TREE_TOKEN):
        return session
    headers = read_catalog(repo.shared).headers
    return load_readable(repo, next((n for n, h in headers.items() if is_here(repo, h)), None))


def current_session(repo: Repo, caller: Caller) -> StoredSession:
    """Return the session that the caller named, else its agent's, else the work tree's latest."""
    name = caller.session
    session = default_session(repo, caller) if name is None else named_session(repo, name)
    if session is None:
        from gitsnap.repo.earlier_stores import warn_of_earlier_stores  # loads shlex

        if not session_refs(repo.shared):
            warn_of_earlier_stores(repo)
        others = "see the fetched ones with git snap list, or " if session_refs(repo.shared) else ""
        raise SnapError(
            "no-session", "this work tree has no session yet", f"{others}open one with: git snap pre"
        )
    return session


def session_to_review(repo: Repo, caller: Caller, *, past_edits: bool = True) -> StoredSession:
    """Return the current session; but if nobody asked for that and it has no rows, the work before it."""
    session = current_session(repo, caller)
    return (None if caller.session else work_before(session, past_edits=past_edits)) or session


def work_before(session: StoredSession, *, past_edits: bool = True) -> StoredSession | None:
    """Return the loop or conversation before a session that `test` or `watch` opened, if that is empty.

    With `past_edits`, it may hold changes, as long as they make no row of `log` but a brief's. A watcher's
    counts as holding some.
    """
    own = session.header
    if not own.opened_by or own.post or own.turns:
        return None
    of_briefs = {record.part(BriefPart).snapshot for record in session.records("briefs")}
    parts = {record.id: record.part(SnapshotPart) for record in session.records("log", *SNAPSHOT_KINDS)}
    edited = own.opened_by == "watch" or own.operation or len({part.tree for part in parts.values()}) > 1
    if any(parts[one].message for one in parts.keys() - of_briefs) or (edited and not past_edits):
        return None
    headers = read_catalog(session.repo.shared).headers
    for name, header in headers.items():
        if header.created < own.created and not header.parent and is_here(session.repo, header):
            worked = header.turns or header.is_run
            return load_readable(session.repo, name) if worked else None
    return None


def find_record(repo: Repo, caller: Caller, spec: str) -> tuple[StoredSession, StoredRecord]:
    """Find a record by `pre`, `post`, an id or its hex suffix, with `SESSION/` in front where needed."""
    prefix, slash, wanted = spec.rpartition("/")
    if slash or wanted in ("pre", "post") or caller.session is not None:
        name = prefix.removeprefix("refs/").removeprefix("snapshots/")
        named = caller.naming(name or None)
        is_end = wanted in ("pre", "post")
        session = session_to_review(repo, named, past_edits=False) if is_end else current_session(repo, named)
        found = _matching(session, wanted)
    else:
        default = default_session(repo, caller)
        found = _matching(default, wanted) if default else []
        if not found and wanted[-6:].strip("0123456789abcdef") == "":
            others = (load_readable(repo, other) for other in session_refs(repo.shared))
            found = [match for other in others if other for match in _matching(other, wanted)]
    if len(found) > 1:
        choices = ", ".join(f"{session.name}/{record.id}" for session, record in found[:5])
        raise SnapError("ambiguous-record", f"{spec!r} fits several records", f"name one of: {choices}")
    if not found:
        raise SnapError("record-not-found", f"no record {spec!r}", "see them with: git snap list SESSION")
    return found[0]


def _matching(session: StoredSession, wanted: str) -> list[tuple[StoredSession, StoredRecord]]:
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
