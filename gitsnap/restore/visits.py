"""A visit to a past state: a rewind that is meant to be taken back, even after a crash."""

import contextlib
import os
from collections.abc import Callable

from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.apply import Restore
from gitsnap.restore.contents import RestoreContext
from gitsnap.restore.ignored import keep_ignoring
from gitsnap.restore.restoration import CONFLICT, Restoration, first_and_count
from gitsnap.restore.rewind import put_state
from gitsnap.sessions.opening import latest_or_new
from gitsnap.sessions.states import differing_paths, stored_state
from gitsnap.store.lookup import named_session, pointer_to
from gitsnap.store.records import OperationPart
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.unfinished import VISIT_TARGET, pending_visit, unfinished_operation
from gitsnap.system.locks import Lock


def visit_lock(repo: Repo) -> Lock:
    """Return the lock that a command holds for as long as it may take the work tree to the past."""
    return Lock(repo.state(state_files.VISIT_LOCK).path)


def abandoned_visit(repo: Repo, *, despite_later_work: bool = False) -> Selected | None:
    """Return the pending visit of a command that has died."""
    return (
        pending_visit(repo, despite_later_work=despite_later_work)
        if repo.state(state_files.VISIT).read() and not visit_lock(repo).is_held()
        else None
    )


def _spare_own_output(restoration: Restoration) -> None:
    """Leave alone a file that our output is redirected to: what followed would go to a deleted one."""
    for path in list(restoration.changes):
        with contextlib.suppress(OSError):
            info = os.lstat(f"{restoration.context.repo.root}/{path}")
            if any(os.path.samestat(info, os.fstat(descriptor)) for descriptor in (1, 2)):
                del restoration.changes[path]


def departure(caller: Caller, fill: Callable[[Restoration], None]) -> Restore:
    """Return the rewind that `fill` describes. It is noted as a visit before any file changes."""

    def planner(context: RestoreContext) -> Restoration:
        restoration = Restoration(context, "rewind", VISIT_TARGET)
        fill(restoration)
        restoration.target = VISIT_TARGET  # the way back knows the rewind by this, and a step has renamed it
        keep_ignoring(restoration)  # ignored files have no copy, and the command may run `git clean`
        _spare_own_output(restoration)
        restoration.clear_the_way(restoration.not_covered)
        return restoration

    def recording_in(fresh: Scanner) -> StoredSession:
        session = latest_or_new(fresh, caller)
        fresh.repo.state(state_files.VISIT).write(f"{session.header.seq} {pointer_to(session)}", durable=True)
        return session

    return Restore(caller, planner, recording_in)


def homecoming(caller: Caller, visit: Selected, *, keep_edits: bool) -> Restore:
    """Return the undo of a visit. No conflict stops it, since whatever it overwrites is saved first.

    Unless it is to `keep_edits`, it also takes back what the tested command did to other files.
    """
    assert visit.turn
    name, record_id, operation = visit.session.name, visit.turn.id, visit.turn.part(OperationPart)

    def planner(context: RestoreContext) -> Restoration:
        session = named_session(context.repo, name)
        annex = session.annex(record_id)
        restoration = Restoration(context, "undo", f"{name}/{record_id}", "the visit to a past state")
        restoration.undoes = record_id
        if not keep_edits:
            moved = {file.path for file in annex.files}
            present = Selected(session, session.snapshot(operation.before))
            put_state(restoration, present, lambda path: path not in moved)
        restoration.folder_modes.update(annex.private_folders)
        if context.repo.state(state_files.UNFINISHED_RESTORE).read():
            attempts = [
                r for r in session.records("log", "undo") if r.part(OperationPart).undoes == record_id
            ]
            restoration.interrupted = session.annex(attempts[-1].id).files if attempts else annex.files
        conflicts = []
        for path, before, after in annex.files:
            if keep_edits:
                restoration.merge(path, context.from_private(after), context.from_private(before))
            if not keep_edits or path in restoration.refusals:
                if restoration.refusals.pop(path, None) == CONFLICT:
                    conflicts.append(path)
                restoration.put(path, context.from_private(before))
        _spare_own_output(restoration)
        restoration.clear_the_way(restoration.not_covered)
        if replaced := [path for path in conflicts if path in restoration.changes]:
            restoration.warnings.append(
                f"the edit to {first_and_count(replaced)} conflicts with the files from before the run, so "
                "it is saved and replaced; get it again by adding -- PATH to the command that takes this back"
            )
        if operation.after:
            since = differing_paths(context.objects.git, stored_state(session, operation.after), context.now)
            restoration.not_by_tools = set() if keep_edits else since
            restoration.kept = (
                dict.fromkeys(since - restoration.changes.keys(), "changed since") if keep_edits else {}
            )
        return restoration

    return Restore(caller, planner, lambda fresh: named_session(fresh.repo, name))


def require_no_visit(repo: Repo) -> None:
    if visit_lock(repo).is_held():
        raise SnapError("busy", "a bisect or test --at is running here", "wait for it, or end it with Ctrl-C")


def require_the_present(repo: Repo) -> None:
    """Refuse while the work tree holds a past state, or part of one."""
    require_no_visit(repo)
    if pending_visit(repo) or unfinished_operation(repo):
        raise SnapError("interrupted", "an earlier restore did not finish", "go back first: git snap undo")
