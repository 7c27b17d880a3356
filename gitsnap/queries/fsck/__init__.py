"""Checking both stores, and mending them. Each step relies on the repairs of those before it."""

from __future__ import annotations

import contextlib
import os

from gitsnap.errors import SnapError
from gitsnap.model.status import FsckResult
from gitsnap.queries.fsck.audit import Audit
from gitsnap.queries.fsck.files import check_leftovers, check_private_setup, check_refs_and_objects
from gitsnap.queries.fsck.notes import check_notes
from gitsnap.queries.fsck.operations import check_operations
from gitsnap.queries.fsck.private import check_private
from gitsnap.queries.fsck.salvage import check_session
from gitsnap.queries.fsck.survey import Survey
from gitsnap.store.lock import Lock
from gitsnap.store.workspace import TREE_LOCK, Workspace


def fsck(workspace: Workspace, *, repair: bool) -> FsckResult:
    if not workspace.shared.exists:
        return FsckResult(ok=True, sessions_checked=0, problems=())
    audit = Audit(workspace, repair=repair)
    with contextlib.ExitStack() as locks:
        _keep_writers_out(audit, locks)
        check_leftovers(audit)
        shared = check_refs_and_objects(audit, workspace.shared)
        sessions = [Survey(shared, name) for name in shared.names]
        for survey in sessions:
            check_session(audit, survey)
        if check_private_setup(audit):
            check_private(audit, check_refs_and_objects(audit, workspace.private), sessions)
        check_notes(audit, shared, sessions)
        check_operations(audit, sessions)
    problems = tuple(audit.problems)
    return FsckResult(ok=all(p.repaired for p in problems), sessions_checked=len(sessions), problems=problems)


def _keep_writers_out(audit: Audit, locks: contextlib.ExitStack) -> None:
    """In every work tree, and always in one order, so that two checks cannot wait for each other."""
    workspace = audit.workspace
    if not audit.repair and not os.path.isdir(workspace.clone_state.path):
        return
    try:
        for state in audit.tree_states:
            here = state.path == workspace.tree_state.path
            locks.enter_context(workspace.tree_lock if here else Lock(f"{state.path}/{TREE_LOCK}"))
        locks.enter_context(workspace.lock)
    except SnapError:
        if audit.repair:  # a read-only store can still be checked
            raise
