"""Removing whole sessions, with their notes and private data."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.refs import Move, move_refs
from gitsnap.store.catalog import read_catalog, session_refs
from gitsnap.store.names import session_ref
from gitsnap.store.notes import Edits, move_with_notes, removal_of
from gitsnap.store.retention import PURGING, compact_private
from gitsnap.store.workspace import FILES_CACHE, Store, Workspace


def is_purged(workspace: Workspace, uid: str) -> bool:
    return bool(workspace.clone_state.read(f"purged/{uid}"))


def _deletions(store: Store, names: set[str]) -> list[Move]:
    return [
        Move(session_ref(name, leaf), commit, None)
        for name, leaves in session_refs(store).items()
        if name in names
        for leaf, commit in leaves.items()
    ]


def purge_sessions(workspace: Workspace, names: Sequence[str]) -> None:
    """The shared refs go before the private ones: a crash then leaves garbage, not half a session."""
    shared = workspace.shared
    with workspace.tree_lock, workspace.lock:
        headers = read_catalog(shared).headers
        uids = {headers[name].uid for name in names if name in headers}
        uids -= {header.uid for name, header in headers.items() if name not in names}
        for uid in uids:
            workspace.clone_state.write(f"purged/{uid}", "purged", durable=True)
        workspace.clone_state.write(PURGING, "purging")
        edits: Edits = {}
        with contextlib.suppress(SnapError):  # damaged notes are for fsck to rebuild
            edits = removal_of(shared.objects, uids)
        move_with_notes(workspace, _deletions(shared, set(names)), edits)
        purge_private(workspace)
        workspace.tree_state.remove(FILES_CACHE)


def purge_private(workspace: Workspace) -> None:
    """The private data of every purged session that has not come back, so also what a crash left."""
    folder = f"{workspace.clone_state.path}/purged"
    purged = set(os.listdir(folder)) if os.path.isdir(folder) else set()
    with workspace.lock:
        purged -= {header.uid for header in read_catalog(workspace.shared).headers.values()}
        private = workspace.private
        move_refs(private.git, private.path, _deletions(private, purged), lock=workspace.lock.descriptor)
        compact_private(workspace)
