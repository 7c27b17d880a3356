"""What stops a restore, or a part of one, before it does harm."""

import pytest

from gitsnap.store.lookup import named_session
from gitsnap.store.records import BackupPart, Detail
from gitsnap.store.write import writing
from tests.restore.restoring import rewind, undo
from tests.support import needs_permissions, refusal


def change_record(repo, leaf, record_id, schema, **fields):
    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        record = write.session.get(leaf, record_id)
        write.add(leaf, record.stamp, record.part(schema)._replace(**fields))


def test_a_locked_index_stops_it_before_any_write(repo, session):
    repo.sh("echo 1 > a; git add a; touch .git/index.lock")
    refusal("index-locked", rewind, repo, index=True)
    assert repo.read("a") == "1\n"


def test_a_missing_staged_blob_stops_it_before_any_write(repo, snaps):
    repo.sh("echo staged > a; git add a; echo unstaged > a")
    oid = repo.git("rev-parse", ":a")
    snaps.pre("S")
    repo.sh(f"echo later > a; git add a; rm .git/objects/{oid[:2]}/{oid[2:]}")
    refusal("damaged", rewind, repo, index=True)
    assert repo.read("a") == "later\n"


@pytest.mark.parametrize("path", ["../outside", "{parent}/outside"])
def test_a_shared_backup_cannot_name_a_file_outside(repo, session, path):
    backup = session.backup("a")
    change_record(repo, "backups", backup.id, BackupPart, path=path.format(parent=repo.path.parent))
    refusal("unsafe-path", session.plan_rewind, backup.id)


def test_an_index_entry_cannot_name_a_file_outside(repo, session):
    change_record(repo, "log", session.show("pre").id, Detail, intent_to_add=("../outside",))
    refusal("unsafe-path", session.plan_rewind, "pre", index=True)
    refusal("unsafe-path", session.plan_resume)


@needs_permissions
@pytest.mark.parametrize("change", ["echo 1 > d/c", "echo 1 > d/new"])
def test_a_read_only_folder_is_not_covered(repo, session, change):
    repo.sh(f"{change}; chmod a-w d")
    assert "its folder is read-only" in repo.snap("rewind", "pre", "--yes", ordinary_user=True).out
    repo.sh("chmod u+w d")


def test_the_folder_that_the_caller_stands_in_stays(repo, session):
    repo.write("n/e/w/file", "x")
    repo.snap("rewind", "pre", "--yes", cwd="n/e")
    assert repo.exists("n/e") and not repo.exists("n/e/w")


def test_an_undo_without_its_private_copies_is_refused(repo, session):
    repo.write("a", "edited")
    rewind(repo)
    repo.sh("rm -rf .git/gitsnap/private.git")
    assert "its private copy is gone" in refusal("not-captured", session.plan_undo).message


def test_an_undo_keeps_what_was_staged_since(repo, session):
    repo.sh("echo 1 > a; git add a")
    rewind(repo, index=True)
    repo.sh("echo since > a; git add a; git show HEAD:a > a")
    undo(repo)
    assert repo.git("show", ":a") == "since"


@pytest.mark.parametrize("plan", ["plan_purge", "plan_resume"])
def test_a_plan_for_a_session_that_went_on_is_refused(repo, snaps, session, plan):
    planned = getattr(session, plan)()
    session.checkpoint(message="later")
    refusal("stale-plan", snaps.apply, planned)
