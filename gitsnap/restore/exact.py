"""The exact bytes and permissions of files that a snapshot knows only as git stores them."""

import contextlib
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import EXECUTABLE, FILE, Entry, git_mode
from gitsnap.git.rules import ancestors, checked_out, stored_id
from gitsnap.restore.contents import FileContent, RestoreContext
from gitsnap.sessions.states import State
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart, Detail, SnapshotPart, Version
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import BEFORE_TURN


class ExactCopy(NamedTuple):
    """A file as it was read at step `seq` of a session. After a `written` one, it was changed."""

    seq: int
    path: str
    load: Callable[[], FileContent | None]
    written: bool = True


def matching_copies(
    context: RestoreContext, state: State, copies: dict[str, ExactCopy]
) -> dict[str, FileContent]:
    """Return those copies that git would store just as `state` has them, where it has nothing better."""
    view, exact, found = context.view_of(state.tree), state.exact_paths(), {}
    for path, copy in copies.items():
        entry = view.file(path)
        if entry and entry.mode in (FILE, EXECUTABLE) and path not in exact:
            with contextlib.suppress(SnapError):  # git's version stands in for a damaged copy
                if (file := copy.load()) and _is_stored_as(context, state, path, file, entry):
                    found[path] = file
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
    return {
        raw.path: ExactCopy(
            turn.stamp.seq, raw.path, partial(context.from_private, Version(raw.mode, raw.oid))
        )
        for raw in session.annex(turn.id).raw
        if raw.stage == side
    }


def _all_copies(context: RestoreContext, session: StoredSession) -> Iterator[ExactCopy]:
    for record in session.records("backups", "backup"):
        if (backup := record.part(BackupPart)).place == "tree":
            load = partial(context.from_backup, record)
            yield ExactCopy(record.stamp.seq, backup.path, load, written=record.stamp.automatic)
    for record in session.records("log", *OPERATION_KINDS):
        yield from turn_copies(context, session, record, BEFORE_TURN).values()
        for file in session.annex(record.id).files:
            yield ExactCopy(record.stamp.seq, file.path, partial(context.from_private, file.before))


def copies_around(
    context: RestoreContext, session: StoredSession, state: State, wanted: Callable[[str], bool]
) -> tuple[dict[str, FileContent], dict[str, FileContent]]:
    """Return the exact files of `state` as last backed up before it, and as first copied after it."""
    moment = session.snapshot(state.id).stamp.seq
    earlier: dict[str, ExactCopy] = {}
    later: dict[str, ExactCopy] = {}
    with contextlib.suppress(SnapError):  # damage elsewhere in the session must not stop a restore
        for copy in sorted(_all_copies(context, session) if session.here else (), key=lambda copy: copy.seq):
            if wanted(copy.path) and copy.seq < moment:
                earlier[copy.path] = copy
            elif wanted(copy.path):
                later.setdefault(copy.path, copy)
        earlier = {path: copy for path, copy in earlier.items() if not copy.written}
        _drop_changed_between(context, session, state, moment, earlier, later)
        return matching_copies(context, state, earlier), matching_copies(context, state, later)
    return {}, {}


def _drop_changed_between(
    context: RestoreContext, session: StoredSession, state: State, moment: int, *groups: dict[str, ExactCopy]
) -> None:
    """Drop each copy whose file is seen to change between it and the moment."""
    view = context.view_of(state.tree)
    for record in session.each("log") if any(groups) else ():
        seq = record.stamp.seq
        for copies in groups if record.kind in SNAPSHOT_KINDS else ():
            if paths := [p for p, c in copies.items() if moment < seq < c.seq or c.seq < seq < moment]:
                then = context.view_of(record.part(SnapshotPart).tree)
                changed = {row.path for row in record.part(Detail).exact}
                for path in paths:
                    if path in changed or then.file(path) != view.file(path):
                        del copies[path]
