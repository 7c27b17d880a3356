"""A private folder comes back private."""

import pytest

from tests.restore.restoring import rewind, undo


def mode(repo, path):
    return (repo.path / path).stat().st_mode & 0o777


@pytest.mark.parametrize("restore", [undo, rewind])
def test_a_recorded_folder_keeps_its_permissions(repo, snaps, restore):
    repo.sh("mkdir -p p/q open; echo 1 | tee p/q/f open/f; chmod 700 p; chmod 750 p/q")
    usual = mode(repo, "open")
    snaps.pre("S")
    repo.turn("S", "rm -r p open")
    restore(repo)
    assert [mode(repo, path) for path in ("p", "p/q", "open")] == [0o700, 0o750, usual]


def test_a_folder_that_a_rewind_deleted_keeps_its_permissions(repo, session):
    repo.sh("mkdir -m 700 p; echo 1 > p/f; git add p; git commit -qm p")
    rewind(repo)
    assert not repo.exists("p")
    undo(repo)
    assert mode(repo, "p") == 0o700


def test_a_folder_of_private_files_is_made_private(repo, session):
    repo.sh("mkdir -m 700 p; echo 1 > p/f; chmod 600 p/f")
    backup = session.backup("p/f")
    repo.sh("rm -r p")
    rewind(repo, backup.id)
    assert mode(repo, "p") == 0o700
