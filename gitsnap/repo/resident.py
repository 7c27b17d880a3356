"""A Repo that keeps what it has read for as long as that stays true."""

import os

from gitsnap.git.discover import Location
from gitsnap.git.inputs import read_configuration, stamp_of, state_files_of
from gitsnap.git.nesting import inner_git
from gitsnap.git.remembering import RememberingGit
from gitsnap.repo.repo import Repo
from gitsnap.system.confinement import OutOfBounds
from gitsnap.system.environment import Environment
from gitsnap.system.spelling import path_below

_MOST_TREE_BYTES = 1 << 20


class ProgramsChanged(BaseException):
    """Git's configuration names other programs than at the start, and whoever wrote it may not run any."""


class ResidentRepo(Repo):
    """Keeps git's answers and its readers from one request to the next. Call `refresh` before each.

    `rules_seen` and `states_seen` count the changes of settings or outer rules, and of the index or HEAD.
    """

    def __init__(self, location: Location, environment: Environment) -> None:
        super().__init__(location, environment)
        self._remembering = RememberingGit.like(self.git, {})
        self.git = self.shared.git = self._remembering
        self._configuration = read_configuration(self.git, self.git_dir, self.shared.path, environment)
        self._rules: object = None
        self._state: object = None
        self._packs: object = None
        self.rules_seen = self.states_seen = 0

    def refresh(self) -> None:
        """Forget whatever a change in a git folder, or in the user's settings, has made untrue."""
        rules = stamp_of(self._configuration.files)
        state = stamp_of(state_files_of(self.git_dir, self.shared.path))
        if (rules, state) != (self._rules, self._state):
            self.forget_answers()
            old = self._configuration  # settings can depend on the branch
            new = read_configuration(self.git, self.git_dir, self.shared.path, self.environment)
            if not new.programs <= old.programs:
                raise ProgramsChanged
            if rules != self._rules or new != old:
                self.rules_seen += 1
                self._packs = None
            self.states_seen += 1
            self._configuration, self._rules, self._state = new, rules, state
        # A running git keeps a deleted pack open, and would still find what was pruned with it.
        stores = (self.shared, self.private, self.inner)
        packs = stamp_of(f"{store.path}/objects/{name}" for store in stores for name in ("pack", "info"))
        for store in stores:
            if "objects" in vars(store) and (packs != self._packs or store.objects.reader.has_died()):
                store.objects.reader.close()
                store.objects.forget_trees()
        self._packs = packs

    def admit_inner(self, location: Location) -> None:
        """Refuse a repository whose git would run programs of its own, or read from elsewhere."""
        if not location.in_repository:
            return
        folders = [os.path.realpath(folder) for folder in (location.git_dir, location.common_dir)]
        inside = all(path_below(self.root, f) or path_below(self.shared.path, f) is not None for f in folders)
        if not inside or os.path.lexists(f"{location.common_dir}/objects/info/alternates"):
            raise OutOfBounds
        git = inner_git(self.git, location.root, location.git_dir)
        if "GIT_COMMON_DIR" in git.env:  # it reads a stand-in's config, which names no program of its own
            return
        theirs = read_configuration(git, location.git_dir, location.common_dir, self.environment).programs
        if any(
            name.startswith(("filter.", "extensions.", "remote."))
            for name in theirs - self._configuration.programs
        ):
            raise OutOfBounds

    def forget_answers(self) -> None:
        self._remembering.forget()
        vars(self).pop("settings", None)

    def _release_stores(self) -> None:
        self.inner.close(forget=True)
        for store in (self.shared, self.private):
            if "objects" in vars(store):
                store.objects.writer.discard()
                store.objects.forget_trees(_MOST_TREE_BYTES)

    def close(self) -> None:
        """End its git processes. They start again when they are next needed."""
        super()._release_stores()
