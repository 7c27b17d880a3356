import os
import zlib

import pytest

from gitsnap import Snapshots
from tests.support import BRIEF, refusal
from tests.survival.damage import PRIVATE, codes, entry, ids, object_file, overwrite, put_entry

LOG, BRIEFS, BACKUPS = (f"refs/snapshots/S/{leaf}" for leaf in ("log", "briefs", "backups"))
NOTES = "refs/notes/snapshots"


@pytest.fixture
def full(repo, session):
    """S with a record on each shelf of both stores. Returns their ids."""
    repo.write("a", "only in the checkpoint\n")
    repo.write("b", "also in the checkpoint\n")
    repo.write(".env", "secret\n")
    made = {"checkpoint": session.checkpoint(message="one").id}
    repo.write("a", "backed up\n")
    made["backup"], made["private"] = (backup.id for backup in session.backup_all(["a", ".env"]))
    repo.write("a", "committed\n")
    repo.git("commit", "-qm", "second", "a")
    made["brief"] = session.save(session.draft(BRIEF), unattended=True).id
    return made


def mended(repo, *expected):
    """A check finds just these and changes nothing; a repair leaves nothing to find."""
    refs, files, state = repo.run("git", "for-each-ref").out, repo.files(), repo.users_state()
    found = repo.snaps.fsck()
    assert (found.ok, codes(found)) == (False, set(expected)), found.problems
    assert repo.run("git", "for-each-ref").out == refs
    assert not repo.exists(".git/gitsnap/damaged")
    assert repo.snaps.fsck(repair=True).ok
    assert repo.snaps.fsck().problems == ()
    assert (repo.files(), repo.users_state()) == (files, state)
    repo.assert_healthy()


def set_aside(repo, pattern):
    return sorted(repo.path.glob(f".git/gitsnap/damaged/*/{pattern}"))


def test_an_unused_repository_or_folder_is_sound_and_stays_untouched(repo, tmp_path):
    assert repo.snap("fsck").out == "Checked 0 sessions: no problems\n"
    assert not repo.exists(".git/gitsnap")
    assert Snapshots(tmp_path / "home").fsck(repair=True).ok


def test_ordinary_use_leaves_nothing_to_find(repo, session, full):
    repo.turn("S", "echo turn > b")
    repo.snaps.apply(session.plan_undo())
    repo.git("-c", f"notes.rewriteRef={NOTES}", "commit", "-q", "--amend", "-m", "amended")
    repo.git("notes", "--ref=snapshots", "append", "-m", "a line of the user's")
    session.post()
    repo.git("gc", "-q", "--prune=now")
    refs = repo.git("for-each-ref")
    assert repo.snaps.fsck(repair=True).problems == ()
    assert repo.git("for-each-ref") == refs


def test_an_open_turn_is_no_problem(repo, session):
    repo.turn("S", lambda: repo.snap("fsck", "--repair"))
    assert [record.kind for record in session.records(kind="turn")] == ["turn"]


@pytest.mark.parametrize("ref", [LOG, BRIEFS, BACKUPS])
def test_an_empty_ref_is_found_again_among_the_loose_objects(repo, session, full, ref):
    before = ids(session)
    overwrite(repo.path / ".git" / ref)
    mended(repo, "broken-ref", "missing-record")
    assert ids(session) == before


def test_an_empty_ref_over_a_packed_one_does_not_lose_the_last_write(repo, session):
    repo.git("pack-refs", "--all")
    newest = session.checkpoint(message="newest").id
    overwrite(repo.path / ".git" / LOG)
    mended(repo, "broken-ref", "missing-record")
    assert newest in ids(session)


def test_an_empty_object_that_nothing_refers_to_is_set_aside(repo, session):
    overwrite(object_file(repo, repo.git("hash-object", "-w", "--stdin", stdin="stray")))
    assert repo.snap("fsck", "--json", code=1).json["problems"][0]["message"] == "the object is empty"
    mended(repo, "corrupt-object")
    assert len(set_aside(repo, "shared/objects/*/*")) == 1


@pytest.mark.parametrize("content", [b"", b"\0" * 40, zlib.compress(b"blob 5\0other")], ids=len)
def test_a_snapshot_with_a_bad_blob_goes_and_its_other_files_are_kept_aside(repo, session, full, content):
    before, commit = ids(session), session.show(full["checkpoint"]).object
    overwrite(object_file(repo, f"{commit}:a"), content)
    mended(repo, "corrupt-object", "missing-object")
    assert ids(session) == before - {full["checkpoint"]}
    rescue = repo.clone("rescue")
    rescue.git("unpack-objects", stdin=set_aside(repo, "shared/S/log/*.pack")[0].read_bytes())
    assert rescue.git("show", f"{commit}:b") == "also in the checkpoint"


def test_after_a_repair_a_lost_blob_is_captured_afresh(repo, session):
    repo.write("new", "still on disk\n")
    object_file(repo, f"{session.checkpoint().object}:new").unlink()
    mended(repo, "missing-object")
    assert repo.git("show", f"{session.checkpoint().object}:new") == "still on disk"


def test_an_undecodable_record_is_set_aside(repo, session, full):
    before = ids(session)
    put_entry(repo, LOG, f"{full['checkpoint']}.msgpack", b"\xc1 junk")
    mended(repo, "damaged-record")
    assert ids(session) == before - {full["checkpoint"]}
    assert set_aside(repo, f"shared/S/log/{full['checkpoint']}.msgpack")[0].read_bytes() == b"\xc1 junk"


def test_a_backup_with_the_wrong_hash_is_set_aside(repo, session, full):
    put_entry(repo, BACKUPS, f"{full['backup']}.bak", b"tampered")
    mended(repo, "damaged-record")
    assert [record.id for record in session.records(kind="backup")] == [full["private"]]


def test_a_missing_brief_takes_its_note_with_it(repo, session, full):
    put_entry(repo, BRIEFS, f"{full['brief']}.msgpack", None)
    mended(repo, "missing-record")
    assert repo.snaps.brief() is None
    assert "brief" not in repo.git("notes", "--ref=snapshots", "show")


def test_a_damaged_header_stops_no_other_session_and_is_rebuilt(repo, session):
    session.post()
    before = ids(session)
    put_entry(repo, LOG, "session.msgpack", b"junk")
    repo.git("gc", "-q", "--prune=now")
    assert [(info.name, info.state) for info in repo.snaps.sessions()] == [("S", "unreadable")]
    mended(repo, "damaged-record")
    assert ids(session) == before
    assert [(info.state, info.origin) for info in repo.snaps.sessions()] == [("closed", "here")]


@pytest.mark.parametrize(
    "name", [LOG, f"{LOG}^{{tree}}", f"{LOG}:session.msgpack", NOTES, f"{NOTES}^{{tree}}"]
)
def test_recording_goes_on_beside_damage(repo, session, full, name):
    overwrite(object_file(repo, name))
    other = repo.snaps.pre("other")
    assert other.save(other.draft(BRIEF), unattended=True).stored
    assert {info.name for info in repo.snaps.sessions()} == {"S", "other"}
    assert repo.snaps.fsck(repair=True).ok
    assert set(full.values()) <= ids(session)
    assert "of other" in repo.git("notes", "--ref=snapshots", "show")
    repo.assert_healthy()


def test_pre_and_post_follow_the_log(repo, session):
    pre = repo.git("rev-parse", "snapshots/S/pre")
    repo.sh("git update-ref refs/snapshots/S/pre HEAD; git update-ref refs/snapshots/S/post HEAD")
    mended(repo, "wrong-ref")
    assert repo.git("for-each-ref", "--format=%(objectname)", "refs/snapshots/S/p*") == pre


def test_notes_are_corrected_and_foreign_lines_stay(repo, session, full):
    right = set(repo.git("notes", "--ref=snapshots", "show").split("\n"))
    repo.git("notes", "--ref=snapshots", "add", "-f", "-m", f"mine\nsession gone [{'0' * 16}]")
    mended(repo, "wrong-notes")
    assert set(repo.git("notes", "--ref=snapshots", "show").split("\n")) == right | {"mine"}


def test_an_empty_notes_ref_stops_neither_a_brief_nor_a_purge(repo, session, full):
    overwrite(repo.path / ".git" / NOTES)
    assert session.save(session.draft(BRIEF), unattended=True).stored
    repo.snaps.pre("other").purge()
    mended(repo, "broken-ref", "wrong-notes")


def test_only_our_leftovers_are_removed(repo, session):
    ours = [f".git/{LOG}.lock", ".git/objects/tmp_obj_gitsnap_1", ".git/gitsnap/tmp-1"]
    for name in (*ours, ".git/index.lock"):
        repo.write(name, "")
        os.utime(repo.path / name, (1, 1))
    assert {problem.subject for problem in repo.snaps.fsck(repair=True).problems} == set(ours)
    (repo.path / ".git/index.lock").unlink()
    repo.assert_healthy()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("HEAD", ["damaged-store"]), ("refs/snapshots/*/backups", ["broken-ref", "missing-record"])],
)
def test_the_private_store_is_mended(repo, session, full, pattern, expected):
    overwrite(next((repo.path / PRIVATE).glob(pattern)))
    mended(repo, *expected)
    assert session.read(full["private"]) == b"secret\n"


def test_private_data_of_a_session_deleted_by_hand_is_set_aside(repo, session):
    backup = session.backup("/outside", content=b"precious")
    repo.sh(f"git update-ref -d {LOG}; git update-ref -d refs/snapshots/S/pre")
    mended(repo, "orphaned-data")
    assert set_aside(repo, f"private/*/backups/{backup.id}.bak")[0].read_bytes() == b"precious"


def test_a_newer_format_is_left_alone(repo, session, full):
    put_entry(repo, LOG, "session.msgpack", {**entry(repo, LOG, "session.msgpack"), "format": 2})
    refs = repo.git("for-each-ref"), repo.git(f"--git-dir={PRIVATE}", "for-each-ref")
    result = repo.snaps.fsck(repair=True)
    assert (result.ok, codes(result)) == (False, {"newer-format"})
    assert (repo.git("for-each-ref"), repo.git(f"--git-dir={PRIVATE}", "for-each-ref")) == refs
    assert refusal("newer-format", session.records).hint == "upgrade gitsnap"
    assert repo.snaps.session().checkpoint().session != "S"


def test_snapshots_are_not_dropped_for_a_hole_in_the_users_history(repo, session):
    tree = object_file(repo, "HEAD^{tree}")
    content, refs = tree.read_bytes(), repo.git("for-each-ref")
    tree.unlink()
    assert codes(repo.snaps.fsck(repair=True)) <= {"damaged-repository"}
    tree.write_bytes(content)
    assert repo.git("for-each-ref") == refs
    assert repo.snaps.fsck().ok


def test_a_repaired_copy_is_made_whole_by_the_next_fetch(repo, session, full):
    repo.snaps.apply(session.plan_push())
    other = repo.clone("other")
    other.snaps.fetch()
    object_file(other, f"{BACKUPS}:{full['backup']}.bak").unlink()
    mended(other, "damaged-record")
    assert other.snaps.fetch().ok
    assert other.snaps.session("S").read(full["backup"]) == b"backed up\n"
    assert other.snaps.fsck().ok
