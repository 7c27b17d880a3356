"""The exact bytes and permissions of files that a snapshot knows only as git stores them."""

import contextlib
import stat
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import EXECUTABLE, FILE, Entry, git_mode
from gitsnap.git.rules import ancestors, checked_out, stored_id
from gitsnap.restore.contents import FileContent, RestoreContext
from gitsnap.sessions.states import State, stored_state
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart, OperationPart, Stamp, Version
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import AFTER_TURN, BEFORE_TURN


class ExactCopy(NamedTuple):
    """A file as it was read at step `seq` of a session. `written` says that a write came next."""

    seq: int
    path: str
    load: Callable[[], FileContent | None]
    written: bool = True
    ctime: int = 0


def backup_copy(context: RestoreContext, record: StoredRecord) -> ExactCopy:
    backup, load = record.part(BackupPart), partial(context.from_backup, record)
    return ExactCopy(record.stamp.seq, backup.path, load, record.stamp.automatic, backup.ctime)


def matching_copies(
    context: RestoreContext, state: State, moment: Stamp, copies: dict[str, ExactCopy]
) -> dict[str, FileContent]:
    """Return those copies that git would store just as `state` has them, where it has nothing better."""
    view, exact, found = context.view_of(state.tree), state.exact_paths(), {}
    for path, copy in copies.items():
        entry = view.file(path)
        if entry and entry.mode in (FILE, EXECUTABLE) and path not in exact:
            with contextlib.suppress(SnapError):  # git's version stands in for a damaged copy
                if (file := copy.load()) and _is_stored_as(context, state, path, file, entry):
                    # Only a later copy of a file that had not changed since is known to be the same.
                    proven = copy.seq >= moment.seq and 0 < copy.ctime <= moment.time
                    found[path] = file._replace(other_moment=not proven)
    return found


def _is_stored_as(context: RestoreContext, state: State, path: str, file: FileContent, entry: Entry) -> bool:
    modes_count = context.repo.settings.enabled("core.fileMode", default=True)
    if not stat.S_ISREG(file.mode) or (modes_count and git_mode(file.mode) != entry.mode):
        return False
    data = file.load()
    if file.oid == entry.oid:
        return True
    git, view = context.objects.git.without_index(), context.view_of(state.tree)
    rules = [".gitattributes", *(f"{folder}/.gitattributes" for folder in ancestors(path))]
    with contextlib.ExitStack() as stack:
        if any(view.file(name) != context.view.file(name) for name in rules):
            folder = stack.enter_context(checked_out(context.objects.git, view, view, {path: entry}))
            git = git.within(folder).with_env(GIT_WORK_TREE=folder)
        return stored_id(git, path, data) == entry.oid


def turn_copies(
    context: RestoreContext, session: StoredSession, turn: StoredRecord, side: int
) -> dict[str, ExactCopy]:
    """Return what a closed turn kept of one side of the files that its edit tools wrote."""
    annex = session.annex(turn.id)
    before = side == BEFORE_TURN
    ctimes = {row.path: row.ctime for row in annex.ctimes if before}
    return {
        path: ExactCopy(
            turn.stamp.seq,
            path,
            partial(context.from_private, Version(mode, oid)),
            before,
            ctimes.get(path, 0),
        )
        for path, mode, oid, stage in annex.raw
        if stage == side
    }


def _all_copies(
    context: RestoreContext, session: StoredSession, moment: Stamp, *, snapshots: bool
) -> Iterator[ExactCopy]:
    for record in session.records("backups", "backup"):
        if record.part(BackupPart).place == "tree":
            yield backup_copy(context, record)
    operations = session.records("log", *OPERATION_KINDS)
    last_steps = [*(record.stamp.seq - 1 for record in operations[1:]), sys.maxsize]
    for position, record in enumerate(operations):
        seq, annex = record.stamp.seq, session.annex(record.id)
        yield from turn_copies(context, session, record, BEFORE_TURN).values()
        ctimes = {row.path: row.ctime for row in annex.ctimes}
        for path, before, _ in annex.files:
            yield ExactCopy(seq, path, partial(context.from_private, before), ctime=ctimes.get(path, 0))
        if annex.raw and (after := session.get("log", record.part(OperationPart).after)):
            # A turn in which git saw no change ends on a snapshot that is older than itself.
            end = after.stamp.seq if after.stamp.seq > seq else last_steps[position]
            for copy in turn_copies(context, session, record, AFTER_TURN).values():
                yield copy._replace(seq=end)

    def from_snapshot(record_id: str, path: str) -> FileContent | None:
        file = context.from_state(stored_state(session, record_id), [path])[path]
        return file if file and file.exact else None

    for record in session.each("log") if snapshots else ():
        if record.kind in SNAPSHOT_KINDS and record.stamp.seq < moment.seq:
            for row in stored_state(session, record.id).detail.exact:
                yield ExactCopy(
                    record.stamp.seq, row.path, partial(from_snapshot, record.id, row.path), written=False
                )


def exact_files(
    context: RestoreContext,
    session: StoredSession,
    state: State,
    moment: Stamp,
    files: Mapping[str, FileContent | None],
) -> dict[str, FileContent]:
    """Return a copy of each inexact file: a proven one, else the last before `moment`, else the next."""
    paths = {path for path, file in files.items() if file and (file.other_moment or not file.exact)}
    later = nearest_copies(context, session, state, moment, paths.__contains__, later=True) if paths else {}
    unproven = {path for path in paths if path not in later or later[path].other_moment}
    if not unproven:
        return later
    return later | nearest_copies(context, session, state, moment, unproven.__contains__, later=False)


def nearest_copies(
    context: RestoreContext,
    session: StoredSession,
    state: State,
    moment: Stamp,
    wanted: Callable[[str], bool],
    *,
    later: bool,
) -> dict[str, FileContent]:
    """Return the files of `state` as first copied after `moment`, or as last copied before it."""
    nearest: dict[str, ExactCopy] = {}
    with contextlib.suppress(SnapError):  # damage elsewhere in the session must not stop a restore
        copies = _all_copies(context, session, moment, snapshots=not later) if session.here else ()
        for copy in sorted(copies, key=lambda copy: copy.seq, reverse=later):
            is_later = copy.seq > moment.seq or (copy.seq == moment.seq and copy.written)
            if is_later == later and wanted(copy.path):
                nearest[copy.path] = copy
        nearest = {path: copy for path, copy in nearest.items() if later or not copy.written}
        _drop_changed_between(context, session, state, moment.seq, nearest)
        return matching_copies(context, state, moment, nearest)
    return {}


def _drop_changed_between(
    context: RestoreContext, session: StoredSession, state: State, moment: int, copies: dict[str, ExactCopy]
) -> None:
    """Drop each copy whose file is seen to change between it and the moment."""
    view = context.view_of(state.tree)
    for record in session.each("log") if copies else ():
        if record.kind not in SNAPSHOT_KINDS:
            continue
        seq = record.stamp.seq
        if paths := [p for p, copy in copies.items() if moment < seq < copy.seq or copy.seq < seq < moment]:
            between = stored_state(session, record.id)
            then = context.view_of(between.tree)
            changed = {row.path for row in between.detail.exact}
            for path in paths:
                if path in changed or then.file(path) != view.file(path):
                    del copies[path]
