"""A submodule or nested repository, as the outer work tree's captures see it."""

from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from os import fsdecode, fsencode

from gitsnap.git.config import read_config
from gitsnap.git.discover import Location
from gitsnap.git.nesting import inner_git
from gitsnap.git.objects import Objects
from gitsnap.git.process import quoted
from gitsnap.git.trust import WITHHELD_FILTER
from gitsnap.policy import CONFIG_KEYS, Settings
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo


def inner_state_folder(outer: Repo, path: str) -> str:
    return outer.state(state_files.INNER_STATE, sha256(fsencode(path)).hexdigest()[:16]).path


class InnerSettings(Settings):
    """Its own git settings and exclusions, under the outer work tree's limits and patterns."""

    def __init__(self, inner: "InnerRepo") -> None:
        self._outer, self._prefix = inner.outermost.settings, inner.prefix
        limits = {
            key.lower(): [value]
            for key in ("snap.maxFileSize", "snap.maxNewFiles")
            if (value := self._outer.text(key))
        }
        outer_only = {key.lower(): () for key in ("snap.keyFile", "snap.artifactDir", "snap.stateFile")}
        super().__init__({**read_config(inner.git, CONFIG_KEYS), **limits, **outer_only})
        self.protect_patterns = self._outer.protect_patterns
        self.withheld_filters = self._config.get(WITHHELD_FILTER, ())

    @property
    def excluded(self) -> Callable[[str], bool]:
        own, outer = super().excluded, self._outer.excluded
        return lambda path: own(path) or outer(self._prefix + path)

    def protected(self, path: str) -> bool:
        return self._outer.protected(self._prefix + path)


class InnerRepo(Repo):
    """The repository at `path`. Its state files lie with the outer one's, and new objects go to `target`."""

    def __init__(self, outer: Repo, path: str, location: Location, target: str) -> None:
        outer.admit_inner(location)
        self.path = path
        self._state_folder = inner_state_folder(outer, path)
        super().__init__(location, outer.environment)
        self.outermost, self.prefix = outer, f"{path}/"
        self.git = inner_git(outer.git, self.root, self.git_dir)
        self.own_objects = f"{location.common_dir}/objects"
        readable = b":".join(map(quoted, (self.own_objects, f"{outer.inner.path}/objects")))
        writing = self.git.with_env(
            GIT_OBJECT_DIRECTORY=target, GIT_ALTERNATE_OBJECT_DIRECTORIES=fsdecode(readable)
        )
        self.shared.objects = Objects(writing, target, location.object_format)

    @cached_property
    def settings(self) -> InnerSettings:
        return InnerSettings(self)

    def state_folder(self, scope: str) -> str:
        return self._state_folder
