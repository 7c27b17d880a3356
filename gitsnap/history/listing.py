"""The list of sessions."""

from gitsnap.errors import SnapError
from gitsnap.model.base import moment
from gitsnap.model.status import SessionInfo
from gitsnap.repo.caller import Caller
from gitsnap.repo.earlier_stores import warn_of_earlier_stores
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import Catalog, read_catalog
from gitsnap.store.lookup import current_session
from gitsnap.store.records import Header
from gitsnap.store.session import StoredSession, is_here, is_own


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
    if not catalog.headers:
        warn_of_earlier_stores(repo)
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
