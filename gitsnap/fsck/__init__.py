"""Checking the stores, and mending them. Each step relies on the repairs of those before it.

A first look takes no lock, so recording goes on. What it finds may be a write under way, so a second look
settles that with the writers kept out. This reads again only what has changed or needs mending.
"""

import contextlib
import os

from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit
from gitsnap.fsck.conversations import check_conversations
from gitsnap.fsck.files import aged_leftovers, check_leftovers, check_refs_and_objects, check_setup
from gitsnap.fsck.inner import InnerLook
from gitsnap.fsck.notes import check_notes
from gitsnap.fsck.operations import check_operations
from gitsnap.fsck.private import check_private
from gitsnap.fsck.salvage import check_session
from gitsnap.fsck.survey import Inventory
from gitsnap.model.status import FsckResult
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import state_folders
from gitsnap.repo.repo import Repo, Store
from gitsnap.system.locks import Lock


def fsck(repo: Repo, *, repair: bool) -> FsckResult:
    if not repo.shared.exists:
        return FsckResult(ok=True, sessions_checked=0, problems=())
    leftovers, inventories = aged_leftovers(repo), dict[Store, Inventory]()
    sound, inner = set[object](), InnerLook()
    with contextlib.suppress(SnapError, OSError):
        if (result := _check(Audit(repo, sound, repair=False), leftovers, inventories, inner)).ok:
            return result
    audit = Audit(repo, sound, repair=repair)
    with contextlib.ExitStack() as locks:
        _keep_writers_out(audit, locks)
        for store in (repo.shared, repo.private, repo.inner):
            store.close(forget=True)
        return _check(audit, leftovers, inventories, inner)


def _check(
    audit: Audit, leftovers: dict[str, float], inventories: dict[Store, Inventory], inner: InnerLook
) -> FsckResult:
    """Run every check. `inventories` has those of an earlier look, and gets the new ones."""

    def inventory_of(store: Store) -> Inventory:
        inventories[store] = check_refs_and_objects(audit, store, inventories.get(store))
        return inventories[store]

    check_leftovers(audit, leftovers)
    shared = inventory_of(audit.repo.shared)
    sessions = [shared.survey(name) for name in shared.names]
    for survey in sessions:
        check_session(audit, survey)
    if has_private := check_setup(audit, audit.repo.private):
        private = inventory_of(audit.repo.private)
        check_conversations(audit, sessions)
        check_private(audit, private, sessions)
    inner.check(audit, sessions, has_annexes=has_private)
    check_notes(audit, shared, sessions)
    check_operations(audit, sessions)
    problems = tuple(audit.problems)
    return FsckResult(ok=all(p.repaired for p in problems), sessions_checked=len(sessions), problems=problems)


def _keep_writers_out(audit: Audit, locks: contextlib.ExitStack) -> None:
    """Lock every work tree, always in one order, so that two checks cannot wait for each other."""
    repo = audit.repo
    if not audit.repair and not os.path.isdir(repo.state_folder(state_files.CLONE)):
        return
    try:
        for folder in state_folders(repo):
            locks.enter_context(Lock(f"{folder}/{state_files.TREE_LOCK.pattern}"))
        locks.enter_context(repo.lock)
    except SnapError:
        if audit.repair:  # a read-only store can still be checked
            raise
