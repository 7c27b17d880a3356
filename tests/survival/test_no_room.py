"""A full disk, a limit on file size and a read-only `.git`."""

import os
import resource

import pytest

from gitsnap import SnapError
from tests.support import BRIEF, needs_permissions
from tests.survival.forking import EXHAUSTIVE, Child
from tests.survival.scenes import SCENES, Stage

PAGE = 4096
WRITERS = list(SCENES) if EXHAUSTIVE else ["backup", "rewind"]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing(repo, small_disk, name):
    stage, filler, failures = Stage(repo, name), small_disk / "filler", 0
    for pages in range(0, 200, 4 if EXHAUSTIVE else 12):
        victim = stage.copy(small_disk / "victim")
        filler.write_bytes(bytes((os.statvfs(small_disk).f_bavail - pages) * PAGE))
        try:
            stage.act(victim)
        except SnapError as error:
            assert error.code in ("disk-full", "interrupted"), error.message
            failures += 1
        else:
            break
        finally:
            filler.unlink()
            stage.judge(victim, repair_first=False)
    print(f"{name}: {failures} failures")
    assert failures > 0 and pages < 190


@pytest.mark.parametrize("limit", [100, 400])
@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_is_cut_short_loses_nothing(repo, tmp_path, name, limit):
    stage = Stage(repo, name)
    victim = stage.copy(tmp_path / "victim")

    def limited():
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            stage.act(victim)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    outcome = Child(limited).wait()
    assert isinstance(outcome, SnapError) or (outcome is None and (limit > 100 or name == "purge"))
    stage.judge(victim, repair_first=False)


@needs_permissions
def test_a_read_only_git_folder_refuses_writes_clearly_and_can_be_read(repo, session):
    repo.write("a", "edited\n")
    before = repo.files(), repo.git("for-each-ref")
    repo.sh("chmod -R a-w .git")
    try:
        for command in ("pre", "checkpoint", "backup a", "save - --yes", "rewind pre --yes", "purge S --yes"):
            result = repo.snap(*command.split(), stdin=BRIEF, code=1, ordinary_user=True)
            assert result.err.count("error:") == 1 and ".git is read-only" in result.err, command
        assert repo.snap("report", "--json", ordinary_user=True).json["filesModified"] == ["a"]
        assert repo.snap("fsck", "--json", ordinary_user=True).json["ok"]
    finally:
        repo.sh("chmod -R u+w .git")
    assert (repo.files(), repo.git("for-each-ref")) == before
    assert session.checkpoint().created
    repo.assert_healthy()
