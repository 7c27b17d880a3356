"""Sessions, timelines and single records."""

from gitsnap.errors import SnapError
from gitsnap.model.base import moment
from gitsnap.model.snapshot import Record
from gitsnap.model.status import SessionInfo
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.backups import locate
from gitsnap.store.catalog import Catalog, read_catalog
from gitsnap.store.kinds import LISTED_KINDS
from gitsnap.store.lookup import current_session
from gitsnap.store.names import SHELVES
from gitsnap.store.records import BackupPart, Header
from gitsnap.store.session import StoredSession, is_here, is_own
from gitsnap.store.views import record_view


def _info(repo: Repo, name: str, header: Header, names: dict[str | None, str]) -> SessionInfo:
    return SessionInfo(
        name=name,
        state="open" if header.ended is None else "closed",
        origin="here" if is_here(repo, header) else "worktree" if is_own(repo, header) else "fetched",
        uid=header.uid,
        message=header.message,
        branch=header.branch,
        agent=header.agent,
        parent=names.get(header.parent),
        resumed_from=names.get(header.resumed),
        started_at=moment(header.created),
        updated_at=moment(header.updated),
        ended_at=None if header.ended is None else moment(header.ended),
    )


def session_infos(repo: Repo, catalog: Catalog | None = None) -> list[SessionInfo]:
    """List the sessions, newest first, and then those that cannot be read."""
    catalog = catalog or read_catalog(repo.shared)
    names: dict[str | None, str] = {header.uid: name for name, header in catalog.headers.items()}
    return [
        *(_info(repo, name, header, names) for name, header in catalog.headers.items()),
        *(
            SessionInfo(name=name, state="unreadable", error=fault.message)
            for name, fault in catalog.faults.items()
        ),
    ]


def existing_session(repo: Repo, caller: Caller) -> StoredSession | None:
    """Return the current session or None, for commands that treat an unknown session as empty."""
    try:
        return current_session(repo, caller)
    except SnapError as error:
        if error.code in ("no-session", "session-not-found"):
            return None
        raise


def timeline(repo: Repo, caller: Caller, kind: str | None, path: str | None) -> list[Record]:
    """List a session's records, newest first; with a `path`, only the backups of that file."""
    if kind is not None and kind not in LISTED_KINDS:
        raise SnapError(
            "bad-usage", f"{kind!r} is not a kind of record", f"use one of: {', '.join(LISTED_KINDS)}"
        )
    session = existing_session(repo, caller)
    if session is None:
        return []
    leaves = ["backups"] if path is not None or kind == "backup" else SHELVES
    records = [r for leaf in leaves for r in session.records(leaf) if kind in (None, session.kind_of(r))]
    if path is not None:
        file = locate(repo, caller.absolute(path))
        backups = ((record, record.part(BackupPart)) for record in records if record.kind == "backup")
        records = [record for record, b in backups if b.path == (path if b.place == "label" else file.path)]
    return [record_view(session, record) for record in sorted(records, key=lambda record: -record.stamp.seq)]
