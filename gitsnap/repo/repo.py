"""One work tree with its two stores."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from gitsnap.errors import from_os_error
from gitsnap.git.config import read_config
from gitsnap.git.discover import Location, create_bare
from gitsnap.git.process import Git, Nesting
from gitsnap.git.refs import Move, move_refs
from gitsnap.policy import CONFIG_KEYS, Settings
from gitsnap.repo import state_files
from gitsnap.repo.state import StateFile
from gitsnap.repo.state_files import StateKind
from gitsnap.system.environment import Environment
from gitsnap.system.locks import Lock
from gitsnap.system.spelling import path_below

if TYPE_CHECKING:
    from gitsnap.git.objects import Objects


class Store:
    """A git repository that holds refs of ours: the user's own, or the private one."""

    def __init__(self, git: Git, path: str, object_format: str) -> None:
        self.git = git
        self.path = path
        self._object_format = object_format

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def create(self, marker: str = "") -> None:
        if not self.exists:
            create_bare(self.git, self.path, self._object_format, marker)

    @cached_property
    def objects(self) -> Objects:
        from gitsnap.git.objects import Objects  # loads dulwich, which a scan need not wait for

        return Objects(self.git, f"{self.path}/objects", self._object_format)

    def close(self, *, forget: bool = False) -> None:
        """End its git process, and with `forget` empty its cache. It reopens when it is next used."""
        if "objects" in vars(self):
            self.objects.close()
            if forget:
                self.objects.forget_trees()


class Repo:
    """A work tree's stores, locks, settings and state files. It knows nothing of who is asking.

    It may live for any number of requests, one at a time, and creates nothing until something is written.
    Take `tree_lock` before `lock`, never after.
    """

    def __init__(self, location: Location, environment: Environment) -> None:
        self.location = location
        self.environment = environment
        self.root, self.git_dir, common_dir, object_format, self.in_repository = location
        git = Git.at(self.root, environment.variables)
        inner = f"{common_dir}/gitsnap/{state_files.INNER_STORE.pattern}"
        nesting = Nesting(inner, self.state(state_files.INNER_ROOTS).path)
        self.git = git.with_env(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root).with_nesting(nesting)
        self.inner = Store(git.with_env(GIT_DIR=inner), inner, object_format)
        # A submodule or nested repository has the work tree above it here, and its path from there.
        self.outermost, self.prefix = self, ""
        self.shared = Store(self.git, common_dir, object_format)
        private = self.state(state_files.PRIVATE_STORE).path
        self.private = Store(git.with_env(GIT_DIR=private), private, object_format)
        self.lock = Lock(self.state(state_files.STORE_LOCK).path)
        self.tree_lock = Lock(self.state(state_files.TREE_LOCK).path)
        # Untracked files are left alone where the work tree holds the home folder, or is the git folder.
        self.tracked_only = environment.holds_home(self.root) or self.root in (self.git_dir, common_dir)
        self.is_workspace = not self.in_repository and os.path.exists(self.state(state_files.WORKSPACE).path)
        self.tracked_only |= self.is_workspace
        # Told the session, kind and id of each record before it is stored.
        self.on_record: Callable[[str, str, str], None] | None = None
        # Told the command that takes a restore back, before that changes any file.
        self.on_restore: Callable[[str], None] = lambda command: None
        # What a watcher does once it has answered. Nothing is lost if it never gets to it.
        self.afterwards: list[Callable[[], object]] = []
        self.in_hook = False  # an agent waits for this request
        self._warnings: dict[str, None] = {}
        self._tokens: dict[StateKind, str] = {}

    @contextlib.contextmanager
    def request(self) -> Iterator[Repo]:
        """Serve one request. What it read is forgotten afterwards, so the next one sees every change."""
        try:
            yield self
        except BrokenPipeError:
            raise
        except OSError as error:
            raise from_os_error(error) from error
        finally:
            self._release_stores()
            for warning in self.take_warnings():
                import logging  # loads traceback and string

                logging.getLogger("gitsnap").warning("warning: %s", warning)
            self.in_hook = False
            self._tokens.clear()
            for cached in ("settings", "disowned"):
                vars(self).pop(cached, None)

    def _release_stores(self) -> None:
        for store in (self.shared, self.private, self.inner):
            store.close(forget=True)

    def admit_inner(self, location: Location) -> None:
        """Raise if a submodule or nested repository may not be entered. Only a watcher refuses any."""

    def warn(self, warning: str) -> None:
        """Note a fault that did not stop the request. One that nobody takes is logged at its end."""
        self._warnings[warning] = None

    def take_warnings(self) -> list[str]:
        """Return the warnings so far, which the caller must then show."""
        taken, self._warnings = self._warnings, {}
        return list(taken)

    @cached_property
    def settings(self) -> Settings:
        return Settings(read_config(self.git, CONFIG_KEYS))

    @cached_property
    def disowned(self) -> list[str]:
        """The uids of sessions begun here that a copy of this clone went on with."""
        return self.state(state_files.DISOWNED).text().split()

    @property
    def personal_ignore_file(self) -> str:
        """The real path of the user's own ignore file, which need not exist."""
        named = self.settings.text("core.excludesFile") or f"{self.environment.config_folder}/git/ignore"
        return os.path.realpath(os.path.join(self.root, self.environment.expanded(named)))

    def state_folder(self, scope: str) -> str:
        return f"{self.shared.path if scope == state_files.CLONE else self.git_dir}/gitsnap"

    def state(self, file: StateKind, key: str = "") -> StateFile:
        return StateFile(self.state_folder(file.scope), file.name(key))

    def token(self, file: StateKind) -> str:
        """Return the clone's or the work tree's random token, or "" if it was never made."""
        if not self._tokens.get(file):
            self._tokens[file] = self.state(file).token()
        return self._tokens[file]

    def make_token(self, file: StateKind) -> str:
        """Return that token, made now if need be. Call with a lock held."""
        if not self.token(file):
            self.state(file).write(os.urandom(16).hex(), durable=True)
        return self.token(file)

    def move_refs(
        self, store: Store, moves: Sequence[Move], meanwhile: Callable[[], object] = lambda: None
    ) -> None:
        """Write out a store's new objects, then move its refs in one transaction. Call with `lock` held."""
        move_refs(
            store.git,
            store.path,
            moves,
            lock=self.lock.descriptor,
            prepare=store.objects.flush,
            meanwhile=meanwhile,
        )

    def joining_objects(self) -> Objects:
        """Return a database that reads the shared and the inner store, and writes to the inner one."""
        import copy  # loads weakref

        layer = copy.copy(self.shared.objects)
        layer.writer = self.inner.objects.writer
        return layer

    def prepare_to_record(self) -> None:
        """Create what recording needs, or fail early and clearly where nothing can be written."""
        self.shared.create()
        with self.tree_lock:
            pass

    def relative(self, absolute: str) -> str | None:
        """Return a path from the top of the work tree ("" for the top itself), or None if it lies outside."""
        return path_below(self.root, absolute)
