"""The one place that replaces and deletes the user's files. What it takes away is what was saved.

Comparing a file and then renaming over it would lose a write that lands in between. So the file is moved to a
temporary name first and compared there. It is deleted only if a store holds those very bytes.
"""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from gitsnap.errors import SnapError
from gitsnap.restore.contents import read_present, version_of
from gitsnap.restore.git_folders import git_folders
from gitsnap.store.names import short_id
from gitsnap.store.records import BackupPart, Replacement, Version
from gitsnap.store.session import StoredSession
from gitsnap.store.write import writing
from gitsnap.system.disk import folders_of, open_parent, remove_empty_parents, wait_for_writers, write_draft
from gitsnap.system.reading import TEMPORARY_NAME, Content, NotReadable, read_file
from gitsnap.system.renames import exchange, exists, rename, rename_if_free
from gitsnap.system.signals import uninterrupted
from gitsnap.system.temporary import contents_of


def _aside_name(path: str) -> str:
    """Return the name that a file has while it is compared. Snapshots skip names that end like this."""
    digest = hashlib.sha256(os.fsencode(os.path.basename(path))).hexdigest()[:16]
    return f"{TEMPORARY_NAME}-{digest}{TEMPORARY_NAME}"


def _beside(path: str, name: str) -> str:
    return os.path.join(os.path.dirname(path), name)


def find_leftovers(root: str, files: Iterable[Replacement]) -> dict[str, Replacement]:
    """Return the temporary files that a restore of `files` left, each with a file that it lies beside."""
    names = {
        _beside(file.path, name): file for file in files for name in (TEMPORARY_NAME, _aside_name(file.path))
    }
    return {path: file for path, file in names.items() if os.path.lexists(os.path.join(root, path))}


def _folders_of_private_files(files: Iterable[Replacement]) -> set[str]:
    """Return the folders in which every file to be written is for its owner alone."""
    modes = {file.path: file.after.mode for file in files if file.after and stat.S_ISREG(file.after.mode)}
    return folders_of(modes) - folders_of(path for path, mode in modes.items() if mode & 0o077)


class Replacer:
    """Changes files for one restore. The private store must hold both sides of each of `files`."""

    def __init__(self, session: StoredSession, files: Sequence[Replacement], standing_in: str = "") -> None:
        self._standing_in = standing_in
        self._session = session
        self._repo = session.repo
        self._files = files
        self._saved = {side.oid for file in files for side in (file.before, file.after) if side}
        self._rescued: list[str] = []

    def replace_all(self, folder_modes: Mapping[str, int] | None = None) -> None:
        """Delete, then write. Raise at the first file that is no longer as it was saved."""
        modes = {**dict.fromkeys(_folders_of_private_files(self._files), 0o700), **(folder_modes or {})}
        repo = self._repo
        for file in self._files:  # the safety copies must be readable before anything depends on them
            if file.before:
                repo.private.objects.blob(file.before.oid)
        self._require_no_git_folder()
        for path, old, new in sorted(self._files, key=lambda file: file.after is not None):
            try:
                present, _ = read_present(repo, path) or (None, b"")
            except NotReadable as error:
                raise SnapError("stale-plan", f"{path} is {error.reason} now") from None
            if present != old:
                raise self._edited_meanwhile(path)
            with uninterrupted():  # or a temporary name would stay behind
                if new:
                    self._write(path, present, new, modes)
                elif present:
                    self._delete(path, present)

    def clear_leftovers(self, *, put_back: bool = False) -> None:
        """Remove what a crash left. `put_back` first returns a file that was caught between two names."""
        for leftover, file in find_leftovers(self._repo.root, self._files).items():
            name = os.path.basename(leftover)
            with contextlib.suppress(OSError), open_parent(self._repo.root, file.path) as (folder, own):
                if put_back and name != TEMPORARY_NAME and file.before and file.after:
                    rename_if_free(folder, name, own)
                self._clear(folder, file.path, name)

    def _require_no_git_folder(self) -> None:
        load = self._repo.private.objects.blob
        written = {file.path: partial(load, file.after.oid) for file in self._files if file.after}
        folders = git_folders(self._repo, written)
        for file in self._files:
            if folder := folders.holding(f"{file.path}/"):
                raise SnapError("unsafe-path", f"{folder} is a git folder, and was left alone")

    def _write(self, path: str, old: Version | None, new: Version, folder_modes: Mapping[str, int]) -> None:
        root, aside = self._repo.root, _aside_name(path)
        data = self._repo.private.objects.blob(new.oid)
        with open_parent(root, path, create=folder_modes) as (folder, name):
            for empty in reversed(contents_of(os.path.join(root, path))[0]):
                with contextlib.suppress(FileNotFoundError):  # it went under another spelling
                    os.rmdir(empty)
            self._clear(folder, path, TEMPORARY_NAME, aside)
            write_draft(folder, name, new.mode, data)
            try:
                done = self._swap(folder, path, old) if old else rename_if_free(folder, TEMPORARY_NAME, name)
            except FileNotFoundError:
                done = False
            finally:
                self._clear(folder, path, TEMPORARY_NAME)
            self._clear(folder, path, aside)
        if not done:
            raise self._edited_meanwhile(path)

    def _swap(self, folder: int, path: str, old: Version) -> bool:
        """Put the draft in the place of `old`. Return False, with the file back, if it was another."""
        name, aside = os.path.basename(path), _aside_name(path)
        rename(folder, TEMPORARY_NAME, aside)
        if exchange(folder, aside, name):
            if self._discard_if_unchanged(folder, path, old):
                return True
            exchange(folder, aside, name)
            return False
        rename(folder, aside, TEMPORARY_NAME)
        return self._take_away(folder, path, old) and rename_if_free(folder, TEMPORARY_NAME, name)

    def _delete(self, path: str, old: Version) -> None:
        root, aside = self._repo.root, _aside_name(path)
        with contextlib.suppress(FileNotFoundError), open_parent(root, path) as (folder, _):
            self._clear(folder, path, aside)
            if not self._take_away(folder, path, old):
                self._clear(folder, path, aside)
                raise self._edited_meanwhile(path)
        remove_empty_parents(root, path, standing_in=self._standing_in)

    def _take_away(self, folder: int, path: str, old: Version) -> bool:
        """Delete the file if it is `old`. Return False, with the file back, if it was another."""
        name, aside = os.path.basename(path), _aside_name(path)
        rename(folder, name, aside)
        if self._discard_if_unchanged(folder, path, old):
            return True
        rename_if_free(folder, aside, name)
        return False

    def _discard_if_unchanged(self, folder: int, path: str, old: Version) -> bool:
        aside = _aside_name(path)
        with contextlib.suppress(NotReadable):
            content = self._read(folder, path, aside)
            if content and version_of(self._repo, content) == old:
                os.unlink(aside, dir_fd=folder)
                return True
        return False

    def _read(self, folder: int, path: str, name: str) -> Content | None:
        wait_for_writers(folder, name)
        full = os.path.join(self._repo.root, _beside(path, name))
        return read_file(full, self._repo.settings.max_backup_size)

    def _clear(self, folder: int, path: str, *names: str) -> None:
        """Free temporary names beside `path`, backing up any bytes that no store holds."""
        for name in filter(partial(exists, folder), names):
            leftover = _beside(path, name)
            try:
                content = self._read(folder, path, name)
            except NotReadable as error:
                message = f"{leftover} may hold your work, and cannot be saved ({error.reason})"
                raise SnapError("cannot-back-up", message, "move it away, and try again") from None
            if content and version_of(self._repo, content).oid not in self._saved:
                self._rescue(leftover if name == TEMPORARY_NAME else path, content)
            os.unlink(name, dir_fd=folder)

    def _rescue(self, path: str, content: Content) -> None:
        data, place = content.data, "outside" if path.startswith("/") else "tree"
        backup = BackupPart(path, place, hashlib.sha256(data).hexdigest(), len(data), content.info.st_mode)
        with writing(self._session) as write:  # privately, since it may be an ignored file's
            stamp = write.stamp("backup")
            write.add("backups", stamp, backup, private=True).put(f"{stamp.id}.bak", data)
        self._rescued.append(stamp.id)

    def _edited_meanwhile(self, path: str) -> SnapError:
        kept = "".join(
            f"; another write is kept as backup {short_id(record_id)}" for record_id in self._rescued
        )
        return SnapError("stale-plan", f"{path} was edited meanwhile, and was left alone{kept}")
