"""Where things stand."""

from __future__ import annotations

import contextlib
import os

from gitsnap.errors import SnapError
from gitsnap.git.history import disk_usage
from gitsnap.model.status import Status
from gitsnap.queries.listing import session_infos
from gitsnap.store.lookup import current_session
from gitsnap.store.names import REF_PREFIX
from gitsnap.store.unfinished import unfinished_operation
from gitsnap.store.workspace import HOOK_ERROR, Workspace


def _folder_bytes(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def status(workspace: Workspace) -> Status:
    infos = session_infos(workspace)
    current = None
    with contextlib.suppress(SnapError):  # none, or one that is listed as unreadable
        current = current_session(workspace, None).name
    unfinished = unfinished_operation(workspace)
    return Status(
        work_tree=workspace.root,
        in_repository=workspace.place.in_repository,
        session=next((info for info in infos if info.name == current), None),
        session_count=len(infos),
        open_sessions=tuple(info.name for info in infos if info.state == "open" and info.origin == "here"),
        unreadable_sessions=tuple(info.name for info in infos if info.state == "unreadable"),
        interrupted=f"{unfinished[0].name}/{unfinished[1].id}" if unfinished else None,
        last_hook_error=workspace.tree_state.text(HOOK_ERROR) or None,
        shared_bytes=disk_usage(workspace.git, REF_PREFIX) if infos else 0,
        private_bytes=_folder_bytes(workspace.private.path),
    )
