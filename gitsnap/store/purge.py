"""Removing whole sessions, with their notes and private data."""

import contextlib
import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.refs import Move, move_refs
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import forget_caches, forget_sessions
from gitsnap.repo.repo import Repo, Store
from gitsnap.store.catalog import read_catalog, session_refs
from gitsnap.store.conversations import CONVERSATION_REFS, conversation_refs
from gitsnap.store.names import session_ref
from gitsnap.store.notes import Edits, move_with_notes, removal_of
from gitsnap.store.retention import compact_private


class PurgedSession(NamedTuple):
    """What a purge remembers of a session, so that its copy on a remote can still be told from a namesake."""

    uid: str
    name: str
    parent: str | None = None


def _purged_uids(repo: Repo) -> set[str]:
    folder = repo.state(state_files.PURGED).path
    return set(os.listdir(folder)) if os.path.isdir(folder) else set()


def purged_sessions(repo: Repo, names: Collection[str], runs: Collection[str]) -> list[PurgedSession]:
    """Return the purged sessions with these names, their purged iterations, and those of the uids `runs`."""
    gone = _purged_uids(repo) - {header.uid for header in read_catalog(repo.shared).headers.values()}
    facts = {uid: repo.state(state_files.PURGED, uid).text().split()[1:3] for uid in sorted(gone)}
    known = [PurgedSession(uid, *words) for uid, words in facts.items() if words]
    found = [session for session in known if session.name in names or session.parent in runs]
    for run in found:  # it grows on the way, which reaches runs within runs
        found += [session for session in known if session.parent == run.uid and session not in found]
    return found


def is_purged(repo: Repo, uid: str) -> bool:
    return bool(repo.state(state_files.PURGED, uid).read())


def _deletions(store: Store, names: set[str]) -> list[Move]:
    return [
        Move(session_ref(name, leaf), commit, None)
        for name, leaves in session_refs(store).items()
        if name in names
        for leaf, commit in leaves.items()
    ]


def purge_sessions(repo: Repo, names: Sequence[str]) -> None:
    """Remove sessions, the shared refs first: a crash then leaves garbage, not half a session."""
    shared = repo.shared
    with repo.tree_lock, repo.lock:
        headers = read_catalog(shared).headers
        uids = {headers[name].uid for name in names if name in headers}
        uids -= {header.uid for name, header in headers.items() if name not in names}
        for name, header in headers.items():
            if header.uid in uids:
                facts = f"purged {name} {header.parent or ''}"
                repo.state(state_files.PURGED, header.uid).write(facts, durable=True)
        repo.state(state_files.PURGING).write("purging")
        edits: Edits = {}
        with contextlib.suppress(SnapError):  # damaged notes are for fsck to rebuild
            edits = removal_of(shared.objects, uids)
        move_with_notes(repo, _deletions(shared, set(names)), edits)
        forget_sessions(repo, uids)
        forget_caches(repo)
        purge_private(repo)


def purge_private(repo: Repo) -> None:
    """Remove the private data of every purged session that has not come back, so also what a crash left."""
    purged = _purged_uids(repo)
    with repo.lock:
        purged -= {header.uid for header in read_catalog(repo.shared).headers.values()}
        private = repo.private
        talks = conversation_refs(repo)
        moves = [Move(CONVERSATION_REFS + uid, talks[uid], None) for uid in purged.intersection(talks)]
        move_refs(private.git, private.path, moves + _deletions(private, purged), lock=repo.lock.descriptor)
        compact_private(repo)
