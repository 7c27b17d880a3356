"""Carrying a restore out: check everything, save the present, then replace each file."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.index import INTENT_TO_ADD, mark_sparse, replace_entries, require_unlocked
from gitsnap.git.objects import GITLINK
from gitsnap.git.reader import damaged
from gitsnap.model.plans import NotCovered, Restored, RestorePlan
from gitsnap.repo.caller import Caller
from gitsnap.restore.contents import RestoreContext
from gitsnap.restore.ignored import no_longer_ignored, remember_ignored
from gitsnap.restore.inner import inner_warnings, keep_submodule_folders, not_covered
from gitsnap.restore.preview import file_changes, patch_of
from gitsnap.restore.replacing import Replacer
from gitsnap.restore.restoration import Restoration, first_and_count, index_entries
from gitsnap.sessions.opening import make_latest
from gitsnap.sessions.snapshots import add_snapshot
from gitsnap.sessions.states import change_time, differing_paths, present_state
from gitsnap.sessions.turns import close_turn
from gitsnap.store.names import short_spec
from gitsnap.store.records import Annex, ChangeTime, FolderMode, OperationPart, Replacement, Stamp
from gitsnap.store.session import StoredSession
from gitsnap.store.turns import note_operation
from gitsnap.store.unfinished import VISIT_TARGET, clear_unfinished, mark_unfinished
from gitsnap.store.write import Write, writing
from gitsnap.system.disk import private_folders
from gitsnap.system.reading import NotReadable

Planner = Callable[[RestoreContext], Restoration]


class Restore(NamedTuple):
    """A restore that a caller asked for. `session` gives the one to record it in, only on applying."""

    caller: Caller
    planner: Planner
    session: Callable[[Scanner], StoredSession]


@contextlib.contextmanager
def _planned(scanner: Scanner, restore: Restore) -> Iterator[Restoration]:
    with scanner.temporary_capture() as (objects, now), contextlib.ExitStack() as stack:
        yield restore.planner(RestoreContext(scanner.repo, objects, present_state(now), stack))


def plan_restore(scanner: Scanner, restore: Restore) -> RestorePlan:
    """Return what the restore would do to the files as they are now."""
    with _planned(scanner, restore) as restoration:
        return _described(restoration, restore)


def _patch(scanner: Scanner, restore: Restore, expected: object) -> str:
    with _planned(scanner, restore) as restoration:
        if restoration.summary() != expected:
            raise _stale()
        return patch_of(restoration)


def _described(restoration: Restoration, restore: Restore) -> RestorePlan:
    expected = restoration.summary()
    written, deleted = _written_and_deleted(restoration)
    converted, unignored = restoration.converted(), no_longer_ignored(restoration)
    return RestorePlan(
        kind=restoration.kind,
        target=restoration.target,
        selector=restoration.selector,
        message=restoration.message,
        written=written,
        deleted=deleted,
        merged=tuple(sorted(restoration.merged.intersection(restoration.changes))),
        not_by_tools=tuple(sorted(restoration.not_by_tools.intersection(restoration.changes))),
        staged=tuple(sorted(restoration.index)),
        not_covered=tuple(
            NotCovered(path=path, reason=reason) for path, reason in sorted(not_covered(restoration).items())
        ),
        kept=tuple(NotCovered(path=path, reason=reason) for path, reason in sorted(restoration.kept.items())),
        files=file_changes(restoration),
        head_moved=restoration.head_moved,
        converted=tuple(sorted(converted)),
        no_longer_ignored=tuple(unignored),
        warnings=(*restoration.warnings, *_warnings(converted, unignored), *inner_warnings(restoration)),
        _location=restoration.context.repo.location,
        _apply=lambda fresh: apply_restore(Scanner(fresh), restore, expected=expected),
        _patch=lambda fresh: _patch(Scanner(fresh), restore, expected),
    )


def _warnings(converted: dict[str, set[str]], unignored: list[str]) -> Iterator[str]:
    if filtered := sorted(path for path, attributes in converted.items() if "filter" in attributes):
        yield (
            f"only git's filtered version of {first_and_count(filtered)} was recorded at that moment: "
            "what is written may lack what the clean filter strips"
        )
    if unignored:
        yield f"git will no longer ignore {first_and_count(unignored)}: take care with git add and git clean"


def _written_and_deleted(restoration: Restoration) -> tuple[tuple[str, ...], tuple[str, ...]]:
    written = {path for path, change in restoration.changes.items() if change.new}
    return tuple(sorted(written)), tuple(sorted(restoration.changes.keys() - written))


def _stale() -> SnapError:
    return SnapError(
        "stale-plan", "the files changed after the plan was made; nothing was written", "plan again"
    )


def apply_restore(
    scanner: Scanner,
    restore: Restore,
    *,
    expected: object = None,
    show: Callable[[RestorePlan], None] | None = None,
) -> Restored:
    """Carry out what an earlier plan `expected`; or, with consent beforehand, `show` one and go on."""
    repo = scanner.repo
    repo.prepare_to_record()
    with repo.tree_lock, contextlib.ExitStack() as stack:
        before = scanner.capture()
        restoration = restore.planner(RestoreContext(repo, repo.shared.objects, present_state(before), stack))
        if show:
            show(_described(restoration, restore))
        elif restoration.summary() != expected:
            raise _stale()
        # A visit is recorded even if it changes nothing, since its command may.
        is_plain_rewind = restoration.kind == "rewind" and restoration.target != VISIT_TARGET
        if is_plain_rewind and not restoration.changes and not restoration.index:
            return Restored(session=None, operation=None, written=(), deleted=(), undo_command=None)
        if restoration.index or restoration.left_off_disk():
            require_unlocked(repo.git_dir)
        session = restore.session(scanner)
        with writing(session) as write:
            stamp, operation, files = _save_the_present(write, restoration, before)
            mark_unfinished(write.session, stamp.id)
        session = write.session
        undo_command = f"git snap undo {shlex.quote(f'{session.name}/{stamp.id}')}"
        way_back = f"git snap undo {short_spec(session.name, stamp.id)}"
        repo.on_restore(way_back)
        try:
            _replace_files(session, restoration, files, restore.caller)
        except (OSError, SnapError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.message
            message = f"the {restoration.kind} stopped part way: {cause}"
            raise SnapError("interrupted", message, f"go back with: {way_back}") from error
        _complete(session, scanner, restoration, stamp, operation, before)
        if restoration.kind == "resume":
            make_latest(session, restore.caller)
    written, deleted = _written_and_deleted(restoration)
    return Restored(
        session=session.name, operation=stamp.id, written=written, deleted=deleted, undo_command=undo_command
    )


def _save_the_present(
    write: Write, restoration: Restoration, before: Capture
) -> tuple[Stamp, OperationPart, list[Replacement]]:
    """Record the restore before any file changes. Both sides stay private: either may be ignored."""
    context = restoration.context
    files = list(_both_sides(write, restoration))
    wanted = list(chain(*restoration.index.values()))
    for entry in wanted:
        if entry.mode != GITLINK and entry.stage != INTENT_TO_ADD:
            context.objects.blob(entry.oid)
    present = chain(*index_entries(context, context.now, restoration.index).values())
    snapshot = add_snapshot(write, before, "checkpoint")
    close_turn(write, before, snapshot)
    stamp = write.stamp("undo" if restoration.kind == "undo" else "rewind")
    operation = OperationPart(
        snapshot,
        undoes=restoration.undoes,
        partial=restoration.partial,
        message=f"{restoration.kind} {restoration.target.rpartition('/')[2]}",
    )
    write.add("log", stamp, operation)
    write.annex(
        stamp,
        Annex(
            files=tuple(files),
            index_paths=tuple(restoration.index),
            index_before=tuple(present),
            index_after=tuple(wanted),
            ctimes=tuple(_change_times(context.repo.root, files)),
            private_folders=tuple(
                map(FolderMode._make, private_folders(context.repo.root, restoration.changes))
            ),
        ),
    )
    write.update(operation=stamp.id)
    note_operation(write.repo, stamp.id)
    return stamp, operation, files


def _change_times(root: str, files: list[Replacement]) -> Iterator[ChangeTime]:
    for file in files:
        with contextlib.suppress(OSError):
            yield ChangeTime(file.path, change_time(os.lstat(os.path.join(root, file.path))))


def _both_sides(write: Write, restoration: Restoration) -> Iterator[Replacement]:
    for path, (old, new) in sorted(restoration.changes.items()):
        private = write.shelf("log", private=True).objects
        try:
            present, data = restoration.context.read(path) or (None, b"")
        except NotReadable:
            raise _stale() from None
        if present != old:
            raise _stale()
        if old:
            private.add_blob(data)
        if new and private.add_blob(new.load()) != new.oid:
            raise damaged(f"the stored content of {path} has the wrong hash")
        yield Replacement(path, old, new.version if new else None)


def _replace_files(
    session: StoredSession, restoration: Restoration, files: list[Replacement], caller: Caller
) -> None:
    remember_ignored(restoration)
    sparse = restoration.left_off_disk()
    Replacer(session, restoration.interrupted).clear_leftovers()
    Replacer(session, files, caller.folder).replace_all(restoration.folder_modes)
    keep_submodule_folders(restoration)
    if restoration.index:
        entries = list(chain(*restoration.index.values()))
        replace_entries(restoration.context.objects, restoration.index, entries)
    if sparse:
        mark_sparse(restoration.context.objects, sparse)


def _complete(
    session: StoredSession,
    scanner: Scanner,
    restoration: Restoration,
    stamp: Stamp,
    operation: OperationPart,
    before: Capture,
) -> None:
    repo = session.repo
    after = scanner.capture()
    paths = differing_paths(repo.git, present_state(before), present_state(after))
    with writing(session) as write:
        # A resumed session begins once the inherited work is in place, so it is not credited with it.
        snapshot = add_snapshot(write, after, "pre" if restoration.kind == "resume" else "checkpoint")
        changed = tuple(sorted(paths.intersection(restoration.changes)))
        write.add("log", stamp, operation._replace(after=snapshot, paths=changed))
    clear_unfinished(repo)
