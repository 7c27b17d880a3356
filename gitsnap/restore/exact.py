"""The exact bytes and permissions of files that a snapshot knows only as git stores them."""

from __future__ import annotations

import contextlib
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import EXECUTABLE, FILE, Entry, git_mode
from gitsnap.git.rules import ancestors, checked_out
from gitsnap.restore.contents import File, Scene
from gitsnap.sessions.states import State
from gitsnap.store.records import Backup, Detail, Snapshot, Version
from gitsnap.store.session import OPERATION_KINDS, SNAPSHOT_KINDS, StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.turns import BEFORE_TURN


class Copy(NamedTuple):
    """A file as it was read at step `seq` of a session. After a `written` one, it was changed."""

    seq: int
    path: str
    load: Callable[[], File | None]
    written: bool = True


def matching_copies(scene: Scene, state: State, copies: dict[str, Copy]) -> dict[str, File]:
    """Return those copies that git would store just as `state` has them, where it has nothing better."""
    view, exact, found = scene.view_of(state.tree), state.exact_paths(), {}
    for path, copy in copies.items():
        entry = view.file(path)
        if entry and entry.mode in (FILE, EXECUTABLE) and path not in exact:
            with contextlib.suppress(SnapError):  # git's version stands in for a damaged copy
                if (file := copy.load()) and _is_stored_as(scene, state, path, file, entry):
                    found[path] = file
    return found


def _is_stored_as(scene: Scene, state: State, path: str, file: File, entry: Entry) -> bool:
    modes_count = scene.workspace.settings.enabled("core.fileMode", default=True)
    if not stat.S_ISREG(file.mode) or (modes_count and git_mode(file.mode) != entry.mode):
        return False
    data = file.load()
    if file.oid == entry.oid:
        return True
    git, view = scene.objects.git.without_index(), scene.view_of(state.tree)
    rules = [".gitattributes", *(f"{folder}/.gitattributes" for folder in ancestors(path))]
    with contextlib.ExitStack() as stack:
        if any(view.file(name) != scene.view.file(name) for name in rules):
            folder = stack.enter_context(checked_out(scene.objects.git, view, view, {path: entry}))
            git = git.within(folder).with_env(GIT_WORK_TREE=folder)
        return git.run("hash-object", "--stdin", f"--path={path}", feed=data).decode().strip() == entry.oid


def turn_copies(scene: Scene, session: StoredSession, turn: Stored, side: int) -> dict[str, Copy]:
    """Return what a closed turn kept of one side of the files that its edit tools wrote."""
    return {
        raw.path: Copy(turn.stamp.seq, raw.path, partial(scene.from_private, Version(raw.mode, raw.oid)))
        for raw in session.annex(turn.id).raw
        if raw.stage == side
    }


def _all_copies(scene: Scene, session: StoredSession) -> Iterator[Copy]:
    for record in session.records("backups", "backup"):
        if (backup := record.part(Backup)).place == "tree":
            load = partial(scene.from_backup, record)
            yield Copy(record.stamp.seq, backup.path, load, written=record.stamp.automatic)
    for record in session.records("log", *OPERATION_KINDS):
        yield from turn_copies(scene, session, record, BEFORE_TURN).values()
        for file in session.annex(record.id).files:
            yield Copy(record.stamp.seq, file.path, partial(scene.from_private, file.before))


def copies_around(
    scene: Scene, session: StoredSession, state: State, wanted: Callable[[str], bool]
) -> tuple[dict[str, File], dict[str, File]]:
    """Return the exact files of `state` as last backed up before it, and as first copied after it."""
    moment = session.snapshot(state.id).stamp.seq
    earlier: dict[str, Copy] = {}
    later: dict[str, Copy] = {}
    with contextlib.suppress(SnapError):  # damage elsewhere in the session must not stop a restore
        for copy in sorted(_all_copies(scene, session) if session.here else (), key=lambda copy: copy.seq):
            if wanted(copy.path) and copy.seq < moment:
                earlier[copy.path] = copy
            elif wanted(copy.path):
                later.setdefault(copy.path, copy)
        earlier = {path: copy for path, copy in earlier.items() if not copy.written}
        _drop_changed_between(scene, session, state, moment, earlier, later)
        return matching_copies(scene, state, earlier), matching_copies(scene, state, later)
    return {}, {}


def _drop_changed_between(
    scene: Scene, session: StoredSession, state: State, moment: int, *groups: dict[str, Copy]
) -> None:
    """Drop each copy whose file is seen to change between it and the moment."""
    view = scene.view_of(state.tree)
    for record in session.each("log") if any(groups) else ():
        seq = record.stamp.seq
        for copies in groups if record.kind in SNAPSHOT_KINDS else ():
            if paths := [p for p, c in copies.items() if moment < seq < c.seq or c.seq < seq < moment]:
                then = scene.view_of(record.part(Snapshot).tree)
                changed = {row.path for row in record.part(Detail).exact}
                for path in paths:
                    if path in changed or then.file(path) != view.file(path):
                        del copies[path]
