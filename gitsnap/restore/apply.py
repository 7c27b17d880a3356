"""Carrying a restore out: check everything, save the present, then replace each file."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Callable, Iterator

from gitsnap.capture.files import NotReadable
from gitsnap.capture.worktree import Capture, capture, glance
from gitsnap.errors import SnapError
from gitsnap.git.index import INTENT_TO_ADD, replace_entries, require_unlocked
from gitsnap.git.objects import GITLINK
from gitsnap.git.reader import damaged
from gitsnap.model.plans import NotCovered, Restored, RestorePlan
from gitsnap.restore.contents import Scene
from gitsnap.restore.ignored import no_longer_ignored, shelter_ignored
from gitsnap.restore.replacing import Replacer
from gitsnap.restore.work import Work, first_and_count, index_entries
from gitsnap.sessions.opening import make_latest
from gitsnap.sessions.snapshots import add_snapshot
from gitsnap.sessions.states import differing_paths, present_state
from gitsnap.sessions.turns import close_turn
from gitsnap.store.records import Annex, Operation, Replacement, Stamp
from gitsnap.store.session import StoredSession
from gitsnap.store.turns import note_operation
from gitsnap.store.unfinished import clear_unfinished, mark_unfinished
from gitsnap.store.workspace import Workspace
from gitsnap.store.write import Write, writing

Planner = Callable[[Scene], Work]
Home = Callable[[Workspace], StoredSession]


def plan_restore(workspace: Workspace, planner: Planner, home: Home) -> RestorePlan:
    """`home` gives the session that records the operation. It is asked only when the plan is applied."""
    with glance(workspace) as (objects, now), contextlib.ExitStack() as stack:
        work = planner(Scene(workspace, objects, present_state(now), stack))
        return _described(work, planner, home)


def restore_at_once(
    workspace: Workspace, planner: Planner, home: Home, show: Callable[[RestorePlan], None]
) -> Restored:
    """With consent given beforehand, one scan serves both the plan and the restore."""
    return _apply(workspace, planner, home, lambda work: show(_described(work, planner, home)))


def _described(work: Work, planner: Planner, home: Home) -> RestorePlan:
    expected = work.summary()
    written, deleted = _paths(work)
    converted, unignored = work.converted(), no_longer_ignored(work)

    def require_unchanged(again: Work) -> None:
        if again.summary() != expected:
            raise _stale()

    return RestorePlan(
        kind=work.kind,
        target=work.target,
        message=work.message,
        written=written,
        deleted=deleted,
        merged=tuple(sorted(work.merged.intersection(work.changes))),
        not_by_tools=tuple(sorted(work.not_by_tools.intersection(work.changes))),
        staged=tuple(sorted(work.index)),
        not_covered=tuple(
            NotCovered(path=path, reason=reason) for path, reason in sorted(work.not_covered.items())
        ),
        head_moved=work.head_moved,
        converted=tuple(sorted(converted)),
        no_longer_ignored=tuple(unignored),
        warnings=(*work.warnings, *_warnings(converted, unignored)),
        _place=work.scene.workspace.place,
        _apply=lambda fresh: _apply(fresh, planner, home, require_unchanged),
    )


def _warnings(converted: dict[str, set[str]], unignored: list[str]) -> Iterator[str]:
    if filtered := sorted(path for path, attributes in converted.items() if "filter" in attributes):
        yield (
            f"only git's filtered version of {first_and_count(filtered)} was recorded: "
            "anything that the clean filter strips does not come back"
        )
    if unignored:
        yield f"git will no longer ignore {first_and_count(unignored)}: take care with git add and git clean"


def _paths(work: Work) -> tuple[tuple[str, ...], tuple[str, ...]]:
    paths = sorted(work.changes)
    return tuple(p for p in paths if work.changes[p].new), tuple(p for p in paths if not work.changes[p].new)


def _stale() -> SnapError:
    return SnapError(
        "stale-plan", "the files changed after the plan was made; nothing was written", "plan again"
    )


def _apply(workspace: Workspace, planner: Planner, home: Home, approve: Callable[[Work], None]) -> Restored:
    workspace.prepare_to_record()
    with workspace.tree_lock, contextlib.ExitStack() as stack:
        before = capture(workspace)
        work = planner(Scene(workspace, workspace.shared.objects, present_state(before), stack))
        approve(work)
        if work.kind == "rewind" and not work.changes and not work.index:
            return Restored(session=None, operation=None, written=(), deleted=(), undo_command=None)
        if work.index:
            require_unlocked(workspace.git_dir)
        session = home(workspace)
        with writing(session) as write:
            stamp, operation, files = _save_the_present(write, work, before)
            mark_unfinished(write.session, stamp.id)
        session = write.session
        undo_command = f"git snap undo {shlex.quote(f'{session.name}/{stamp.id}')}"
        try:
            _replace_files(session, work, files)
        except (OSError, SnapError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.message
            hint = f"go back with: {undo_command}"
            raise SnapError("interrupted", f"the {work.kind} stopped part way: {cause}", hint) from error
        _complete(session, work, stamp, operation, before)
    written, deleted = _paths(work)
    return Restored(
        session=session.name, operation=stamp.id, written=written, deleted=deleted, undo_command=undo_command
    )


def _save_the_present(
    write: Write, work: Work, before: Capture
) -> tuple[Stamp, Operation, list[Replacement]]:
    """Both sides of every change go to the private store, since either may be an ignored file's."""
    scene = work.scene
    files = list(_both_sides(write, work))
    wanted = [entry for entries in work.index.values() for entry in entries]
    for entry in wanted:
        if entry.mode != GITLINK and entry.stage != INTENT_TO_ADD:
            scene.objects.blob(entry.oid)
    present = [entry for entries in index_entries(scene, scene.now, work.index).values() for entry in entries]
    snapshot = add_snapshot(write, before, "checkpoint")
    close_turn(write, before, snapshot)
    stamp = write.stamp("undo" if work.kind == "undo" else "rewind")
    operation = Operation(
        snapshot,
        undoes=work.undoes,
        partial=work.partial,
        message=f"{work.kind} {work.target.rpartition('/')[2]}",
    )
    write.add("log", stamp, operation)
    write.annex(
        stamp,
        Annex(
            files=tuple(files),
            index_paths=tuple(work.index),
            index_before=tuple(present),
            index_after=tuple(wanted),
        ),
    )
    write.update(operation=stamp.id)
    note_operation(write.workspace, stamp.id)
    return stamp, operation, files


def _both_sides(write: Write, work: Work) -> Iterator[Replacement]:
    for path, (old, new) in sorted(work.changes.items()):
        private = write.shelf("log", private=True).objects
        try:
            present, data = work.scene.read(path) or (None, b"")
        except NotReadable:
            raise _stale() from None
        if present != old:
            raise _stale()
        if old:
            private.add_blob(data)
        if new and private.add_blob(new.load()) != new.oid:
            raise damaged(f"the stored content of {path} has the wrong hash")
        yield Replacement(path, old, new.version if new else None)


def _replace_files(session: StoredSession, work: Work, files: list[Replacement]) -> None:
    shelter_ignored(work)
    Replacer(session, work.interrupted).clear_leftovers()
    Replacer(session, files).replace_all()
    if work.index:
        replace_entries(
            work.scene.objects, work.index, [e for entries in work.index.values() for e in entries]
        )


def _complete(
    session: StoredSession, work: Work, stamp: Stamp, operation: Operation, before: Capture
) -> None:
    workspace = session.workspace
    after = capture(workspace)
    paths = differing_paths(workspace.git, present_state(before), present_state(after))
    with writing(session) as write:
        # A resumed session begins once the inherited work is in place, so it is not credited with it.
        snapshot = add_snapshot(write, after, "pre" if work.kind == "resume" else "checkpoint")
        write.add(
            "log",
            stamp,
            operation._replace(after=snapshot, paths=tuple(sorted(paths.intersection(work.changes)))),
        )
    clear_unfinished(workspace)
    if work.kind == "resume":
        make_latest(session)
