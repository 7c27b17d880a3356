"""The commands that are made to fail, and what must hold wherever they stopped."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from tests.support import BRIEF, Repo
from tests.survival.damage import PRIVATE, codes, ids

_CRASH_LEAVES = {"temporary-file", "stale-lock", "interrupted", "orphaned-data"}


class Scene(NamedTuple):
    """`prepare` returns the ids of the records that `act` is meant to remove."""

    act: Callable
    prepare: Callable = lambda repo: None


def _save(repo):
    session = repo.snaps.session("S")
    session.save(session.draft(BRIEF), unattended=True)


def _rewind(repo):
    repo.snaps.apply(repo.snaps.session("S").plan_rewind("pre"))


def _more_backups(repo):
    session = repo.snaps.session("S")
    older = {record.id for record in session.records(kind="backup")}
    session.backup("b")
    return older


def _saved(repo):
    _save(repo)
    return ids(repo.snaps.session("S"))


def _pushed_from_elsewhere(repo):
    other = repo.clone("other")
    other.write("theirs", "theirs\n")
    session = other.snaps.pre("T")
    session.save(session.draft(BRIEF), unattended=True)
    other.snaps.apply(session.plan_push())


def _private_state(repo):
    """An ignored state file makes a snapshot write to both stores."""
    repo.write(".git/info/exclude", ".aiwg\n")
    repo.write(".aiwg/ralph/current-loop.json", "{}")


SCENES = {
    "pre": Scene(lambda repo: repo.snaps.pre("T"), _private_state),
    "checkpoint": Scene(lambda repo: repo.snaps.session("S").checkpoint()),
    "post": Scene(lambda repo: repo.snaps.session("S").post(), _private_state),
    "backup": Scene(lambda repo: repo.snaps.session("S").backup_all(["a", ".env"])),
    "save": Scene(_save),
    "rewind": Scene(_rewind),
    "undo": Scene(lambda repo: repo.snaps.apply(repo.snaps.session("S").plan_undo()), _rewind),
    "rotate": Scene(lambda repo: repo.snaps.session("S").rotate(keep=1), _more_backups),
    "purge": Scene(lambda repo: repo.snaps.session("S").purge(), _saved),
    "fetch": Scene(lambda repo: repo.snaps.fetch(), _pushed_from_elsewhere),
}


class Stage:
    """A repository in mid-session, ready for the scene."""

    def __init__(self, repo, name):
        self.name, self.act, self._repo = name, SCENES[name].act, repo
        repo.git("remote", "set-url", "origin", str(repo.path.parent / "origin.git"))
        session = repo.snaps.pre("S")
        repo.sh("echo edited > a; echo secret > .env; rm -r d; mkdir e; echo new > e/f; ln -s a link")
        session.backup_all(["a", ".env"])
        doomed = SCENES[name].prepare(repo) or set()
        self._records, self._kept = ids(session), ids(session) - doomed
        self._files, self._state = repo.files(), repo.users_state()
        rehearsal = self.copy(repo.path.parent / "rehearsal")
        self.act(rehearsal)
        self._files_when_done = rehearsal.files()

    def copy(self, path):
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(self._repo.path, path, symlinks=True)
        return Repo(path)

    def judge(self, repo, *, repair_first):
        """After `act` stopped anywhere. With no repair, too, the next commands must work."""
        snaps, session = repo.snaps, repo.snaps.session("S")
        repo.git("fsck", "--strict")
        repo.git(f"--git-dir={PRIVATE}", "fsck", "--strict")
        assert repo.users_state() == self._state
        assert self._kept <= ids(session)
        if self.name == "purge":
            assert ids(session) in (self._records, set())
        files = {path: file for path, file in repo.files().items() if ".git-snap-" not in path}
        for path in {*files, *self._files, *self._files_when_done}:
            assert files.get(path) in (self._files.get(path), self._files_when_done.get(path)), path
        interrupted = snaps.status().interrupted
        assert interrupted or files in (self._files, self._files_when_done)
        if repair_first:
            self._repair(repo)
        if interrupted:
            snaps.apply(session.plan_undo(interrupted if repair_first else None))
            assert repo.files() == self._files
        session.backup("b")
        session.checkpoint(message="the next command")
        assert session.report().session == "S"
        if not repair_first:
            self._repair(repo)
        for leftover in repo.path.glob(".git/objects/??/tmp_obj_*"):  # git's own, which its gc removes
            leftover.unlink()
        repo.assert_healthy()
        if self.name == "purge" and not self._records & ids(session):
            everything = ("cat-file", "--batch-all-objects", "--batch")
            assert "secret" not in repo.git(f"--git-dir={PRIVATE}", *everything)

    def _repair(self, repo):
        repo.sh("find .git -name '*.lock' -o -name 'tmp[-_]*' -o -name index-new | xargs -r touch -d @1")
        result = repo.snaps.fsck(repair=True)
        assert result.ok and codes(result) <= _CRASH_LEAVES, result.problems
