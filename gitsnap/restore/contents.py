"""The exact bytes and permissions that a snapshot, a backup or the disk has for a path."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK, SYMLINK, Entry, Objects
from gitsnap.git.rules import checked_out
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import SkippedPaths, State
from gitsnap.store.records import BackupPart, Version
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.verify import backup_bytes
from gitsnap.system.disk import first_non_folder
from gitsnap.system.reading import FOLDER, Content, NotReadable, read_file

_LINK_MODE = stat.S_IFLNK | 0o777


class FileContent(NamedTuple):
    """A file to write, whose bytes are loaded when needed.

    Unless `exact`, git knew only the executable bit and the blob. With `other_moment`, it is a copy that
    git would store alike, but the file may have changed between the copy and the wanted moment.
    """

    mode: int
    oid: str
    load: Callable[[], bytes]
    exact: bool = True
    differs_from_blob: bool = False
    other_moment: bool = False

    @property
    def version(self) -> Version:
        return Version(self.mode, self.oid)


def plain_mode(mode: int, *, trusted: bool = True) -> int:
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


def version_of(repo: Repo, content: Content) -> Version:
    """Return the version that these bytes and permissions are saved as."""
    return Version(plain_mode(content.info.st_mode), repo.shared.objects.blob_id(content.data))


def read_present(repo: Repo, path: str) -> tuple[Version, bytes] | None:
    """Read a file from the disk itself, whatever git says of it. Raises NotReadable."""
    if first_non_folder(repo.root, path):
        return None
    try:
        content = read_file(os.path.join(repo.root, path), repo.settings.max_backup_size)
    except NotReadable as error:
        if error.reason == FOLDER:
            return None
        raise
    return (version_of(repo, content), content.data) if content else None


class RestoreContext:
    """The present work tree, and what a plan needs to read beside it."""

    def __init__(self, repo: Repo, objects: Objects, now: State, stack: contextlib.ExitStack) -> None:
        self.repo = repo
        self.objects = objects
        self.now = now
        self.view_of = cache(partial(TreeView, objects))
        self.view = self.view_of(now.tree)
        self.skips = SkippedPaths(now.detail.skipped)
        # Where case does not count, these paths only seem to exist: the file is another path's.
        self.aliases: set[str] = set()
        self._stack = stack

    def read(self, path: str) -> tuple[Version, bytes] | None:
        return None if path in self.aliases else read_present(self.repo, path)

    def on_scratch(self) -> "RestoreContext":
        """Return a context whose new objects vanish with the plan."""
        layer = self._stack.enter_context(self.objects.scratch())
        return RestoreContext(self.repo, layer, self.now, self._stack)

    def from_bytes(self, mode: int, data: bytes) -> FileContent:
        return FileContent(mode, self.objects.blob_id(data), lambda: data)

    def from_private(self, version: Version | None) -> FileContent | None:
        if version is None:
            return None
        load = partial(self.repo.private.objects.blob, version.oid)
        return FileContent(plain_mode(version.mode), version.oid, load)

    def from_backup(self, record: StoredRecord, *, trusted: bool = True) -> FileContent | None:
        backup = record.part(BackupPart)
        if backup.sha256 is None:
            return None
        oid = self.objects.blob_id(backup_bytes(record))
        return FileContent(plain_mode(backup.mode, trusted=trusted), oid, partial(backup_bytes, record))

    def from_state(
        self, state: State, paths: Collection[str], *, trusted: bool = True
    ) -> dict[str, FileContent | None]:
        view = self.view_of(state.tree)
        exact = {row.path: row for row in state.detail.exact}
        links = self.repo.settings.enabled("core.symlinks", default=True)
        files: dict[str, FileContent | None] = dict.fromkeys(paths)
        clean: dict[str, Entry] = {}
        for path in paths:
            entry, row = view.file(path), exact.get(path)
            if entry is None or entry.mode == GITLINK:
                continue
            mode = plain_mode(stat.S_IFREG | stat.S_IMODE(row.mode), trusted=trusted) if row else 0
            if entry.mode == SYMLINK and links:
                files[path] = FileContent(_LINK_MODE, entry.oid, partial(self.objects.blob, entry.oid))
            elif row and row.filtered and path in state.filtered:
                files[path] = self.from_private(Version(mode, state.filtered[path]))
            elif row and not row.filtered:
                oid = row.raw or entry.oid
                files[path] = FileContent(mode, oid, partial(self.objects.blob, oid))
            else:
                self.objects.blob(entry.oid)  # a checkout does not check hashes
                clean[path] = entry
        return files | self.checked_out(view, clean) if clean else files

    def checked_out(self, view: TreeView, entries: dict[str, Entry]) -> dict[str, FileContent]:
        """Return files as a checkout of `view` would write them."""
        folder = self._stack.enter_context(checked_out(self.objects.git, view, self.view, entries))
        files = {}
        for path, entry in entries.items():
            copy = Path(folder, path)
            oid, mode = self.objects.blob_id(copy.read_bytes()), plain_mode(copy.stat().st_mode)
            files[path] = FileContent(
                mode, oid, copy.read_bytes, exact=False, differs_from_blob=oid != entry.oid
            )
        return files

    def is_submodule(self, path: str, *states: State) -> bool:
        entries = (self.view_of(state.tree).file(path) for state in states)
        return any(entry and entry.mode == GITLINK for entry in entries)
