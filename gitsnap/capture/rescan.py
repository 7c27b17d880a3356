"""Bringing a scan up to date for the files that have changed since, wherever git's answer is beyond doubt."""

import os
import stat
import time

from gitsnap.capture.finishing import FinishedScan
from gitsnap.capture.watches import PLAIN
from gitsnap.git.nesting import inner_roots
from gitsnap.git.objects import GITLINK, SYMLINK, TREE, Entry, git_mode
from gitsnap.git.rules import END_OF_LINE, ancestors, conversions, ignored
from gitsnap.git.status import Tracked
from gitsnap.git.trees import head_view
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.system.reading import NotReadable, read_file


class _InDoubt(Exception):
    """Only git can tell."""


def rescanned(repo: Repo, last: FinishedScan, files: dict[str, str]) -> FinishedScan | None:
    """Return what a scan would find now, or None if it takes one. The index, HEAD and rules are as then."""
    last = last._replace(started_ns=time.time_ns())
    if not files:
        return last
    if repo.settings.enabled("core.ignoreCase", default=False):
        return None
    try:
        return _Rescan(repo, last).with_files(files)
    except (_InDoubt, NotReadable):
        return None


class _Rescan:
    def __init__(self, repo: Repo, last: FinishedScan) -> None:
        self._repo, self._last = repo, last
        self._head = head_view(repo.shared.objects, last.status.head)
        self._inner = inner_roots(repo.git)
        self._tracked = dict(last.status.tracked)

    def with_files(self, files: dict[str, str]) -> FinishedScan:
        repo, last = self._repo, self._last
        staged = {path: self._in_index(path) for path in files}
        present = set(filter(self._is_there, files))
        attributes = conversions(repo.git, [path for path in present if staged[path]])
        for path, entry in staged.items():
            if entry:
                differs = path not in present or self._differs(path, entry, attributes.get(path, set()))
                self._note(path, entry, differs=differs, deleted=path not in present)
        new = {path for path in present if not staged[path]}
        new -= ignored(repo.git, new, even_if_tracked=True)
        untracked = [*(path for path in last.status.untracked if path not in files), *sorted(new)]
        protected = (
            *(path for path in last.walk.protected if path not in files),
            *(path for path in present if files[path] == PLAIN and self._is_protected(path)),
        )
        status = last.status._replace(tracked=self._tracked, untracked=untracked)
        return last._replace(status=status, walk=last.walk._replace(protected=protected))

    def _in_index(self, path: str) -> Entry | None:
        """Return the index's entry. A path that the scan did not list is there as it is in HEAD."""
        status, facts, above = self._last.status, self._last.facts, list(ancestors(path))
        hidden = facts.hidden.get(path.rpartition("/")[0], b"") + b"\0"
        if not is_safe_path(path) or b"\t%b\0" % os.fsencode(path) in hidden or path in status.conflicts:
            raise _InDoubt
        if any(up in status.tracked or up in status.conflicts or self._head.file(up) for up in above):
            raise _InDoubt  # a submodule, or a folder in place of a file
        if not self._inner.keys().isdisjoint(above):
            raise _InDoubt
        change = status.tracked.get(path)
        entry = change.in_index if change else self._head.entry(path)
        if (change and not entry) or (entry and entry.mode in (TREE, GITLINK)):
            raise _InDoubt
        return entry

    def _is_there(self, path: str) -> bool:
        if path in self._last.walk.specials:
            raise _InDoubt
        try:
            mode = os.lstat(f"{self._repo.root}/{path}").st_mode
        except FileNotFoundError:
            return False
        except OSError:
            raise _InDoubt from None
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            raise _InDoubt
        return True

    def _is_protected(self, path: str) -> bool:
        return self._repo.settings.protected(path) and not os.path.islink(f"{self._repo.root}/{path}")

    def _differs(self, path: str, entry: Entry, attributes: set[str]) -> bool:
        settings = self._repo.settings
        content = read_file(f"{self._repo.root}/{path}", settings.max_file_size)
        if content is None or attributes - END_OF_LINE:
            raise _InDoubt
        mode = git_mode(content.info.st_mode)
        if (mode == SYMLINK) != (entry.mode == SYMLINK):
            raise _InDoubt
        same_bytes = self._repo.shared.objects.blob_id(content.data) == entry.oid
        # Where line endings are converted, git also goes by the size that the file had when it was staged.
        converts = attributes or settings.enabled("core.autocrlf", default=False)
        if converts and (same_bytes or b"\r\n" in content.data):
            raise _InDoubt
        return not same_bytes or (mode != entry.mode and settings.enabled("core.fileMode", default=True))

    def _note(self, path: str, entry: Entry, *, differs: bool, deleted: bool) -> None:
        change = self._tracked.get(path) or Tracked(False, False, False, False, entry, entry)
        if differs or change.staged:
            self._tracked[path] = change._replace(unstaged=differs, deleted=deleted)
        else:
            self._tracked.pop(path, None)
