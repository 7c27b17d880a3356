"""Turning the paths that a scan found into tree entries, as `git add` would."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from gitsnap.capture.untracked import EXCLUDED, SECRET
from gitsnap.git.folders import is_linked_work_tree
from gitsnap.git.objects import FILE, GITLINK, SYMLINK, Entry, Objects, git_mode
from gitsnap.git.rules import END_OF_LINE, conversions, convert_to_git, fsck_accepts
from gitsnap.git.status import nested_head
from gitsnap.git.writer import NewObject
from gitsnap.policy import Settings, fsck_inspects, is_safe_path
from gitsnap.store.records import ExactFile
from gitsnap.system.reading import (
    FOLDER,
    TEMPORARY_NAME,
    Content,
    NotReadable,
    is_settled,
    read_file,
    signature,
)

REJECTED = "rejected by git fsck"
NESTED = "nested repository"
SUBMODULE = "submodule"
_REFUSED = "git add refuses it"
_TEMPORARY = "temporary file"


class ChangedFiles:
    """Reads each file once, and not at all if `known` has its present signature."""

    def __init__(
        self, objects: Objects, settings: Settings, known: Mapping[str, Any], started_ns: int
    ) -> None:
        self._objects = objects
        self._root = objects.git.cwd
        self._known = known
        self._started_ns = started_ns
        self._limit = settings.max_file_size
        self._excluded = settings.excluded
        self._file_modes = settings.enabled("core.fileMode", default=True)
        self._symlinks = settings.enabled("core.symlinks", default=True)
        self._autocrlf = settings.enabled("core.autocrlf", default=False)
        self._to_convert: dict[str, Entry | None] = {}
        self.hidden_secrets: set[str] = set()
        self.new_secrets: set[str] = set()
        self.entries: dict[str, Entry | None] = {}
        self.exact: dict[str, ExactFile] = {}
        self.skipped: dict[str, str] = {}
        self.filtered: dict[str, str] = {}
        self.learned: dict[str, Any] = {}

    def examine(self, candidates: Mapping[str, Entry | None]) -> None:
        """Give an entry to each path that is not skipped. `candidates` maps it to its entry in the index."""
        attributes = conversions(self._objects.git, candidates)
        for path, staged in candidates.items():
            try:
                self._examine(path, staged, attributes.get(path, set()))
            except NotReadable as error:
                if error.reason == FOLDER:
                    self._folder(path, staged)
                else:
                    self.skipped[path] = error.reason
        converted = convert_to_git(self._objects.git, self._to_convert)
        # Git takes any file of the right name for the object, even an empty one.
        removed = [oid for oid in converted.values() if self._objects.writer.remove_if_damaged(oid)]
        if removed:
            converted = convert_to_git(self._objects.git, self._to_convert)
        for path, staged in self._to_convert.items():
            exact = self.exact[path]
            if path not in converted:
                self.skipped[path] = _REFUSED
                self.forget(path)
                continue
            self.entries[path] = Entry(self._mode(exact.mode, staged), converted[path])
            if converted[path] in (exact.raw, self.filtered.get(path)):
                self.filtered.pop(path, None)
                self.exact[path] = ExactFile(path, exact.mode)

    def forget(self, path: str) -> None:
        self.entries.pop(path, None)
        self.exact.pop(path, None)
        self.filtered.pop(path, None)

    def _examine(self, path: str, staged: Entry | None, attributes: set[str]) -> None:
        if not is_safe_path(path):
            raise NotReadable(REJECTED)
        if self._excluded(path):
            raise NotReadable(EXCLUDED)
        if path in self.new_secrets:
            raise NotReadable(SECRET)
        if path.endswith(TEMPORARY_NAME):
            raise NotReadable(_TEMPORARY)
        converts_all = bool(attributes - END_OF_LINE)
        converts_crlf = self._autocrlf or bool(attributes)
        if path in self._known and not converts_all and path not in self.hidden_secrets:
            seen, oid, has_crlf = self._known[path]
            with contextlib.suppress(OSError):
                info = os.lstat(f"{self._root}/{path}")
                unchanged = seen == signature(info) and info.st_size <= self._limit
                if unchanged and not (has_crlf and converts_crlf):
                    self.learned[path] = self._known[path]
                    return self._record(path, info.st_mode, oid, staged)
        content = read_file(f"{self._root}/{path}", self._limit)
        if content is None:
            self.entries[path] = None
            return None
        mode, data = content.info.st_mode, content.data
        # A secret-like file whose edits the user hid from git holds real secrets.
        if path in self.hidden_secrets and staged and staged.oid != self._objects.blob_id(data):
            raise NotReadable(SECRET)
        if fsck_inspects(path) and not fsck_accepts(self._objects, path, git_mode(mode), data):
            raise NotReadable(REJECTED)
        has_crlf = b"\r\n" in data
        if git_mode(mode) != SYMLINK and (converts_all or (has_crlf and converts_crlf)):
            return self._convert_later(path, content, staged, filtered="filter" in attributes)
        oid = self._objects.writer.add(NewObject(b"blob", data), unless=staged.oid if staged else None)
        if is_settled(content.info, self._started_ns):
            self.learned[path] = (signature(content.info), oid, has_crlf)
        return self._record(path, mode, oid, staged)

    def _record(self, path: str, mode: int, oid: str, staged: Entry | None) -> None:
        self.entries[path] = Entry(self._mode(mode, staged), oid)
        self.exact[path] = ExactFile(path, mode)

    def _convert_later(self, path: str, content: Content, staged: Entry | None, *, filtered: bool) -> None:
        """Queue a file for git to convert. A filter may encrypt, so its input is never stored here."""
        self._to_convert[path] = staged
        if filtered:
            self.filtered[path] = self._objects.blob_id(content.data)
        raw = None if filtered else self._objects.add_blob(content.data)
        self.exact[path] = ExactFile(path, content.info.st_mode, raw, filtered)

    def _mode(self, file_mode: int, staged: Entry | None) -> int:
        mode = git_mode(file_mode)
        if mode == SYMLINK or (staged and staged.mode == SYMLINK and not self._symlinks):
            return SYMLINK
        if self._file_modes:
            return mode
        return staged.mode if staged and staged.mode not in (SYMLINK, GITLINK) else FILE

    def _folder(self, path: str, staged: Entry | None) -> None:
        """Record a nested repository by its commit, and any other folder as the deletion of a file."""
        is_repository = os.path.lexists(f"{self._root}/{path}/.git")
        was_submodule = staged is not None and staged.mode == GITLINK
        # A linked work tree is a place to work in, not a part of the project.
        is_content = is_repository and (was_submodule or not is_linked_work_tree(f"{self._root}/{path}"))
        head = nested_head(self._objects.git, f"{self._root}/{path}") if is_content else None
        without_head = staged if was_submodule else None
        self.entries[path] = Entry(GITLINK, head) if head else without_head
        if is_repository and not was_submodule:
            self.skipped[f"{path}/"] = NESTED
