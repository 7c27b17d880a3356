import hashlib

import pytest

from tests.support import refusal


def test_a_backup_gives_the_exact_bytes_back(repo, session):
    content = bytes(range(256)) + b"\r\n"
    repo.write("d/c", content)
    (entry,) = repo.snap("backup", "c", "--json", cwd="d").json
    assert (entry["originalPath"], entry["sizeBytes"], entry["sha256"]) == (
        "d/c",
        258,
        hashlib.sha256(content).hexdigest(),
    )
    assert session.read(entry["id"]) == content
    repo.sh(
        f"git snap show {entry['id'][-6:]} --raw > ../raw; "
        f"git show snapshots/S/backups:{entry['id']}.bak | cmp ../raw"
    )
    assert (repo.path.parent / "raw").read_bytes() == content


def test_bytes_can_be_kept_under_any_label(repo, session):
    entry = repo.snap("backup", "--stdin", "--as", "/ext/a.sub", "--json", stdin=b"\x00device").json[0]
    assert (entry["originalPath"], entry["private"], session.read(entry["id"])) == (
        "/ext/a.sub",
        True,
        b"\x00device",
    )
    assert session.read(session.backup("empty", content=b"").id) == b""
    assert [record.id for record in session.records(path="/ext/a.sub")] == [entry["id"]]
    refusal("not-a-file", session.plan_rewind, entry["id"])


def test_backups_in_one_second_keep_their_order(repo, session):
    repo.write("b", "a\n")
    made = [*session.backup_all(["a", "b", "a"]), session.backup("a")]
    assert [record.id for record in session.records(kind="backup")] == [
        backup.id for backup in reversed(made)
    ]
    assert len({backup.id for backup in made}) == 4 and len(session.records(path="a")) == 3


def test_sessions_do_not_see_each_others_backups(repo, snaps, session):
    backup = session.backup("a")
    other = snaps.pre("other")
    assert other.records(kind="backup") == [] == repo.snap("list", "unknown", "--json").json
    refusal("record-not-found", other.read, backup.id)


@pytest.mark.parametrize("name", [".env", "x.log", "../outside", ".git/note", "nested/f"])
def test_what_a_snapshot_would_leave_out_is_kept_privately(repo, session, name):
    repo.sh("echo '*.log' > .gitignore; git init -q nested")
    repo.write(name, "private\n")
    backup = session.backup(name)
    assert backup.private and session.read(backup.id) == b"private\n"
    session.post()
    assert not repo.has_blob("private\n")


def test_what_cannot_be_kept_is_refused_and_nothing_is_stored(repo, session):
    repo.sh("mkfifo pipe; git config snap.maxBackupSize 10; seq 100 > big")
    for path in ("d", "pipe", "big"):
        assert path in refusal("cannot-back-up", session.backup_all, ["a", path]).message
    refusal("cannot-back-up", session.backup, "label", content=b"x" * 11)
    assert session.records(kind="backup") == []
    refusal("no-content", session.read, session.backup("absent").id)
