"""The list of all sessions, from their headers alone."""

from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.reader import damaged
from gitsnap.git.refs import list_refs
from gitsnap.repo.repo import Repo, Store
from gitsnap.store.codec import MAX_RECORD_BYTES, decode
from gitsnap.store.names import REF_PREFIX, SHELVES, by_session, now_ms
from gitsnap.store.records import Header
from gitsnap.store.session import StoredSession, in_session
from gitsnap.store.shelf import HEADER_NAME, unpack_found

# Sessions are often left open. After this long without a record, one no longer counts as running.
_IDLE_MS = 12 * 3600 * 1000


class Catalog(NamedTuple):
    """All sessions' headers, newest first. One that cannot be read is in `faults` and stops no other."""

    headers: dict[str, Header]
    faults: dict[str, SnapError]

    def name_of(self, uid: str | None) -> str | None:
        return next((name for name, header in self.headers.items() if header.uid == uid), None)


def session_refs(store: Store, pattern: str = "") -> dict[str, dict[str, str]]:
    return by_session(list_refs(store.git, REF_PREFIX + pattern)) if store.exists else {}


def read_catalog(store: Store, only_shelf: str | None = None) -> Catalog:
    """Read each session's log header, or that of `only_shelf`, at the cost of one object a session."""
    refs = session_refs(store, f"*/{only_shelf}" if only_shelf else "")
    if not refs:
        return Catalog({}, {})
    shelves = {name: next((leaves[s] for s in SHELVES if s in leaves), None) for name, leaves in refs.items()}
    names = [name for name, commit in shelves.items() if commit]
    faults = {name: in_session(name, damaged("it has no log")) for name in refs if not shelves[name]}
    headers = {}
    wanted = [f"{shelves[name]}:{HEADER_NAME}" for name in names]
    for name, found in zip(names, store.objects.reader.read(wanted, MAX_RECORD_BYTES), strict=True):
        try:
            headers[name] = decode(Header, unpack_found(found, "its header"))
        except SnapError as error:
            faults[name] = in_session(name, error)
    return Catalog(dict(sorted(headers.items(), key=lambda item: -item[1].created)), faults)


def load_readable(repo: Repo, name: str | None) -> StoredSession | None:
    """Return the session, or None if it cannot be read: a look across sessions passes over those."""
    try:
        return StoredSession.load(repo, name) if name else None
    except SnapError:
        return None


def last_moment(header: Header) -> int:
    return header.ended if header.ended is not None else header.updated + _IDLE_MS


def is_running(header: Header) -> bool:
    return header.ended is None and last_moment(header) > now_ms()
