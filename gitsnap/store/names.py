"""Session names, ref names, and the ids of records."""

import os
import re
import time

from gitsnap.errors import SnapError

REF_PREFIX = "refs/snapshots/"
NOTES_REF = "refs/notes/snapshots"
SHELVES = ("log", "briefs", "backups")
LEAVES = ("pre", "post", *SHELVES)
MAX_NAME = 64


def name_fault(name: str) -> str | None:
    if not name:
        return "it is empty"
    if len(name) > MAX_NAME or len(name.encode(errors="replace")) > 200:
        return f"it is longer than {MAX_NAME} characters"
    if not name.isprintable():
        return "it holds a character that cannot be shown"
    if found := re.search(r"[ /\\~^:?*\[]|\.\.|@\{", name):
        return f"it holds {found[0]!r}"
    if name[0] in ".-":
        return f"it starts with {name[0]!r}"
    if name.lower().endswith((".", ".lock")) or name == "@":
        return "git reserves that ending"
    return None


def checked_name(name: str) -> str:
    fault = name_fault(name)
    if fault:
        shown = name if len(name) <= MAX_NAME else name[:20] + "..."
        raise SnapError(
            "bad-name",
            f"{shown!r} cannot name a session: {fault}",
            "use letters, digits, '-', '_' and '.', as in fix-login",
        )
    return name


def session_ref(name: str, leaf: str) -> str:
    # Git cannot hold both refs/x and refs/x/y, so a session is never itself a ref.
    return f"{REF_PREFIX}{name}/{leaf}"


def by_session(refs: dict[str, str]) -> dict[str, dict[str, str]]:
    """Return {name: {leaf: commit}}, with any leaf that a later release added beside a known one."""
    sessions: dict[str, dict[str, str]] = {}
    for ref, oid in refs.items():
        name, _, leaf = ref.removeprefix(REF_PREFIX).partition("/")
        if ref.startswith(REF_PREFIX) and re.fullmatch("[a-z]+", leaf):
            sessions.setdefault(name, {})[leaf] = oid
    # Refs of any other shape belong to someone else, and are left alone.
    return {name: leaves for name, leaves in sessions.items() if not leaves.keys().isdisjoint(LEAVES)}


def with_uid(name: str, uid: str) -> str:
    """Return the name that a session takes where its own is in use."""
    return f"{name[: MAX_NAME - 7]}-{uid[:6]}"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_id(time_ms: int) -> str:
    return time.strftime("%Y%m%dT%H%M%S-", time.gmtime(time_ms // 1000)) + os.urandom(3).hex()


def short_id(record_id: str) -> str:
    """Return the six digits that name a record within its session."""
    return record_id.rpartition("-")[2]


def short_spec(session_name: str, record_id: str) -> str:
    """Return a word for the shell that names the record from any session."""
    import shlex  # loads collections and io, which a hook can do without

    return shlex.quote(f"{session_name}/{short_id(record_id)}")
