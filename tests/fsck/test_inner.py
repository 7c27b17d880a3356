"""Damage to the store of submodules' and nested repositories' content."""

import shutil

import pytest

from tests.fsck.test_fsck import mended, set_aside
from tests.restore.restoring import rewind
from tests.support import Repo

STORE = ".git/gitsnap/inner.git"


@pytest.fixture
def session(repo, snaps):
    Repo.create(repo.path / "nest", "--template=").write("b", "uncommitted\n")
    return snaps.pre("S")


def test_committed_content_is_taken_again_from_its_repository(repo, session):
    for pack in repo.path.glob(f"{STORE}/objects/pack/*"):
        pack.unlink()
    mended(repo, "missing-object")
    files = repo.files()
    repo.sh("rm -rf nest")
    rewind(repo)
    assert repo.files() == files


def test_a_snapshot_with_lost_content_keeps_its_outer_files_and_the_next_is_whole(repo, session):
    oid = repo.git("hash-object", "nest/b")
    repo.sh(f"cd {STORE}/objects; rm -f {oid[:2]}/{oid[2:]}; : >{oid[:2]}/{oid[2:]}")
    mended(repo, "corrupt-object", "missing-object")
    assert set_aside(repo, "inner/S/*.pack")
    later = session.checkpoint(message="later").id
    repo.sh("echo edit >a; echo edit >nest/b")
    assert session.plan_rewind("pre").written == ("a",)
    repo.snaps.apply(session.plan_rewind(later))
    assert repo.read("nest/b") == "uncommitted\n"


def test_a_store_that_is_gone_or_torn_is_found(repo, session):
    repo.write(f"{STORE}/HEAD", "")
    mended(repo, "damaged-store")
    shutil.rmtree(repo.path / STORE)
    mended(repo, "missing-object")


def test_what_a_partial_clone_never_had_is_no_damage(repo, session):
    repo.git("config", "uploadpack.allowFilter", "true", cwd="nest")
    repo.sh("git clone -q --filter=blob:none --no-checkout file://$PWD/nest odd")
    repo.sh("rm -rf nest; git init -q unborn")
    repo.snap("purge", "--yes", "S")
    repo.snaps.pre("again")
    assert repo.snaps.fsck().problems == ()
