"""A restore that spans repositories is one restore."""

import os
import signal
import sys

import pytest

from gitsnap.system.reading import TEMPORARY_NAME
from tests.inner.nesting import git_folders
from tests.restore.restoring import undo
from tests.support import refusal
from tests.survival.forking import Child, needs_linux

EDIT = "for r in . nest sub sub/deep; do echo agent >$r/a; done"


def test_a_conflict_in_one_repository_stops_the_undo_in_all(repo, session):
    repo.turn("S", EDIT)
    repo.write("sub/deep/a", "a later edit\n")
    files = repo.files()
    assert "sub/deep/a" in refusal("conflict", session.plan_undo).message
    assert repo.files() == files


@needs_linux
@pytest.mark.parametrize("written", range(1, 4))
def test_after_a_kill_one_undo_returns_every_repository(repo, session, written):
    repo.turn("S", EDIT)
    files, folders, plan, opened = repo.files(), git_folders(repo), session.plan_undo(), []

    def die(event, arguments):
        if event == "open" and arguments[0] == TEMPORARY_NAME and arguments[2] & os.O_CREAT:
            opened.append(arguments)
            if len(opened) > written:
                os.kill(os.getpid(), signal.SIGKILL)

    assert Child(lambda: (sys.addaudithook(die), repo.snaps.apply(plan))).wait() == signal.SIGKILL
    assert sum(file != files.get(path) for path, file in repo.files().items()) == written
    undo(repo)
    assert (repo.files(), git_folders(repo)) == (files, folders)
    assert repo.snaps.fsck().problems == ()
