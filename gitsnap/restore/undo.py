"""Planning an undo: one operation reversed, with the edits made since left in place."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from functools import partial

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.files import TEMPORARY_NAME
from gitsnap.errors import SnapError
from gitsnap.model.plans import RestorePlan
from gitsnap.restore.apply import plan_restore
from gitsnap.restore.choice import require_one_session, undoable
from gitsnap.restore.contents import Scene, require_safe
from gitsnap.restore.exact import Copy, copies_around, matching_copies, turn_copies
from gitsnap.restore.ignored import UNKNOWN_THEN, unknown_then, warn_of_older_files
from gitsnap.restore.replacing import find_leftovers
from gitsnap.restore.work import CONFLICT, Scope, Work, first_and_count, index_entries, scope_of
from gitsnap.sessions.states import Gaps, State, changed_gaps, differing_paths, stored_state
from gitsnap.sessions.turns import first_backups, outside_edits, uncaptured_edits
from gitsnap.store.lookup import find_record, named_session
from gitsnap.store.records import IndexEntry, Operation
from gitsnap.store.session import OPERATION_KINDS, StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.turns import AFTER_TURN, BEFORE_TURN
from gitsnap.store.unfinished import unfinished_operation
from gitsnap.store.workspace import Workspace


def plan_undo(workspace: Workspace, name: str | None, spec: str | None, paths: Sequence[str]) -> RestorePlan:
    _, scope = scope_of(workspace, paths)
    if spec is not None:
        session, record = find_record(workspace, name, spec)
        if record.kind not in OPERATION_KINDS:
            raise SnapError(
                "not-an-operation",
                f"{spec} is a {record.kind}, not a turn, rewind or undo",
                f"try: git snap rewind {spec}",
            )
        return _plan(session, record, scope)
    if unfinished := unfinished_operation(workspace):
        return _plan(*unfinished, scope)
    require_one_session(workspace, name)
    for session, record in undoable(workspace, name):
        operation = record.part(Operation)
        if operation.after is None:
            plan = _plan(session, record, scope)
            if plan.written or plan.deleted or record.kind != "turn":
                return plan
        elif operation.paths or (annex := session.annex(record.id)).files or annex.index_paths or annex.raw:
            return _plan(session, record, scope)
    raise SnapError(
        "nothing-to-undo",
        "there is no turn or rewind to undo",
        "go back to a snapshot with: git snap rewind pre",
    )


def _plan(owner: StoredSession, target: Stored, scope: Scope) -> RestorePlan:
    owner.require_here()
    name, record_id = owner.name, target.id

    def planner(scene: Scene) -> Work:
        session, record = find_record(scene.workspace, name, record_id)
        label = session.annex(record_id).label or record.part(Operation).message
        work = Work(
            scene,
            "undo",
            f"{name}/{record_id}",
            f"turn: {label}" if record.kind == "turn" and label else label or "turn",
        )
        work.undoes = record_id
        paths = (_reverse_turn if record.kind == "turn" else _reverse_restore)(work, session, record, scope)
        work.partial = not all(map(scope, paths))
        if paths and not any(map(scope, paths)) and record.part(Operation).after:
            raise SnapError(
                "bad-path",
                f"the {record.kind} changed none of those paths",
                f"see: git snap show {record_id}",
            )
        work.clear_the_way(work.refusals)
        hints = [f"undo the other files with: git snap undo {record_id} -- PATH..."]
        if CONFLICT in work.refusals.values():
            hints.append(f"or overwrite your later edit with: git snap rewind {record_id} -- PATH")
        hints.append(f"or name an earlier turn from: git snap list {shlex.quote(name)} --kind turn")
        work.raise_refusals(f"undo {record.kind} {record_id}", "\n".join(hints))
        return work

    return plan_restore(owner.workspace, planner, lambda fresh: named_session(fresh, name))


def _reverse_restore(work: Work, session: StoredSession, record: Stored, scope: Scope) -> set[str]:
    scene, annex, operation = work.scene, session.annex(record.id), record.part(Operation)
    if session.get("log", operation.before):
        before_it = stored_state(session, operation.before)
        work.target_tree = before_it.tree
        work.draw_on(before_it)
    for path in set(operation.paths) - {file.path for file in annex.files}:
        work.refusals[path] = "its private copy is gone"
    if operation.after is None:
        work.interrupted = annex.files
        if leftovers := sorted(find_leftovers(scene.workspace.root, annex.files)):
            work.warnings.append(
                f"removing {first_and_count(leftovers)}: bytes there that were not saved become a backup"
            )
    for path, before, after in annex.files:
        # Where names cannot be swapped, a crash can fall between the old file and the new.
        if scope(path) and work.interrupted and not os.path.lexists(os.path.join(scene.workspace.root, path)):
            work.put(path, scene.from_private(before))
        elif scope(path):
            work.merge(path, scene.from_private(after), scene.from_private(before))
    present = index_entries(scene, scene.now, filter(work.may_stage, filter(scope, annex.index_paths)))
    sides: dict[str, tuple[list[IndexEntry], list[IndexEntry]]] = {
        path: ([], []) for path in annex.index_paths
    }
    for side, entries in enumerate((annex.index_before, annex.index_after)):
        for entry in entries:
            sides[entry.path][side].append(entry)
    # What was staged again since is a later edit, and stays.
    work.index = {path: tuple(sides[path][0]) for path, now in present.items() if list(now) == sides[path][1]}
    return {*(file.path for file in annex.files), *annex.index_paths}


def _reverse_turn(work: Work, session: StoredSession, record: Stored, scope: Scope) -> set[str]:
    scene, operation = work.scene, record.part(Operation)
    before = stored_state(session, operation.before)
    after = stored_state(session, operation.after) if operation.after else scene.now
    work.target_tree, work.head_moved = before.tree, before.head != scene.now.head
    work.draw_on(before, after)
    if operation.after:
        copies = turn_copies(scene, session, record, BEFORE_TURN)
        edited = {*operation.edited, *copies}
        private = {file.path for file in session.annex(record.id).files}
        for path, old, new in session.annex(record.id).files:
            if scope(path):
                work.merge(path, scene.from_private(new), scene.from_private(old))
    else:  # the turn is still open, or was interrupted: it ends now
        backups = first_backups(session, record)
        edited, uncaptured = set(backups), uncaptured_edits(scene.objects, backups, before, after)
        copies = {p: Copy(b.stamp.seq, p, partial(scene.from_backup, b)) for p, b in backups.items()}
        private = set(uncaptured)
        for path in filter(scope, uncaptured):
            work.put(path, scene.from_backup(uncaptured[path]))

    exact = matching_copies(scene, before, copies)
    # Git sees no change in what a filter strips, in line endings, or in most permissions.
    paths = differing_paths(scene.objects.git, before, after) | exact.keys()
    require_safe(paths)
    paths.update(changed_gaps(before.detail.skipped, after.detail.skipped))
    paths = {path for path in paths - private if not path.endswith(TEMPORARY_NAME)}
    gaps = Gaps((*before.detail.skipped, *after.detail.skipped))
    for skip in {s[:2] for s in before.detail.skipped} ^ {s[:2] for s in after.detail.skipped}:
        if skip[0].endswith("/") and scope(skip[0]):
            work.not_covered[skip[0]] = skip[1]
    covered = []
    for path in filter(scope, paths):
        if work.in_git_folder(path):
            continue
        if scene.is_submodule(path, before, after):
            work.not_covered.setdefault(f"{path}/", SUBMODULE)
        elif gap := gaps.covering(path):
            work.refusals[path] = f"not captured ({gap.reason})"
        else:
            covered.append(path)
    wanted = scene.from_state(before, covered)
    if inexact := {path for path, file in wanted.items() if file and not file.exact} - exact.keys():
        earlier, later = copies_around(scene, session, before, inexact.__contains__)
        exact |= earlier | later
    wanted.update({path: exact[path] for path in wanted.keys() & exact.keys()})
    work.spare_untracked(before, wanted)
    # A file that the turn only stopped ignoring was not made by it.
    hidden = unknown_then(scene, before, wanted, since=record.stamp.time)
    work.not_covered.update(dict.fromkeys(hidden, UNKNOWN_THEN))
    covered = [path for path in wanted if path not in hidden]
    bases = scene.from_state(after, covered) if operation.after else {}
    bases.update(
        (path, copy.load()) for path, copy in turn_copies(scene, session, record, AFTER_TURN).items()
    )
    for path in covered:
        if operation.after:
            work.merge(path, bases[path], wanted[path])
        else:
            work.put(path, wanted[path])
    work.not_by_tools = paths - edited
    work.not_covered.update(
        (path, f"outside the work tree; see: git snap rewind {backup.id}")
        for path, backup in outside_edits(session, record).items()
        if scope(path)
    )
    warn_of_older_files(work, before)
    _warn_of_staged_work(work, before)
    return paths | private


def _warn_of_staged_work(work: Work, before: State) -> None:
    scene = work.scene
    staged = work.changes.keys() & scene.now.detail.staged
    if index_entries(scene, before, staged) != index_entries(scene, scene.now, staged):
        work.warnings.append("the index is left alone, and holds changes that this undoes; see: git status")
