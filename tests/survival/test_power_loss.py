"""Power loss is simulated: a file that was written has lost its bytes."""

import shutil

import pytest

from tests.support import BRIEF, Repo
from tests.survival.damage import PRIVATE, ids, overwrite
from tests.survival.forking import EXHAUSTIVE, needs_linux, run_until


@needs_linux
def test_objects_are_flushed_before_they_are_named(repo, session):
    before = set(repo.path.glob(".git/objects/*/*"))
    steps = run_until(lambda: session.backup("label", content=b"new"))
    written = set(repo.path.glob(".git/objects/*/*")) - before
    first_rename, ref_update = steps.index("replace"), len(steps) - steps[::-1].index("write")
    assert steps[:first_rename].count("fsync") == len(written) > 0
    assert "replace" not in steps[ref_update:]


@pytest.mark.slow
def test_repair_mends_the_loss_of_any_one_file(repo, tmp_path):
    def stored():
        patterns = ("objects/??/*", "refs/*/*/*", "refs/notes/*")
        found = (p for top in (".git", PRIVATE) for glob in patterns for p in (repo.path / top).glob(glob))
        return {path.relative_to(repo.path) for path in found if path.is_file()}

    users = stored()
    session = repo.snaps.pre("S")
    repo.turn("S", "echo edit > a; echo secret > .env")
    session.backup_all(["a", ".env"])
    session.save(session.draft(BRIEF), unattended=True)
    session.post()
    repo.snaps.pre("bystander")
    records, ours = ids(session), sorted(stored() - users)
    for path in ours if EXHAUSTIVE else ours[::17]:
        victim = Repo(tmp_path / "victim")
        shutil.rmtree(victim.path, ignore_errors=True)
        shutil.copytree(repo.path, victim.path)
        overwrite(victim.path / path)
        assert not victim.snaps.fsck().ok, path
        assert victim.snaps.fsck(repair=True).ok, path
        assert victim.snaps.fsck().problems == (), path
        left = ids(victim.snaps.session("S"))
        print(path, "lost", len(records - left), "of", len(records))
        assert left and left <= records and (left == records or "objects" in path.parts), path
        victim.snaps.pre("next").post()
        victim.git("gc", "-q")
        victim.git(f"--git-dir={PRIVATE}", "fsck", "--strict")
        victim.assert_healthy()
