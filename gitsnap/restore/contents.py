"""The exact bytes and permissions that a snapshot, a backup or the disk has for a path."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from gitsnap.capture.files import FOLDER, Content, NotReadable, read_file
from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK, SYMLINK, Entry, Objects
from gitsnap.git.rules import checked_out
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_safe_path
from gitsnap.restore.disk import first_non_folder, remove_scratch
from gitsnap.sessions.states import Gaps, State
from gitsnap.store.records import Backup, Version
from gitsnap.store.shelf import Stored
from gitsnap.store.verify import backup_bytes
from gitsnap.store.workspace import Workspace

_LINK_MODE = stat.S_IFLNK | 0o777


class File(NamedTuple):
    """Bytes are loaded when needed. Unless `exact`, git knew only the executable bit and the blob."""

    mode: int
    oid: str
    load: Callable[[], bytes]
    exact: bool = True
    differs_from_blob: bool = False

    @property
    def version(self) -> Version:
        return Version(self.mode, self.oid)


def _plain_mode(mode: int, *, trusted: bool = True) -> int:
    if stat.S_ISLNK(mode):
        return _LINK_MODE
    return stat.S_IFREG | (mode & (0o7777 if trusted else 0o755))


def require_safe(paths: Iterable[str]) -> None:
    for path in paths:
        if not is_safe_path(path):
            raise SnapError(
                "unsafe-path",
                f"the record holds the path {path!r}, which leads out of the work tree or into .git",
                "nothing was written; do not trust where it came from",
            )


def version_of(workspace: Workspace, content: Content) -> Version:
    """Return the version that these bytes and permissions are saved as."""
    return Version(_plain_mode(content.info.st_mode), workspace.shared.objects.blob_id(content.data))


def read_present(workspace: Workspace, path: str) -> tuple[Version, bytes] | None:
    """Read a file from the disk itself, whatever git says of it. Raises NotReadable."""
    if first_non_folder(workspace.root, path):
        return None
    try:
        content = read_file(os.path.join(workspace.root, path), workspace.settings.max_backup_size)
    except NotReadable as error:
        if error.reason == FOLDER:
            return None
        raise
    return (version_of(workspace, content), content.data) if content else None


class Scene:
    """The present work tree, and what a plan needs to read beside it."""

    def __init__(
        self, workspace: Workspace, objects: Objects, now: State, stack: contextlib.ExitStack
    ) -> None:
        self.workspace = workspace
        self.objects = objects
        self.now = now
        self.view_of = cache(partial(TreeView, objects))
        self.view = self.view_of(now.tree)
        self.gaps = Gaps(now.detail.skipped)
        self.read = partial(read_present, workspace)
        self._stack = stack

    def from_bytes(self, mode: int, data: bytes) -> File:
        return File(mode, self.objects.blob_id(data), lambda: data)

    def from_private(self, version: Version | None) -> File | None:
        load = self.workspace.private.objects.blob
        return File(_plain_mode(version.mode), version.oid, partial(load, version.oid)) if version else None

    def from_backup(self, record: Stored, *, trusted: bool = True) -> File | None:
        backup = record.part(Backup)
        if backup.sha256 is None:
            return None
        oid = self.objects.blob_id(backup_bytes(record))
        return File(_plain_mode(backup.mode, trusted=trusted), oid, partial(backup_bytes, record))

    def from_state(
        self, state: State, paths: Collection[str], *, trusted: bool = True
    ) -> dict[str, File | None]:
        view = self.view_of(state.tree)
        exact = {row.path: row for row in state.detail.exact}
        links = self.workspace.settings.enabled("core.symlinks", default=True)
        files: dict[str, File | None] = dict.fromkeys(paths)
        clean: dict[str, Entry] = {}
        for path in paths:
            entry, row = view.file(path), exact.get(path)
            if entry is None or entry.mode == GITLINK:
                continue
            mode = _plain_mode(stat.S_IFREG | stat.S_IMODE(row.mode), trusted=trusted) if row else 0
            if entry.mode == SYMLINK and links:
                files[path] = File(_LINK_MODE, entry.oid, partial(self.objects.blob, entry.oid))
            elif row and row.filtered and path in state.filtered:
                files[path] = self.from_private(Version(mode, state.filtered[path]))
            elif row and not row.filtered:
                oid = row.raw or entry.oid
                files[path] = File(mode, oid, partial(self.objects.blob, oid))
            else:
                self.objects.blob(entry.oid)  # a checkout does not check hashes
                clean[path] = entry
        if clean:
            folder = self._stack.enter_context(checked_out(self.objects.git, view, self.view, clean))
            self._stack.callback(remove_scratch, folder)
            for path, entry in clean.items():
                copy = Path(folder, path)
                oid = self.objects.blob_id(copy.read_bytes())
                mode = _plain_mode(copy.stat().st_mode)
                files[path] = File(
                    mode, oid, copy.read_bytes, exact=False, differs_from_blob=oid != entry.oid
                )
        return files

    def is_submodule(self, path: str, *states: State) -> bool:
        entries = (self.view_of(state.tree).file(path) for state in states)
        return any(entry and entry.mode == GITLINK for entry in entries)
