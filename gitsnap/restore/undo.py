"""Planning an undo: one operation reversed, with the edits made since left in place."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.timeline import iteration_chapter
from gitsnap.errors import SnapError
from gitsnap.model.history import Hunk
from gitsnap.model.plans import RestorePlan
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.apply import Restore, plan_restore
from gitsnap.restore.choice import require_one_session, undoable
from gitsnap.restore.contents import RestoreContext
from gitsnap.restore.hunks import hunks_of, keep_hunks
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
from gitsnap.restore.turns import UndoRequest, reverse_iteration, reverse_step, reverse_turn, settle_open_turn
from gitsnap.restore.visits import abandoned_visit, homecoming, require_no_visit
from gitsnap.sessions.states import stored_state
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.lookup import agent_session, default_session, find_record, named_session, work_before
from gitsnap.store.names import short_spec
from gitsnap.store.records import OperationPart
from gitsnap.store.selectors import (
    Selected,
    latest_worked_in,
    numbered_iterations,
    numbered_whole,
    qualified,
    resolve,
    spelled_out,
)
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import AGENT, UNCERTAIN, step_log
from gitsnap.store.turns import is_open_turn
from gitsnap.store.unfinished import unfinished_operation


def plan_undo(
    scanner: Scanner,
    caller: Caller,
    spec: str | None,
    paths: Sequence[str],
    *,
    all_owners: bool = False,
    hunks: Sequence[str] | None = None,
    offered: list[Hunk] | None = None,
) -> RestorePlan:
    """Plan the undo of the operation or step `spec`, or of the newest operation that still stands."""
    repo = scanner.repo
    request = UndoRequest(*path_filter(repo, caller, paths), all_owners, hunks, offered)
    if spec is not None:
        plan = _plan(scanner, caller, target := _named(repo, caller, spec), request)
        if target.session.header.parent and numbered_whole(spec):  # by the loop's numbers
            return replace(plan, selector=qualified(repo, caller, spec, spec))
        return plan
    require_no_visit(repo)
    if (visit := abandoned_visit(repo)) and not paths and hunks is None and offered is None:
        return plan_restore(scanner, homecoming(caller, visit, keep_edits=True))
    if unfinished := unfinished_operation(repo):
        return _plan(scanner, caller, Selected(*unfinished), request)
    require_one_session(repo, caller)
    passed: dict[str, bool] = {}  # whether its changes may be the agent's after all
    for session, record in undoable(repo, caller):
        is_open = record.kind == "turn" and record.part(OperationPart).after is None
        if is_open or _changed_something(session, record, all_owners=all_owners):
            plan = _plan(scanner, caller, Selected(session, record), request)
            if plan.written or plan.deleted or not is_open:
                current = default_session(repo, caller) if caller.session is None else session
                notes = [*_passed_over(passed), *_later_iteration(repo, caller, record.stamp.time)]
                meant = {one.uid for one in (current, current and work_before(current)) if one}
                if current and meant.isdisjoint((session.uid, session.header.parent)):
                    which = "an earlier" if session.header.created < current.header.created else "another"
                    notes.append(f"this goes back into {which} session, {session.name}")
                return replace(plan, warnings=(*notes, *plan.warnings))
        if record.kind == "turn":
            steps = step_log(session, record.id).steps
            passed[_turn_name(session, record)] = any(step.owner == UNCERTAIN for step in steps)
    hints = [
        *_passed_over(passed),
        *_later_iteration(repo, caller, 0),
        "see what is recorded with: git snap list",
    ]
    if caller.session is None and (own := agent_session(repo, caller)):
        hints.append(f"an agent's undo looks only in its own session, {own.name}; name another with -s")
    raise SnapError("nothing-to-undo", "there is no turn or rewind to undo", "\n".join(hints))


def _named(repo: Repo, caller: Caller, spec: str) -> Selected:
    if (each := spelled_out(repo, caller, spec)) != [spec]:
        undo = f"git snap undo -s {shlex.quote(caller.session)}" if caller.session else "git snap undo"
        hint = "newest first: " + " && ".join(f"{undo} {shlex.quote(one)}" for one in reversed(each))
        raise SnapError("bad-usage", f"{spec} is a range, and undo takes one at a time", hint)
    selected = resolve(repo, caller, spec)
    kind = "moment" if selected.instant else selected.turn.kind if selected.turn else "iteration"
    if kind not in (*OPERATION_KINDS, "iteration"):
        cause = f"{spec} is a {kind}, not a turn, iteration, rewind or undo"
        raise SnapError("not-an-operation", cause, f"try: git snap rewind {spec}")
    return selected


def _changed_something(session: StoredSession, record: StoredRecord, *, all_owners: bool) -> bool:
    log, operation = step_log(session, record.id), record.part(OperationPart)
    if log.by_owner and not all_owners:
        return any(step.owner == AGENT and step.files for step in log.steps)
    annex = session.annex(record.id)
    return bool(
        not operation.after or operation.paths or annex.files or annex.index_paths or annex.raw or log.steps
    )


def _turn_name(session: StoredSession, turn: StoredRecord) -> str:
    number = turn.part(OperationPart).number
    return f"{session.name}/{f'@{number}' if number else turn.id}"


def _what_it_did(session: StoredSession, record: StoredRecord) -> str:
    """Describe an operation. An undo goes by the turn or rewind that it took away or brought back."""
    depth, is_partial = 0, False
    while record.kind == "undo":
        undo = record.part(OperationPart)
        undone = session.get("log", undo.undoes) if undo.undoes else None
        if undone is None or undone.kind not in OPERATION_KINDS or undone.stamp.seq >= record.stamp.seq:
            break
        record, depth, is_partial = undone, depth + 1, is_partial or undo.partial
    operation = record.part(OperationPart)
    text = session.annex(record.id).label or operation.message
    if record.kind == "turn":
        turn = f"turn @{operation.number}" if depth and operation.number else "turn"
        text = f"{turn}: {text}" if text else turn
    return f"{'partial ' * is_partial}{'undo' if depth % 2 else 'redo'} of {text}" if depth else text


def _passed_over(turns: dict[str, bool]) -> list[str]:
    notes = []
    if idle := [turn for turn, is_unsure in turns.items() if not is_unsure]:
        notes.append(f"passing over {first_and_count(idle)}, in which the agent changed no file")
    if unsure := [turn for turn, is_unsure in turns.items() if is_unsure]:
        way = f"reverse them with: git snap undo --all {shlex.quote(unsure[0])}"
        notes.append(f"passing over {first_and_count(unsure)}, whose changes may not be the agent's; {way}")
    return notes


def _later_iteration(repo: Repo, caller: Caller, time: int) -> list[str]:
    """Say how to undo the newest iteration since `time` that stands. With no turns, it has to be named."""
    run = load_readable(repo, caller.session or latest_worked_in(repo))
    for name in reversed(numbered_iterations(run).values()) if run else ():
        child = load_readable(repo, name)
        if run is None or child is None or child.header.created < time or child.header.turns:
            break
        if (chapter := iteration_chapter(child)) and not chapter.undone and len(set(chapter.trees)) > 1:
            spec = shlex.quote(f"{run.name}/{chapter.ref}")
            return [f"an iteration without turns is undone only by name; the newest: git snap undo {spec}"]
    return []


def _plan(scanner: Scanner, caller: Caller, target: Selected, request: UndoRequest) -> RestorePlan:
    target.session.require_here()
    if target.turn is None:
        return _plan_iteration(scanner, caller, target.session, request)
    name, record_id, scope = target.session.name, target.turn.id, request.scope
    if is_open_turn(target.turn):
        settle_open_turn(scanner, target.session)

    def planner(context: RestoreContext) -> Restoration:
        session, record = find_record(context.repo, caller.naming(name), record_id)
        restoration = Restoration(context, "undo", f"{name}/{record_id}", _what_it_did(session, record))
        restoration.undoes, what = record_id, "step" if target.step else record.kind
        if target.step:
            paths = reverse_step(restoration, session, record, target.step, scope)
        elif record.kind == "turn":
            paths = reverse_turn(restoration, session, record, request)
        else:
            paths = _reverse_restore(restoration, session, record, scope)
        restoration.partial |= not all(map(scope, paths))
        if paths and not any(map(scope, paths)) and record.part(OperationPart).after:
            raise SnapError(
                "bad-path",
                f"the {what} changed none of those paths",
                f"see: git snap show {short_spec(name, record_id)}",
            )
        _narrow_to_hunks(restoration, request)
        restoration.clear_the_way(restoration.refusals)
        spec = (
            shlex.quote(f"{_turn_name(session, record)}.{target.step}")
            if target.step
            else short_spec(name, record_id)
        )
        hints = [f"undo the other files with: git snap undo {spec} -- PATH..."]
        if CONFLICT in restoration.refusals.values():
            hints.append(f"or overwrite your later edit with: git snap rewind {spec} -- PATH")
        hints.append(f"or name an earlier turn from: git snap list {shlex.quote(name)} --kind turn")
        restoration.raise_refusals(f"undo {what} {spec}", "\n".join(hints))
        return restoration

    plan = plan_restore(scanner, Restore(caller, planner, lambda fresh: named_session(fresh.repo, name)))
    # Beside iterations, which take the numbers, a turn goes by its id.
    if target.turn.kind != "turn" or target.step or numbered_iterations(target.session):
        return plan
    header = target.session.header
    if (
        header.turns == 1
        and header.iteration
        and (loop := read_catalog(scanner.repo.shared).name_of(header.parent))
    ):
        return replace(plan, selector=f"{loop}/@{header.iteration}")  # as `log` has it
    return replace(plan, selector=_turn_name(target.session, target.turn))


def _plan_iteration(
    scanner: Scanner, caller: Caller, iteration: StoredSession, request: UndoRequest
) -> RestorePlan:
    name, chapter = iteration.name, iteration_chapter(iteration)
    settle_open_turn(scanner, iteration)
    message = f"iteration: {chapter.label}" if chapter and chapter.label else "iteration"

    def planner(context: RestoreContext) -> Restoration:
        session, spec = named_session(context.repo, name), shlex.quote(name)
        restoration = Restoration(context, "undo", name, message)
        restoration.undoes = session.header.pre
        paths = reverse_iteration(restoration, session, request)
        restoration.partial |= not all(map(request.scope, paths))
        if paths and not any(map(request.scope, paths)):
            hint = f"see: git snap diff {spec} --stat"
            raise SnapError("bad-path", "the iteration changed none of those paths", hint)
        _narrow_to_hunks(restoration, request)
        restoration.clear_the_way(restoration.refusals)
        hints = (
            f"undo the other files with: git snap undo {spec} -- PATH...",
            "or first undo what built on it; see: git snap log -- PATH",
            f"or go back to before it, with all that came later: git snap rewind {spec}",
        )
        restoration.raise_refusals(f"undo iteration {spec}", "\n".join(hints))
        return restoration

    return plan_restore(scanner, Restore(caller, planner, lambda fresh: named_session(fresh.repo, name)))


def _narrow_to_hunks(restoration: Restoration, request: UndoRequest) -> None:
    if request.hunks is None and request.offered is None:
        return
    if restoration.changes and restoration.refusals:  # one who picks can do without those files
        restoration.not_covered.update(restoration.refusals)
        restoration.refusals.clear()
        restoration.partial = True
    if request.offered is not None:
        request.offered[:] = hunks_of(restoration)
    else:
        keep_hunks(restoration, set(request.hunks or ()))


def _reverse_restore(
    restoration: Restoration, session: StoredSession, record: StoredRecord, scope: PathFilter
) -> set[str]:
    context, annex, operation = restoration.context, session.annex(record.id), record.part(OperationPart)
    restoration.folder_modes.update(annex.private_folders)
    if session.get("log", operation.before):
        before_it = stored_state(session, operation.before)
        restoration.target_tree, restoration.head_moved = before_it.tree, before_it.head != context.now.head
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
