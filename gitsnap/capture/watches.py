"""Which folders of a work tree are watched, and what has been heard from them."""

import contextlib
import errno
import os
import time
from typing import NamedTuple

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.errors import SnapError
from gitsnap.git.discover import Location, find_repository
from gitsnap.git.inputs import rule_files, state_files_of
from gitsnap.git.nesting import inner_git
from gitsnap.git.process import Git
from gitsnap.git.rules import ancestors, ignored, tracked_paths
from gitsnap.repo.repo import Repo
from gitsnap.system import folder_events
from gitsnap.system.folder_events import FolderEvents, events_are_exact

# A folder is the work tree's own, or ignored but holding tracked files, or part of another repository.
PLAIN, IGNORED, INNER = "plain", "ignored", "inner"
_RULE_NAMES = (".gitignore", ".gitattributes", ".gitmodules")
# Past so many paths, a scan is quicker than going through them.
_MOST_PATHS = 2000
_TOO_FEW = "there are too few inotify watches, so edits are not seen; raise fs.inotify.max_user_watches"


class Heard(NamedTuple):
    """The changed files, each with the kind of its folder. There may be more unless it is `complete`."""

    files: dict[str, str]
    complete: bool


class _Folder(NamedTuple):
    """A folder to watch. `top` is that of its repository."""

    path: str
    kind: str
    top: str = ""


def _queue_for(root: str, own_folder: str) -> FolderEvents:
    """Return a queue whose first watches only wake the owner, who then finds that its work tree has gone."""
    try:
        events = FolderEvents()
        events.add(own_folder, contents=False)
        for above in ancestors(root):
            if os.access(above, os.R_OK):
                events.add(above, names=False, contents=False)
    except OSError as error:
        if what := {errno.ENOSPC: "watches", errno.EMFILE: "instances"}.get(error.errno or 0):
            hint = f"raise fs.inotify.max_user_{what}"
            raise SnapError("cannot-watch", f"there are too few inotify {what}", hint) from None
        raise
    return events


class Watches:
    """Hears of every change that could alter a scan, or else knows that it may have missed one.

    `changed_at` has the time of each path's last event, until its owner takes it out; "" stands for any path.
    `limit` says what keeps it from hearing.
    """

    def __init__(self, repo: Repo, own_folder: str) -> None:
        self._repo = repo
        self._events = _queue_for(repo.root, own_folder)
        self._exact = events_are_exact(repo.root)
        self._folders: dict[int, _Folder] = {}
        self._left_out: dict[str, _Folder] = {}
        self._inner: dict[str, Location] = {}
        self._on_inner_git_folders: set[int] = set()
        self._unreadable: set[str] = set()
        self._to_walk = {""}
        self._files: dict[str, str] = {}
        self._complete = False
        self.rules_changed = False
        self.changed_at: dict[str, float] = {}
        self.limit = ""

    def fileno(self) -> int:
        return self._events.fileno()

    def close(self) -> None:
        self._events.close()

    @property
    def is_exact(self) -> bool:
        return self._exact and not self.limit and not self._unreadable

    def read(self) -> None:
        """Take in all the events up to this moment."""
        now = time.monotonic()
        for watch, kind, name in self._events.read():
            if watch in self._on_inner_git_folders:
                self._to_walk.update(self._inner)
            if kind == folder_events.OVERFLOW:
                self._walk_again("", now)
            elif (folder := self._folders.get(watch)) is None:
                continue
            elif kind == folder_events.UNWATCHED:
                self._walk_again(self._folders.pop(watch).path, now)
            elif not name:  # its parent tells of it too
                continue
            elif name in _RULE_NAMES or name == ".git" or (name == "HEAD" and folder.path):
                self._walk_again(folder.path, now)
            else:
                path = f"{folder.path}/{name}" if folder.path else name
                if kind == folder_events.FOLDER:
                    self._walk_again(path, now)
                elif len(self._files) >= _MOST_PATHS or folder.kind == INNER:
                    self._complete = False
                else:
                    self._files[path] = folder.kind
                self.changed_at[path if len(self.changed_at) < 5 * _MOST_PATHS else ""] = now

    def _walk_again(self, path: str, now: float) -> None:
        self._to_walk = {""} if len(self._to_walk) > _MOST_PATHS else self._to_walk
        self._to_walk.add(path)
        self._complete, self.rules_changed = False, True
        self.changed_at.setdefault("", now)

    def take(self, *, new_rules: bool, new_index: bool) -> Heard:
        """Watch what has to be watched by now, and return what was heard since the last call."""
        self._to_walk.update([""] if new_rules else ())
        heard = Heard(self._files, self._complete and self.is_exact and not self._to_walk and not new_index)
        self._files, self._complete = {}, False
        if not self.limit:
            self._update(new_index=new_index)
        self._complete = True
        return heard

    def _update(self, *, new_index: bool) -> None:
        tracked = _Tracked(self)
        if new_index:
            self._to_walk.update(path for path, folder in self._left_out.items() if tracked.holds(folder))
        stale, self._to_walk = self._to_walk, set()
        if not stale:
            return

        def is_stale(path: str) -> bool:
            return "" in stale or path in stale or not stale.isdisjoint(ancestors(path))

        old = {watch for watch, folder in self._folders.items() if is_stale(folder.path)}
        kept = {folder.path: folder for watch, folder in self._folders.items() if watch not in old}
        self._left_out = {path: folder for path, folder in self._left_out.items() if not is_stale(path)}
        self._inner = {path: inner for path, inner in self._inner.items() if not is_stale(path)}
        self._unreadable = {path for path in self._unreadable if not is_stale(path)}
        parents = ((path, kept.get(path.rpartition("/")[0])) for path in stale)
        tops = [parent._replace(path=path) for path, parent in parents if parent]
        try:
            old -= self._walk([_Folder("", PLAIN)] if "" in stale else tops, tracked)
        except BaseException as error:
            self._to_walk = {""}
            if not isinstance(error, OSError) or error.errno != errno.ENOSPC:
                raise
            self.limit = _TOO_FEW  # the watches that we hold may be missed by an editor
            old = {watch for watch, folder in self._folders.items() if folder.path}
        for watch in old:
            self._folders.pop(watch, None)
            self._events.remove(watch)

    def _walk(self, level: list[_Folder], tracked: "_Tracked") -> set[int]:
        """Watch these folders and all below them, each before it is listed, and return the watches."""
        watches, bounds = set(), Bounds(git_folders(self._repo))
        while level:
            below: list[_Folder] = []
            for folder in self._worth_watching(level, tracked):
                full = os.path.join(self._repo.root, folder.path)
                try:
                    watch = self._events.add(full.rstrip("/"))
                    with os.scandir(full) as listing:
                        entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
                except OSError as error:
                    if error.errno == errno.ENOSPC:
                        raise
                    if os.path.isdir(full) and not os.path.islink(full) and os.access(full, os.X_OK):
                        self._unreadable.add(folder.path)  # git still sees the tracked files in it
                    continue
                if folder.path and ".git" in entries:
                    folder = self._enter(folder, tracked)
                elif ("HEAD" in entries or folder.path.count("/") > 50) and bounds.folder_around(
                    f"{folder.path}/"
                ):
                    folder = folder._replace(kind=INNER)
                watches.add(watch)
                self._folders[watch] = folder
                inside = (name for name, is_folder in entries.items() if is_folder and name != ".git")
                below += (folder._replace(path=os.path.join(folder.path, name)) for name in inside)
            level = below
        return watches

    def _enter(self, folder: _Folder, tracked: "_Tracked") -> _Folder:
        """Return a folder that has a `.git` as the top of its repository, if git takes it for one."""
        root = f"{self._repo.root}/{folder.path}"
        try:
            found = find_repository(root, self._repo.environment)
        except SnapError:
            found = None
        if found is None or found.root != root:
            return folder._replace(kind=INNER)
        self._repo.admit_inner(found)
        self._watch_git_folder(found)
        self._inner[folder.path] = found
        return _Folder(folder.path, INNER, folder.top if tracked.holds_files(folder) else folder.path)

    def _watch_git_folder(self, inner: Location) -> None:
        """Watch an inner repository's index, HEAD and rules, since a commit there changes no file."""

        def watch(folder: str) -> None:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # the one above tells of it
                self._on_inner_git_folders.add(self._events.add(folder))

        tops = inner.git_dir, inner.common_dir
        for top in tops:
            watch(top)
        above = {up for file in (*state_files_of(*tops), *rule_files(*tops)) for up in ancestors(file)}
        for folder in sorted(up for up in above if up.startswith((f"{tops[0]}/", f"{tops[1]}/"))):
            watch(folder)

    def git_of(self, top: str) -> Git:
        """Return a git for the repository with this top folder."""
        git = self._repo.git
        return inner_git(git, self._inner[top].root, self._inner[top].git_dir) if top else git

    def _worth_watching(self, folders: list[_Folder], tracked: "_Tracked") -> list[_Folder]:
        left_out = set()
        for top in {folder.top for folder in folders}:
            paths = {
                _from_top(folder): folder.path for folder in folders if folder.top == top and folder.path
            }
            left_out |= {paths[path] for path in ignored(self.git_of(top), paths, even_if_tracked=True)}
        worth = []
        for folder in folders:
            is_protected = folder.kind != IGNORED and self._repo.settings.protects_inside(folder.path)
            if folder.path not in left_out or is_protected:
                worth.append(folder)
            elif tracked.holds(folder):
                worth.append(folder._replace(kind=INNER if folder.kind == INNER else IGNORED))
            else:
                self._left_out[folder.path] = folder
        return worth


def _from_top(folder: _Folder) -> str:
    return folder.path[len(folder.top) + 1 :] if folder.top else folder.path


class _Tracked:
    """What each repository's index holds, read only if it is asked for."""

    def __init__(self, watches: Watches) -> None:
        self._watches = watches
        self._indexes: dict[str, tuple[set[str], set[str]]] = {}

    def _index(self, top: str) -> tuple[set[str], set[str]]:
        if top not in self._indexes:
            paths = set(tracked_paths(self._watches.git_of(top)))
            parents = {path.rpartition("/")[0] for path in paths}
            self._indexes[top] = paths, parents.union(*map(ancestors, parents))
        return self._indexes[top]

    def holds_files(self, folder: _Folder) -> bool:
        return _from_top(folder) in self._index(folder.top)[1]

    def holds(self, folder: _Folder) -> bool:
        """Return whether the folder has tracked files, or is a submodule."""
        return any(_from_top(folder) in paths for paths in self._index(folder.top))
