"""Reversing a turn: by its snapshots where a file had one owner, and else by its steps."""

import os
import shlex
from collections.abc import Callable, Collection
from typing import NamedTuple

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.looks import same_side
from gitsnap.capture.scanner import Scanner
from gitsnap.compare.steps import state_at_step
from gitsnap.compare.timeline import turns_within
from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.git.trees import file_stats
from gitsnap.model.history import Hunk
from gitsnap.restore.contents import RestoreContext, require_safe
from gitsnap.restore.exact import backup_copy, exact_files, matching_copies, turn_copies
from gitsnap.restore.ignored import UNKNOWN_THEN, unknown_then, warn_of_older_files
from gitsnap.restore.restoration import (
    PathFilter,
    Restoration,
    first_and_count,
    index_entries,
)
from gitsnap.restore.steps import KEPT_BECAUSE, kept_changes, reverse_runs, runs_by_path
from gitsnap.sessions.incoming import arrivals_between
from gitsnap.sessions.snapshots import present_history
from gitsnap.sessions.states import SkippedPaths, State, changed_folders, stored_state, unrecorded_paths
from gitsnap.sessions.steps import settle_turn, watching
from gitsnap.sessions.turns import first_backups, outside_edits, turn_paths, uncaptured_edits
from gitsnap.store.codec import encode, unpack
from gitsnap.store.names import short_id
from gitsnap.store.records import FileStep, History, OperationPart, Side, StepLog, StepPart
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import AGENT, UNCERTAIN, sides_after, step_log
from gitsnap.store.turns import AFTER_TURN, BEFORE_TURN, open_turn
from gitsnap.system.reading import TEMPORARY_NAME


class UndoRequest(NamedTuple):
    """The paths that the caller `typed` and their `scope`, and whether others' changes go too."""

    typed: list[str]
    scope: PathFilter
    all_owners: bool
    # For `undo -p`: the ids of the chosen hunks, or else a list that is to receive all there are.
    hunks: Collection[str] | None = None
    offered: list[Hunk] | None = None


def settle_open_turn(scanner: Scanner, session: StoredSession) -> None:
    """Bring the steps of the session's open turn, if it has one, up to this moment."""
    if turn := open_turn(session):
        with watching(scanner.repo) as activity:
            settle_turn(session, turn.id, activity, scanner.sight())


def reverse_step(
    restoration: Restoration, session: StoredSession, turn: StoredRecord, number: int, scope: PathFilter
) -> set[str]:
    """Reverse one step alone, whoever made it, and return its paths."""
    step, operation = step_log(session, turn.id).steps[number - 1], turn.part(OperationPart)
    restoration.target = f"{session.name}/@{operation.number}.{number}"
    restoration.message, restoration.partial = f"step: {step.label or step.owner}", True
    runs = {file.path: [file] for file in step.files if scope(file.path)}
    before = stored_state(session, operation.before)
    restoration.head_moved = before.head != restoration.context.now.head
    _reverse_by_steps(restoration, before, turn, runs)
    paths, selected = {file.path for file in step.files}, Selected(session, turn, number)
    _refuse_renamed(restoration, paths, scope, lambda layer: state_at_step(layer, selected, after=True))
    _require_branch(restoration, session, turn, set(runs))
    return paths


def _refuse_renamed(
    restoration: Restoration, paths: set[str], scope: PathFilter, after: Callable[[Objects], State]
) -> None:
    """Refuse a new file that has another name by now: being gone, it would pass for undone."""
    context = restoration.context
    idle = filter(scope, paths - restoration.changes.keys() - restoration.not_covered.keys())
    gone = {path for path in idle if not os.path.lexists(os.path.join(context.repo.root, path))}
    if not gone:
        return
    with context.objects.scratch() as layer:
        try:
            tree = after(layer).tree
        except SnapError:  # a step's content was thinned
            return
        since = file_stats(layer.git, tree, context.now.tree)
    empty = context.objects.blob_id(b"")
    for stat in since:
        is_empty = (
            entry := context.view.file(stat.path)
        ) and entry.oid == empty  # git pairs any two of these
        if stat.old_path in gone and stat.path not in paths and not is_empty:
            restoration.refusals[stat.old_path] = f"renamed to {stat.path} since"
    # Git sees no rename in a file that has also changed by half.
    deleted = [s.path for s in since if s.status == "D" and s.path in gone - restoration.refusals.keys()]
    if deleted and any(stat.status == "A" and stat.path not in paths for stat in since):
        restoration.warnings.append(
            f"gone already: {first_and_count(deleted)}; what was moved from there stays"
        )


def reverse_turn(
    restoration: Restoration, session: StoredSession, turn: StoredRecord, request: UndoRequest
) -> set[str]:
    """Reverse the agent's part of a turn, list the rest as kept, and return the paths of that part."""
    log = step_log(session, turn.id)
    paths = _reverse(restoration, session, turn, log, request)
    restoration.not_by_tools -= _agents_alone([log])
    _require_branch(restoration, session, turn, paths)
    return paths


def _require_branch(
    restoration: Restoration, session: StoredSession, turn: StoredRecord, paths: set[str]
) -> None:
    """Refuse to have a turn, step or iteration count as undone while it may stand on another branch."""
    after = turn.part(OperationPart).after
    if not after or not paths or restoration.changes or restoration.refusals:
        return
    branch = stored_state(session, after).branch
    if branch and branch != restoration.context.now.branch:
        raise SnapError(
            "nothing-to-undo",
            f"the turn worked on the branch {branch}, and there is nothing of it to undo here",
            f"go there with: git switch {shlex.quote(branch)}\nor name another turn from: git snap log",
        )


def _agents_alone(logs: list[StepLog]) -> set[str]:
    """Return the paths that steps show only the agent to have changed."""
    own: set[str] = set()
    others: set[str] = set()
    for log in logs:
        for step in log.steps:
            (own if log.by_owner and step.owner == AGENT else others).update(f.path for f in step.files)
    return own - others


def _steps_of_iteration(
    context: RestoreContext, session: StoredSession, logs: list[StepLog]
) -> list[StepPart]:
    """Return its turns' steps, and others for what pulls, merges and switches did where no hook looked."""
    start, end = Selected(session).ends
    old, new = stored_state(session, start), stored_state(session, end) if end else context.now
    watched = {file.path for log in logs if log.by_owner for step in log.steps for file in step.files}
    history = session.snapshot(end).part(History) if end else present_history(session, new.head)
    arrivals = list(
        arrivals_between(context.objects, context.repo.git, old, new, (c.oid for c in history.commits))
    )
    unwatched = {file.path for _, file in arrivals} - watched
    steps = [
        StepPart(0, who, "", (file,)) for who, file in arrivals if who != AGENT or file.path in unwatched
    ]
    for log in logs:
        for step in log.steps:
            files = tuple(file for file in step.files if file.path not in unwatched)
            steps.append(step._replace(owner=step.owner if log.by_owner else AGENT, files=files))
    return steps


def reverse_iteration(restoration: Restoration, session: StoredSession, request: UndoRequest) -> set[str]:
    """Reverse an iteration like one long turn. What its loop did outside any turn goes too."""
    pre = session.snapshot(session.header.pre)
    turns = [(one.session, one.turn) for one in turns_within(session) if one.turn]
    logs = [step_log(owner, turn.id) for owner, turn in turns]
    steps = _steps_of_iteration(restoration.context, session, logs)
    edited = sorted({path for _, turn in turns for path in turn.part(OperationPart).edited})
    operation = OperationPart(pre.id, Selected(session).ends[1], edited=tuple(edited))
    whole = StoredRecord(pre.shelf, unpack(encode(pre.stamp._replace(kind="turn"), operation)))
    paths = _reverse(restoration, session, whole, StepLog(tuple(steps), by_owner=True), request, in_loop=True)
    for owner, turn in turns:
        _list_outside_edits(restoration, owner, turn, request.scope)
    restoration.not_by_tools -= _agents_alone(logs)
    if not turns:
        restoration.not_by_tools = set()
    _require_branch(restoration, session, whole, paths)
    return paths


def _reverse(
    restoration: Restoration,
    session: StoredSession,
    turn: StoredRecord,
    log: StepLog,
    request: UndoRequest,
    *,
    in_loop: bool = False,
) -> set[str]:
    context, operation = restoration.context, turn.part(OperationPart)
    by_owner = log.by_owner and not request.all_owners
    owners = {AGENT} if by_owner else {step.owner for step in log.steps}
    runs, kept = runs_by_path(log.steps, owners), kept_changes(log.steps, owners)
    before = stored_state(session, operation.before)
    after = stored_state(session, operation.after) if operation.after else context.now
    has_content = {
        path for path, own in runs.items() if all(not side or side.oid for run in own for side in run[1:])
    }
    by_steps = unrecorded_paths(context.objects, has_content, before, after)
    # A file that the turn began to ignore is missing from its last snapshot, but not from the disk.
    remaining = {path for path in has_content if runs[path][-1].after}
    by_steps |= unrecorded_paths(context.objects, remaining - by_steps, after)
    by_steps.update(path for path, own in runs.items() if by_owner and (path in kept or own[1:]))

    def by_snapshots(path: str) -> bool:
        is_agents = not by_owner or path in runs or path.endswith("/") or path.startswith("/")
        is_agents |= in_loop and path not in kept
        return is_agents and path not in by_steps and request.scope(path)

    changed = _reverse_by_snapshots(restoration, session, turn, by_snapshots, request.typed)
    _reverse_by_steps(
        restoration, before, turn, {path: runs[path] for path in by_steps if request.scope(path)}
    )
    own_paths = {path for path in changed if not by_owner or path in runs or (in_loop and path not in kept)}
    _refuse_renamed(restoration, own_paths | by_steps, request.scope, lambda _: after)
    if not by_owner:
        return changed | by_steps
    if in_loop:
        runs.update({path: [] for path in changed - runs.keys() - kept.keys()})
    for path in filter(request.scope, changed - runs.keys() - kept.keys()):
        if context.is_submodule(path, before, after):
            restoration.not_covered.setdefault(f"{path}/", SUBMODULE)
        else:
            kept[path] = KEPT_BECAUSE[UNCERTAIN]
    found = sides_after(log.steps, 0)
    for path, (_, new) in restoration.changes.items():
        if not new or same_side(found.get(path), Side(new.mode, new.oid, new.exact)):
            kept.pop(path, None)  # nothing of it stays, as when a switch and a merge cancelled out
    restoration.kept = {path: reason for path, reason in kept.items() if request.scope(path)}
    return (changed & runs.keys()) | by_steps


def _reverse_by_steps(
    restoration: Restoration, before: State, turn: StoredRecord, runs: dict[str, list[FileStep]]
) -> None:
    context = restoration.context
    restoration.draw_on(before)
    # A file that the turn only stopped ignoring was not made by it.
    made = {path: None for path, own in runs.items() if own[0].before is None}
    hidden = unknown_then(context, before, made, since=turn.stamp.time)
    restoration.not_covered.update(dict.fromkeys(hidden, UNKNOWN_THEN))
    reverse_runs(restoration, {path: own for path, own in runs.items() if path not in hidden})


def _reverse_by_snapshots(
    restoration: Restoration,
    session: StoredSession,
    record: StoredRecord,
    scope: PathFilter,
    typed: list[str],
) -> set[str]:
    """Put the paths in scope back as the turn found them, and return all that it changed."""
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
    changed = changed_folders(before.detail.skipped, after.detail.skipped)
    for folder, reason in (old_skips ^ new_skips) | {skip for skip in new_skips if skip[0] in changed}:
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
    wanted.update({path: copy for path in hidden & copies.keys() if (copy := copies[path].load())})
    hidden = {path for path in hidden if wanted[path] is None}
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
    _list_outside_edits(restoration, session, record, scope)
    warn_of_older_files(restoration, before)
    _warn_of_staged_work(restoration, before)
    return paths | private


def _list_outside_edits(
    restoration: Restoration, session: StoredSession, turn: StoredRecord, scope: PathFilter
) -> None:
    for path, backup in outside_edits(session, turn).items():
        if scope(path):
            restoration.not_covered.setdefault(
                path, f"outside the work tree; see: git snap rewind {short_id(backup.id)}"
            )


def _warn_of_staged_work(restoration: Restoration, before: State) -> None:
    context = restoration.context
    staged = restoration.changes.keys() & context.now.detail.staged
    if index_entries(context, before, staged) != index_entries(context, context.now, staged):
        restoration.warnings.append(
            "the index is left alone, and holds changes that this undoes; see: git status"
        )
