"""What a write must keep, drop and hold on to."""

import os
import signal
import sys

import pytest

from gitsnap.git.refs import Move, move_refs
from gitsnap.store.lookup import named_session
from gitsnap.store.records import Annex, IndexEntry, OperationPart
from gitsnap.store.retention import compact_private
from gitsnap.store.write import writing
from tests.support import BRIEF, git_version, refusal
from tests.survival.damage import codes
from tests.survival.forking import Child


def test_a_reopened_session_loses_its_post_ref(repo, session):
    session.post()
    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        write.update(ended=None, post=None)
        write.shelf("log")
    assert repo.git("for-each-ref", "refs/snapshots/S/post") == ""
    assert repo.snaps.fsck().problems == ()


@pytest.mark.parametrize("change", ["create", "update", "delete"])
def test_no_ref_moves_if_another_program_moved_one(repo, session, change):
    expected, theirs, ours = (repo.commit(message) for message in ("expected", "theirs", "ours"))
    repo.git("update-ref", "refs/snapshots/T/log", theirs)
    stale = Move(
        "refs/snapshots/T/log", None if change == "create" else expected, None if change == "delete" else ours
    )
    with repo.opened() as opened, opened.lock:
        moves = [Move("refs/snapshots/T/pre", None, ours), stale]
        refusal("ref-moved", move_refs, opened.git, opened.git_dir, moves, lock=opened.lock.descriptor)
    assert repo.git("for-each-ref", "--format=%(objectname)", "refs/snapshots/T") == theirs


def test_a_rewritten_annex_keeps_its_blobs(repo, session):
    stamp, oids = None, []
    with repo.opened() as opened:
        for content in (b"first", b"second"):
            with writing(named_session(opened, "S")) as write:
                stamp = stamp or write.stamp("turn")
                write.add("log", stamp, OperationPart(write.header.pre))
                oids.append(write.shelf("log", private=True).objects.add_blob(content))
                write.annex(stamp, Annex(raw=(IndexEntry("a", 0o100644, oids[-1]),)))
        compact_private(opened)
        assert [opened.private.objects.blob(oid) for oid in oids] == [b"first", b"second"]


def test_a_kill_between_the_two_stores_does_not_close_the_session(repo, session):
    repo.write(".git/info/exclude", ".aiwg\n")
    repo.write(".aiwg/ralph/current-loop.json", "{}")

    def die(event, arguments):
        if event == "subprocess.Popen" and "update-ref" in arguments[1] and "GIT_WORK_TREE" in arguments[3]:
            os.kill(os.getpid(), signal.SIGKILL)

    assert Child(lambda: (sys.addaudithook(die), session.post())).wait() == signal.SIGKILL
    session.backup("a")
    assert codes(repo.snaps.fsck()) == {"orphaned-data"}
    assert session.report().session == "S" and repo.snaps.status().open_sessions == ("S",)


def test_no_reflog_keeps_a_purged_record_alive(repo, session):
    repo.git("config", "core.logAllRefUpdates", "always")
    session.save(session.draft(BRIEF), unattended=True)
    backup = session.backup("label", content=b"a secret")
    repo.snaps.apply(session.plan_purge(records=[backup.id]))
    repo.git("gc", "-q", "--prune=now")
    assert not repo.has_blob("a secret")
    assert not repo.exists(".git/logs/refs/notes")


def test_a_transaction_of_which_only_one_ref_moved_leaves_the_session_usable(repo, session):
    log = repo.git("rev-parse", "refs/snapshots/S/log")
    brief = session.save(session.draft(BRIEF), unattended=True)
    repo.git("update-ref", "refs/snapshots/S/log", log)
    assert session.checkpoint().id == session.show("pre").id
    assert repo.snaps.fsck(repair=True).ok
    assert repo.snaps.brief().id == brief.id


@pytest.mark.skipif(git_version() < (2, 56), reason="needs a git that can turn hooks off by event")
def test_a_hook_that_is_set_in_config_does_not_run(repo, snaps):
    repo.git("config", "hook.mine.event", "reference-transaction")
    repo.git("config", "hook.mine.command", "touch ran #")
    snaps.pre()
    assert not repo.exists("ran")
    repo.git("branch", "other")
    assert repo.exists("ran")


def test_a_reader_keeps_its_view_when_the_next_write_prunes_the_shelf(repo, session):
    first = session.backup("/private", content=b"one")
    with repo.opened() as opened:
        reader = named_session(opened, "S")
        assert reader.private_shelves
        session.backup("/private", content=b"two")
        assert [record.id for record in reader.records("backups")] == [first.id]


def test_a_long_lived_reader_sees_a_ref_that_was_moved_and_packed(repo):
    commits = [repo.commit(message) for message in ("one", "two")]
    with repo.opened() as opened:
        for commit in commits * 5:
            # Packed twice, the file is likely to get its old inode back.
            repo.sh(f"git update-ref refs/snapshots/S/pre {commit}; git pack-refs --all; git pack-refs --all")
            assert opened.shared.objects.commit("refs/snapshots/S/pre").oid == commit
