"""Recording goes on while fsck reads."""

import pytest

from gitsnap.fsck import survey
from gitsnap.git import integrity
from gitsnap.git.reader import Reader
from gitsnap.store.verify import verify_record
from tests.agents.test_hooks import is_locked
from tests.support import Repo
from tests.survival.damage import object_file, overwrite


@pytest.mark.parametrize("repair", [False, True])
def test_a_sound_session_is_read_once_and_under_no_lock(repo, snaps, monkeypatch, repair):
    snaps.pre("A").post()
    snaps.pre("B")
    repo.git("update-ref", "refs/snapshots/A/pre", "HEAD")
    read = []

    def record_meanwhile(record, leaf):
        if not read:
            assert repo.run("timeout", "20", "git", "snap", "checkpoint", "-m", "meanwhile").code == 0
        read.append(record.kind)
        verify_record(record, leaf)

    monkeypatch.setattr(survey, "verify_record", record_meanwhile)
    result = snaps.fsck(repair=repair)
    assert [(problem.code, problem.repaired) for problem in result.problems] == [("wrong-ref", repair)]
    assert read.count("post") == read.count("checkpoint") == 1


def test_a_repair_reads_only_the_damaged_record_again(repo, snaps, session, monkeypatch):
    repo.write("a", "soon damaged\n")
    damaged = session.backup("a").id
    session.checkpoint(message="sound")
    overwrite(object_file(repo, repo.git("hash-object", "a")), b"")
    read = []
    monkeypatch.setattr(survey, "verify_record", lambda r, leaf: read.append(r.id) or verify_record(r, leaf))
    assert snaps.fsck(repair=True).ok
    assert read.count(damaged) == 2
    assert read.count(session.show("pre").id) == 1
    assert snaps.fsck().problems == ()


@pytest.mark.parametrize("repair", [False, True])
def test_inner_content_is_read_once_and_under_no_lock(repo, snaps, monkeypatch, repair):
    Repo.create(repo.path / "nest", "--template=").write("b", "uncommitted\n")
    snaps.pre("S")
    repo.git("update-ref", "refs/snapshots/S/pre", "HEAD")
    content, unlocked = repo.git("hash-object", "nest/b"), []

    def watch(owner, name):
        def watched(first, oid, *rest):
            if oid == content:
                unlocked.append(not is_locked(repo.git_path("gitsnap/store.flock")))
            return real(first, oid, *rest)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, watched)

    watch(integrity, "verified_kind")
    watch(Reader, "stream")
    assert [problem.code for problem in snaps.fsck(repair=repair).problems] == ["wrong-ref"]
    assert unlocked == [True, True]
