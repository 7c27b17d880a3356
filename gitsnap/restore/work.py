"""The work of a restore: which files change, and which cannot."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitsnap.capture.files import TEMPORARY_NAME, NotReadable
from gitsnap.errors import SnapError
from gitsnap.git.index import INTENT_TO_ADD
from gitsnap.git.objects import FILE
from gitsnap.git.rules import ancestors, merge_text
from gitsnap.restore.contents import File, Scene
from gitsnap.restore.disk import anchored
from gitsnap.sessions.states import State
from gitsnap.store.records import IndexEntry, Version
from gitsnap.store.workspace import Workspace

CONFLICT = "conflicts with a later edit"
_READ_ONLY = "its folder is read-only"
Scope = Callable[[str], bool]


class Change(NamedTuple):
    old: Version | None
    new: File | None


def scope_of(workspace: Workspace, typed: Sequence[str]) -> tuple[list[str], Scope]:
    """Paths are literal: a file, or a folder with all below it."""
    paths = []
    for path in typed:
        try:
            paths.append(workspace.tree_path(path))
        except SnapError:
            paths.append(workspace.absolute(path))
    wanted = set(paths)
    if not wanted or "" in wanted:
        return paths, lambda path: True
    return paths, lambda path: path.rstrip("/") in wanted or not wanted.isdisjoint(ancestors(path))


def _same_content(one: Version | File | None, other: Version | File | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.oid == other.oid and stat.S_IFMT(one.mode) == stat.S_IFMT(other.mode)


def _same_mode(present: int, file: File) -> bool:
    return present == file.mode if file.exact else not (present ^ file.mode) & 0o100


def index_entries(scene: Scene, state: State, paths: Iterable[str]) -> dict[str, tuple[IndexEntry, ...]]:
    staged, intended = scene.view_of(state.staged_tree), set(state.detail.intent_to_add)
    conflicts: dict[str, tuple[IndexEntry, ...]] = {}
    for stage in state.detail.conflicts:
        conflicts[stage.path] = (*conflicts.get(stage.path, ()), stage)

    def entries(path: str) -> tuple[IndexEntry, ...]:
        if path in intended:
            return (IndexEntry(path, FILE, scene.objects.blob_id(b""), INTENT_TO_ADD),)
        entry = staged.file(path)
        return conflicts.get(path) or ((IndexEntry(path, *entry),) if entry else ())

    return {path: entries(path) for path in paths}


class Work:
    """Filled in by a planner. `refusals` stop the whole restore; `not_covered` only tell."""

    def __init__(self, scene: Scene, kind: str, target: str, message: str = "") -> None:
        self.scene = scene
        self.kind = kind
        self.target = target
        self.message = message
        self.changes: dict[str, Change] = {}
        self.index: dict[str, tuple[IndexEntry, ...]] = {}
        self.not_covered: dict[str, str] = {}
        self.refusals: dict[str, str] = {}
        self.merged: set[str] = set()
        self.not_by_tools: set[str] = set()
        self.warnings: list[str] = []
        self.leftovers: list[str] = []
        self.target_tree: str | None = None
        self.head_moved = False
        self.undoes: str | None = None
        self.partial = False
        self._right_already: dict[str, Change] = {}

    def summary(self) -> object:
        """Equal for two plans that do the same thing to the same bytes."""
        return {path: (old, new and new.version) for path, (old, new) in self.changes.items()}, self.index

    def put(self, path: str, wanted: File | None) -> None:
        """Make the path as `wanted`, whatever it holds now."""
        try:
            present = self.scene.read(path)
        except NotReadable as error:
            self.not_covered[path] = f"{error.reason} now"
            return
        self._change(path, present[0] if present else None, wanted)

    def merge(self, path: str, base: File | None, wanted: File | None) -> None:
        """Make the change from `base` to `wanted`, and keep whatever else has happened to the path."""
        try:
            present, data = self.scene.read(path) or (None, b"")
        except NotReadable as error:
            self.refusals[path] = f"{error.reason} now"
            return None
        if present and base and wanted and not _same_mode(present.mode, base) and stat.S_ISREG(wanted.mode):
            wanted = wanted._replace(mode=present.mode, exact=True) if stat.S_ISREG(present.mode) else wanted
        if _same_content(present, base) or _same_content(present, wanted):
            return self._change(path, present, wanted)
        regular = present and base and stat.S_ISREG(present.mode) and stat.S_ISREG(base.mode)
        # A clean file's own line endings were never recorded.
        if regular and base and not base.exact and _unix(data) == _unix(base.load()):
            return self._change(path, present, wanted)
        if regular and base and wanted and stat.S_ISREG(wanted.mode):
            git = self.scene.objects.git
            text = data if base.oid == wanted.oid else merge_text(git, data, base.load(), wanted.load())
            if text is not None:
                self.merged.add(path)
                return self._change(
                    path, present, self.scene.from_bytes(wanted.mode, text)._replace(exact=wanted.exact)
                )
        self.refusals[path] = CONFLICT
        return None

    def _change(self, path: str, present: Version | None, wanted: File | None) -> None:
        if present and wanted and not wanted.exact and stat.S_ISREG(present.mode):
            mode = present.mode
            if not _same_mode(mode, wanted) and self.scene.workspace.settings.enabled(
                "core.fileMode", default=True
            ):
                mode = mode | (mode & 0o444) >> 2 if wanted.mode & 0o100 else mode & ~0o111
            wanted = wanted._replace(mode=mode)
        if present != (wanted and wanted.version):
            self.changes[path] = Change(present, wanted)
        elif wanted:
            self._right_already[path] = Change(present, wanted)

    def clear_the_way(self, blocked: dict[str, str]) -> None:
        """Move into `blocked` each change that something not being deleted stands in the way of."""
        deleted = set()
        for path in [path for path, change in self.changes.items() if change.new is None]:
            if os.access(os.path.dirname(os.path.join(self.scene.workspace.root, path)), os.W_OK):
                deleted.add(path)
            else:
                blocked[path] = _READ_ONLY
                del self.changes[path]
        if self.scene.workspace.settings.enabled("core.ignoreCase", default=False):
            # There `a` only looked right because `A` is the same file, and that is about to go.
            folded = {path.casefold() for path in deleted}
            self.changes.update(item for item in self._right_already.items() if item[0].casefold() in folded)
        for path in self.changes.keys() - deleted:
            if reason := self._obstacle(path, deleted):
                blocked[path] = reason
                del self.changes[path]

    def _obstacle(self, path: str, deleted: set[str]) -> str | None:
        root, relative = anchored(self.scene.workspace.root, path)
        parent = root
        for folder in reversed(list(ancestors(relative))):
            full = os.path.join(root, folder)
            if folder in self.changes and folder not in deleted:
                return f"{folder} is in the way"
            if os.path.islink(full) or not os.path.isdir(full):
                if os.path.lexists(full) and folder not in deleted:
                    return f"{folder} is in the way"
                break
            parent = full
        else:
            full = os.path.join(root, relative)
            if not os.path.islink(full) and not _files_in(root, full) <= deleted:
                return "a folder with other files is in the way"
        return None if os.access(parent, os.W_OK) else _READ_ONLY

    def raise_refusals(self, what: str, hint: str) -> None:
        if self.refusals:
            shown = [f"\n  {path}: {reason}" for path, reason in sorted(self.refusals.items())[:20]]
            more = f"\n  and {len(self.refusals) - 20} more" if len(self.refusals) > 20 else ""
            code = "conflict" if CONFLICT in self.refusals.values() else "not-captured"
            raise SnapError(code, f"cannot {what}; nothing was changed:{''.join(shown)}{more}", hint)


def _unix(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _files_in(root: str, folder: str) -> set[str]:
    return {
        os.path.relpath(f"{parent}/{name}", root)
        for parent, folders, files in os.walk(folder)
        for name in (*files, *(inner for inner in folders if os.path.islink(f"{parent}/{inner}")))
        if name != TEMPORARY_NAME
    }
