"""One work tree with its two stores, opened for the length of one operation."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitsnap.errors import SnapError, from_os_error
from gitsnap.git.discover import Location, create_bare, find_repository, parse_config
from gitsnap.git.process import Git, finish
from gitsnap.git.scan import Scan, start_scan
from gitsnap.policy import CONFIG_KEYS, Settings
from gitsnap.store.lock import Lock
from gitsnap.store.state import StateDir

if TYPE_CHECKING:
    from gitsnap.git.objects import Objects

# Files in a work tree's state folder.
UNFINISHED = "unfinished"
HOOK_ERROR = "hook-error"
FILES_CACHE = "files.cache"
TREE_LOCK = "worktree.flock"


class Place(NamedTuple):
    """`folder` is where the caller stands. Outside a repository, `location` is a store of our own."""

    folder: str
    location: Location
    in_repository: bool


def find_place(path: str) -> Place:
    try:
        folder = os.path.realpath(path)
    except FileNotFoundError:  # the current directory was deleted
        folder = ""
    if not os.path.isdir(folder):
        raise SnapError("no-such-folder", f"{path} is not a folder", "name a folder that exists")
    location = find_repository(folder)
    if location is not None:
        return Place(folder, location, in_repository=True)
    root = folder
    while not os.path.isdir(_folder_store(root)):
        # A store for the home folder records no files, so it must not claim the folders below.
        if root == os.path.dirname(root) or _holds_home(os.path.dirname(root)):
            root = folder
            break
        root = os.path.dirname(root)
    return Place(
        folder, Location(root, _folder_store(root), _folder_store(root), "sha1"), in_repository=False
    )


def _holds_home(folder: str) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    return f"{home}/".startswith(folder.rstrip("/") + "/")


def data_dir() -> str:
    home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.realpath(os.environ.get("GIT_SNAP_DIR") or f"{home}/gitsnap")


def _folder_store(root: str) -> str:
    import hashlib

    return f"{data_dir()}/{hashlib.sha256(os.fsencode(root)).hexdigest()[:24]}.git"


class Store:
    """A repository that holds refs of ours: the user's, or the private one."""

    def __init__(self, git: Git, path: str, object_format: str) -> None:
        self.git = git
        self.path = path
        self._object_format = object_format

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def create(self) -> None:
        if not self.exists:
            create_bare(self.path, self._object_format)

    @cached_property
    def objects(self) -> Objects:
        from gitsnap.git.objects import Objects  # late, so that a scan can start first

        return Objects(self.git, f"{self.path}/objects", self._object_format)

    def close(self) -> None:
        if "objects" in self.__dict__:
            self.objects.close()


class Workspace:
    """Creates nothing until something is written. Take `tree_lock` before `lock`, never after."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.root, self.git_dir, common_dir, object_format = place.location
        self.git = Git.at(self.root, GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root)
        self.clone_state = StateDir(f"{common_dir}/gitsnap")
        self.tree_state = StateDir(f"{self.git_dir}/gitsnap")
        private = f"{self.clone_state.path}/private.git"
        self.shared = Store(self.git, common_dir, object_format)
        self.private = Store(Git.at(self.root, GIT_DIR=private), private, object_format)
        self.lock = Lock(f"{self.clone_state.path}/store.flock")
        self.tree_lock = Lock(f"{self.tree_state.path}/{TREE_LOCK}")
        self._early_scan: tuple[Scan, bool] | None = None
        self._warnings: list[str] = []

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._early_scan is not None:
            finish(self._early_scan[0].status)
            self.release_scan(self.take_scan()[1])
        self.shared.close()
        self.private.close()
        for warning in self.take_warnings():
            import logging

            logging.getLogger("gitsnap").warning("warning: %s", warning)
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise from_os_error(error) from error

    def warn(self, warning: str) -> None:
        """Note a fault that did not stop the operation. One that nobody takes is logged on leaving."""
        if warning not in self._warnings:
            self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        """Return the warnings so far, which the caller must then show."""
        taken, self._warnings = self._warnings, []
        return taken

    @cached_property
    def settings(self) -> Settings:
        return Settings(parse_config(self.git.run("config", "-z", "--get-regexp", CONFIG_KEYS, ok=(0, 1))))

    @cached_property
    def tracked_only(self) -> bool:
        """Whether to leave untracked files alone: the work tree holds home, or is the git folder."""
        return _holds_home(self.root) or self.root in (self.git_dir, self.shared.path)

    @cached_property
    def disowned(self) -> list[str]:
        """The uids of sessions begun here that a copy of this clone went on with."""
        return self.clone_state.text("disowned").split()

    def prepare_to_record(self) -> None:
        """Fails early and clearly where nothing can be written."""
        self.shared.create()
        with self.tree_lock:
            pass

    def scan_ahead(self) -> None:
        """Start the scan that the next capture will use, so that it runs beside other work."""
        if self._early_scan is None and self.shared.exists:
            self._early_scan = self.take_scan()

    def take_scan(self) -> tuple[Scan, bool]:
        """A running scan, and whether it holds `tree_lock` (to be passed to `release_scan`)."""
        if self._early_scan is not None:
            early, self._early_scan = self._early_scan, None
            return early
        locked = os.access(self.tree_state.path, os.W_OK) and self.tree_lock.acquire(wait=True)
        try:
            cache = self.settings.enabled("core.untrackedCache", default=True)
            copies = self.tree_state.path if locked else None
            scan = start_scan(
                self.git, self.git_dir, copies, untracked_cache=cache, tracked_only=self.tracked_only
            )
            return scan, locked
        except BaseException:
            self.release_scan(locked)
            raise

    def release_scan(self, locked: bool) -> None:
        if locked:
            self.tree_lock.release()

    def absolute(self, path: str) -> str:
        """A path as the caller typed it. Its folders are resolved; a symlink at the end is not followed."""
        if not path or "\0" in path:
            raise SnapError("bad-path", f"{path!r} is not a path", "name a file")
        folder, name = os.path.split(os.path.join(self.place.folder, path).rstrip("/") or "/")
        return os.path.normpath(os.path.join(os.path.realpath(folder), name))

    def relative(self, absolute: str) -> str | None:
        """From the top of the work tree ("" for the top itself), or None if it lies outside."""
        top = self.root.rstrip("/") + "/"
        return (absolute + "/")[len(top) : -1] if (absolute + "/").startswith(top) else None

    def tree_path(self, path: str) -> str:
        """As `relative`, but as git reads a typed path: a symlink inside the work tree is not resolved."""
        literal = self.relative(os.path.normpath(os.path.join(self.place.folder, path)))
        found = literal if literal is not None and path else self.relative(self.absolute(path))
        if found is None:
            raise SnapError("bad-path", f"{path} is outside the work tree", f"name a path under {self.root}")
        return found
