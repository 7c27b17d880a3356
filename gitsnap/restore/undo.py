"""Planning an undo: one operation reversed, with the edits made since left in place."""

import os
import shlex
from collections.abc import Sequence

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.model.plans import RestorePlan
from gitsnap.repo.caller import Caller
from gitsnap.restore.apply import Restore, plan_restore
from gitsnap.restore.choice import require_one_session, undoable
from gitsnap.restore.contents import RestoreContext, require_safe
from gitsnap.restore.exact import backup_copy, exact_files, matching_copies, turn_copies
from gitsnap.restore.ignored import UNKNOWN_THEN, unknown_then, warn_of_older_files
from gitsnap.restore.replacing import find_leftovers
from gitsnap.restore.restoration import (
    CONFLICT,
    PathFilter,
    Restoration,
    entries_by_path,
    first_and_count,
    index_entries,
    path_filter,
)
from gitsnap.sessions.states import SkippedPaths, State, stored_state
from gitsnap.sessions.turns import first_backups, outside_edits, turn_paths, uncaptured_edits
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.lookup import find_record, named_session
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import AFTER_TURN, BEFORE_TURN
from gitsnap.store.unfinished import unfinished_operation
from gitsnap.system.reading import TEMPORARY_NAME


def plan_undo(scanner: Scanner, caller: Caller, spec: str | None, paths: Sequence[str]) -> RestorePlan:
    """Plan the undo of the operation `spec`, or of the newest one that still stands."""
    repo = scanner.repo
    typed, scope = path_filter(repo, caller, paths)
    if spec is not None:
        session, record = find_record(repo, caller, spec)
        if record.kind not in OPERATION_KINDS:
            raise SnapError(
                "not-an-operation",
                f"{spec} is a {record.kind}, not a turn, rewind or undo",
                f"try: git snap rewind {spec}",
            )
        return _plan(scanner, caller, session, record, scope, typed)
    if unfinished := unfinished_operation(repo):
        return _plan(scanner, caller, *unfinished, scope, typed)
    require_one_session(repo, caller)
    for session, record in undoable(repo, caller):
        operation = record.part(OperationPart)
        if operation.after is None:
            plan = _plan(scanner, caller, session, record, scope, typed)
            if plan.written or plan.deleted or record.kind != "turn":
                return plan
        elif operation.paths or (annex := session.annex(record.id)).files or annex.index_paths or annex.raw:
            return _plan(scanner, caller, session, record, scope, typed)
    raise SnapError(
        "nothing-to-undo",
        "there is no turn or rewind to undo",
        "go back to a snapshot with: git snap rewind pre",
    )


def _plan(
    scanner: Scanner,
    caller: Caller,
    owner: StoredSession,
    target: StoredRecord,
    scope: PathFilter,
    typed: list[str],
) -> RestorePlan:
    owner.require_here()
    name, record_id = owner.name, target.id

    def planner(context: RestoreContext) -> Restoration:
        session, record = find_record(context.repo, caller.naming(name), record_id)
        label = session.annex(record_id).label or record.part(OperationPart).message
        message = f"turn: {label}" if record.kind == "turn" and label else label or "turn"
        restoration = Restoration(context, "undo", f"{name}/{record_id}", message)
        restoration.undoes = record_id
        if record.kind == "turn":
            paths = _reverse_turn(restoration, session, record, scope, typed)
        else:
            paths = _reverse_restore(restoration, session, record, scope)
        restoration.partial |= not all(map(scope, paths))
        if paths and not any(map(scope, paths)) and record.part(OperationPart).after:
            cause = f"the {record.kind} changed none of those paths"
            raise SnapError("bad-path", cause, f"see: git snap show {record_id}")
        restoration.clear_the_way(restoration.refusals)
        hints = [f"undo the other files with: git snap undo {record_id} -- PATH..."]
        if CONFLICT in restoration.refusals.values():
            hints.append(f"or overwrite your later edit with: git snap rewind {record_id} -- PATH")
        hints.append(f"or name an earlier turn from: git snap list {shlex.quote(name)} --kind turn")
        restoration.raise_refusals(f"undo {record.kind} {record_id}", "\n".join(hints))
        return restoration

    return plan_restore(scanner, Restore(caller, planner, lambda fresh: named_session(fresh.repo, name)))


def _reverse_restore(
    restoration: Restoration, session: StoredSession, record: StoredRecord, scope: PathFilter
) -> set[str]:
    context, annex, operation = restoration.context, session.annex(record.id), record.part(OperationPart)
    restoration.folder_modes.update(annex.private_folders)
    if session.get("log", operation.before):
        before_it = stored_state(session, operation.before)
        restoration.target_tree = before_it.tree
        restoration.draw_on(before_it)
    for path in set(operation.paths) - {file.path for file in annex.files}:
        restoration.refusals[path] = "its private copy is gone"
    if operation.after is None:
        restoration.interrupted = annex.files
        if leftovers := sorted(find_leftovers(context.repo.root, annex.files)):
            restoration.warnings.append(
                f"removing {first_and_count(leftovers)}: bytes there that were not saved become a backup"
            )
    for path, before, after in annex.files:
        if not scope(path):
            continue
        # Where names cannot be swapped, a crash can fall between the old file and the new.
        if restoration.interrupted and not os.path.lexists(os.path.join(context.repo.root, path)):
            restoration.put(path, context.from_private(before))
        else:
            restoration.merge(path, context.from_private(after), context.from_private(before))
    stageable = filter(restoration.may_stage, filter(scope, annex.index_paths))
    staged_before, staged_after = entries_by_path(annex.index_before), entries_by_path(annex.index_after)
    for path, entries in index_entries(context, context.now, stageable).items():
        if entries == staged_after.get(path, ()):  # what was staged again since is a later edit, and stays
            restoration.index[path] = staged_before.get(path, ())
    return {*(file.path for file in annex.files), *annex.index_paths}


def _reverse_turn(
    restoration: Restoration,
    session: StoredSession,
    record: StoredRecord,
    scope: PathFilter,
    typed: list[str],
) -> set[str]:
    context, operation = restoration.context, record.part(OperationPart)
    before = stored_state(session, operation.before)
    after = stored_state(session, operation.after) if operation.after else context.now
    restoration.target_tree, restoration.head_moved = before.tree, before.head != context.now.head
    restoration.draw_on(before, after)
    restoration.folder_modes.update(session.annex(operation.before).private_folders)
    if operation.after:
        copies = turn_copies(context, session, record, BEFORE_TURN)
        edited = {*operation.edited, *copies}
        private = {file.path for file in session.annex(record.id).files}
        for path, old, new in session.annex(record.id).files:
            if scope(path):
                restoration.merge(path, context.from_private(new), context.from_private(old))
    else:  # the turn is still open, or was interrupted: it ends now
        backups = first_backups(session, record)
        edited, uncaptured = set(backups), uncaptured_edits(context.objects, backups, before, after)
        copies = {path: backup_copy(context, backup) for path, backup in backups.items()}
        private = set(uncaptured)
        for path in filter(scope, uncaptured):
            restoration.put(path, context.from_backup(uncaptured[path]))

    exact = matching_copies(context, before, record.stamp, copies)
    # Git sees no change in what a filter strips, in line endings, or in most permissions.
    paths = turn_paths(session, context.objects, record, before, after) | exact.keys()
    require_safe(paths - {skip.path for state in (before, after) for skip in state.detail.skipped})
    paths = {path for path in paths - private if not path.endswith(TEMPORARY_NAME)}
    skips = SkippedPaths((*before.detail.skipped, *after.detail.skipped))
    old_skips, new_skips = ({(s.path, s.reason) for s in state.detail.skipped} for state in (before, after))
    for folder, reason in old_skips ^ new_skips:
        if folder.endswith("/") and scope(folder):
            restoration.not_covered[folder] = reason
    covered = []
    for path in filter(scope, paths):
        if restoration.in_git_folder(path):
            continue
        if context.is_submodule(path, before, after):
            restoration.not_covered.setdefault(f"{path}/", SUBMODULE)
        elif skip := skips.covering(path):
            restoration.refusals[path] = f"not captured ({skip.reason})"
        else:
            covered.append(path)
    wanted = context.from_state(before, covered)
    wanted.update({path: exact[path] for path in wanted.keys() & exact.keys()})
    wanted.update(exact_files(context, session, before, record.stamp, wanted))
    overwrites = {path for path, file in wanted.items() if file and not after.detail.tracked_only}
    restoration.spare_untracked(before, wanted, named=typed, edited=edited)
    # A file that the turn only stopped ignoring was not made by it.
    hidden = unknown_then(context, before, wanted, since=record.stamp.time)
    restoration.not_covered.update(dict.fromkeys(hidden, UNKNOWN_THEN))
    covered = [path for path in wanted if path not in hidden]
    bases = context.from_state(after, covered) if operation.after else {}
    bases.update(
        (path, copy.load()) for path, copy in turn_copies(context, session, record, AFTER_TURN).items()
    )
    for path in covered:
        if operation.after:
            restoration.merge(path, bases[path], wanted[path])
        else:
            restoration.put(path, wanted[path])
    if not restoration.changes and (spared := sorted(overwrites - wanted.keys())):
        restoration.partial = True
        restoration.warnings.append(f"the turn is not undone yet: name {first_and_count(spared)} after --")
    restoration.not_by_tools = paths - edited
    restoration.not_covered.update(
        (path, f"outside the work tree; see: git snap rewind {backup.id}")
        for path, backup in outside_edits(session, record).items()
        if scope(path)
    )
    warn_of_older_files(restoration, before)
    _warn_of_staged_work(restoration, before)
    return paths | private


def _warn_of_staged_work(restoration: Restoration, before: State) -> None:
    context = restoration.context
    staged = restoration.changes.keys() & context.now.detail.staged
    if index_entries(context, before, staged) != index_entries(context, context.now, staged):
        restoration.warnings.append(
            "the index is left alone, and holds changes that this undoes; see: git status"
        )
