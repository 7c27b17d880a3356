import time

import pytest

from gitsnap.capture.scanner import Scanner
from gitsnap.sessions.backups import back_up
from gitsnap.sessions.turns import begin_turn
from gitsnap.store.lookup import named_session
from tests.support import BRIEF, refusal

pytestmark = pytest.mark.slow


def kinds(session):
    return [record.kind for record in reversed(session.records())]


def checkpoints(repo, session, count, size=1):
    made = []
    for _ in range(count):
        repo.write("a", f"{time.time_ns()}\n" * size)
        made.append(session.checkpoint().id)
    return made


def in_private_store(repo, text):
    return text in repo.git(
        "--git-dir=.git/gitsnap/private.git", "cat-file", "--batch-all-objects", "--batch"
    )


@pytest.fixture
def days_ago(monkeypatch):
    real = time.time_ns
    return lambda days: monkeypatch.setattr(time, "time_ns", lambda: real() - days * 86400 * 10**9)


def test_rotate_keeps_the_newest_and_all_that_matters(repo, session):
    session.checkpoint(message="labelled")
    session.save(session.draft(BRIEF), unattended=True)
    automatic = checkpoints(repo, session, 5)
    backups = [backup.id for backup in session.backup_all(["a", ".env", "b", "d/c"])]
    session.post()
    assert repo.snap("rotate", "--keep", "2").out == "Removed 5 records.\n"
    left = {record.id for record in session.records()}
    assert [id_ for id_ in (*automatic, *backups) if id_ in left] == [*automatic[-2:], *backups[-2:]]
    assert kinds(session)[:4] == ["pre", "checkpoint", "checkpoint", "brief"]
    assert len(repo.git("rev-parse", "snapshots/S/log^@").split()) == 6
    repo.assert_healthy()


def test_rotate_keeps_what_operations_and_tests_need(repo, snaps, session):
    repo.write("b", "tested\n")
    tested = session.test(["true"]).snapshot
    repo.write("b", "edited, so that the turn starts from another snapshot\n")
    repo.turn("S", "echo turn > d/c")
    checkpoints(repo, session, 3)
    assert session.rotate(keep=1) == 2
    repo.git("gc", "-q", "--prune=now")
    assert session.report().test_evidence.changed_since == ("a", "b", "d/c")
    assert repo.git("show", f"{session.show(tested).object}:b") == "tested"
    assert snaps.apply(session.plan_undo()).written == ("d/c",)


@pytest.mark.parametrize("keep", [0, -5])
def test_zero_or_less_means_a_hundred(session, keep):
    session.backup_all(["a"] * 103)
    assert session.rotate(keep=keep) == 3


def test_rotate_does_nothing_to_an_unknown_session(repo):
    assert repo.snap("rotate", "nope", "--json").json == {"removed": 0}


def test_after_purge_and_gc_the_content_is_gone_from_both_stores(repo, snaps, session):
    repo.commit("made in S")
    repo.sh("echo shared content > new; echo private content > .env")
    session.backup_all(["new", ".env"]), session.post()
    repo.sh("rm new .env")
    kept = snaps.pre("kept")
    repo.commit("made in kept")
    kept.post()
    assert "--yes" in repo.snap("purge", "S", code=1).err and in_private_store(repo, "private content")
    repo.snap("purge", "S", "--yes")
    repo.git("gc", "-q", "--prune=now")
    assert not repo.has_blob("shared content\n") and not in_private_store(repo, "private content")
    assert [
        line.split()[1] for line in repo.git("log", "--notes=snapshots", "--format=%N").split("\n") if line
    ] == ["kept"]
    assert [info.name for info in snaps.sessions()] == ["kept"]
    refusal("session-not-found", session.purge)
    repo.assert_healthy()


def test_purge_leaves_the_users_reflog_and_loose_objects(repo, session):
    repo.sh(
        "git commit -q --allow-empty -m lost; git reset -q HEAD~; echo dangling | git hash-object -w --stdin"
    )
    reflog = repo.git("reflog")
    session.purge()
    assert repo.git("reflog") == reflog and repo.has_blob("dangling\n")


def test_purge_by_age(repo, snaps, days_ago):
    days_ago(40)
    snaps.pre("old").post(), snaps.pre("still-used")
    days_ago(0)
    snaps.session("still-used").backup(".env")
    assert repo.snap("purge", "--older-than", "30d", "--yes", "--json").json["sessions"] == ["old"]


def test_single_records_can_be_purged_but_not_the_pre(repo, snaps, session):
    first, second = checkpoints(repo, session, 2)
    snaps.apply(session.plan_purge(records=[second]))
    assert [record.id for record in session.records(kind="checkpoint")] == [first]
    refusal("record-needed", session.plan_purge, records=["pre"])


def test_a_checkpoint_is_purged_by_its_message(repo, session):
    repo.sh("for m in oops twice twice; do echo $m >> new; git snap checkpoint -m $m; done")
    refusal("ambiguous-record", session.plan_purge, records=["twice"])
    repo.snap("purge", "S", "--record", "oops", "--yes")
    assert [record.message for record in session.records(kind="checkpoint")] == ["twice", "twice"]


def test_automatic_records_are_thinned_by_count(repo, session):
    repo.git("config", "snap.keepCount", "3")
    manual = session.backup("b").id
    made = checkpoints(repo, session, 6)
    with repo.opened() as opened:
        for number in range(6):
            repo.write(".env", f"version {number}")
            back_up(named_session(opened, "S"), [str(repo.path / ".env")], automatic=True)
    assert [record.id for record in session.records(kind="checkpoint")] == made[:-4:-1]
    backups = [record.id for record in session.records(kind="backup")]
    assert (len(backups), backups[-1], in_private_store(repo, "version 0")) == (4, manual, False)


def test_automatic_records_are_thinned_by_size(repo, session):
    repo.git("config", "snap.keepBytes", "100k")
    made = checkpoints(repo, session, 8, size=1500)
    left = [record.id for record in session.records(kind="checkpoint")]
    assert 1 < len(left) <= 4 and left == made[: -len(left) - 1 : -1]


def test_old_sessions_automatic_records_are_thinned_by_age(repo, snaps, days_ago):
    days_ago(40)
    old = snaps.pre("old")
    checkpoints(repo, old, 2), old.checkpoint(message="labelled"), old.post()
    days_ago(2)
    snaps.pre("new").post()
    assert len(kinds(old)) == 5  # one reading of the clock proves nothing
    days_ago(0)
    snaps.pre("newer").post()
    assert kinds(old) == ["pre", "checkpoint", "post"]


def work_on(repo, session, days_ago, *days):
    for day in days:
        days_ago(day)
        repo.turn(session.name, f"echo {time.time_ns()} > a")


def ids(session):
    return {record.id for record in session.records()}


def test_a_clock_that_is_a_year_ahead_now_and_then_thins_nothing(repo, session, days_ago):
    work_on(repo, session, days_ago, 0, 0)
    before = ids(session)
    work_on(repo, session, days_ago, -365, -365, -1, -367, -2, -4)
    assert before <= ids(session)
    latest_turn = session.records(kind="turn")[0].id
    work_on(repo, session, days_ago, -40, -42)
    assert latest_turn not in ids(session)  # records from the future do not keep later ones young


def test_a_record_is_no_older_than_those_written_before_it(repo, session, days_ago):
    work_on(repo, session, days_ago, 365, 365, 0)
    before = ids(session)
    (repo.path / ".git/gitsnap/clock").write_text("torn")
    work_on(repo, session, days_ago, -2, -4)
    assert before <= ids(session)


def test_a_whole_session_under_a_clock_that_stepped_back_is_kept(repo, snaps, session, days_ago):
    work_on(repo, session, days_ago, 0, -2)
    days_ago(365)
    behind = snaps.pre("behind")
    work_on(repo, behind, days_ago, 365, 365)
    before = ids(behind)
    work_on(repo, session, days_ago, -3, -5, -7)
    assert ids(behind) == before
    work_on(repo, session, days_ago, -40, -42)
    assert ids(behind) < before


@pytest.mark.parametrize("key", ["keepDays", "keepCount", "keepBytes"])
def test_a_bad_retention_setting_is_a_warning(repo, key):
    repo.git("config", f"snap.{key}", "plenty")
    for command in ("pre S", "checkpoint", "test -- true", "post", "run -- true"):
        result = repo.snap(*command.split())
        assert f"snap.{key} is 'plenty'" in result.out + result.err, command


def test_a_failure_to_thin_is_a_warning(repo, session, caplog):
    repo.git("config", "snap.keepCount", "1")
    first = checkpoints(repo, session, 1)[0]
    session.checkpoint(message="after it")
    repo.sh(f"rm -f .git/objects/$(git rev-parse snapshots/S/log:{first}.msgpack | sed 's,..,&/,')")
    assert session.show(checkpoints(repo, session, 1)[0]).kind == "checkpoint"
    assert "old records were not thinned" in caplog.text


def test_a_failure_to_sweep_is_a_warning(repo, session):
    repo.sh("mkdir .git/gitsnap/swept")
    assert "old records were not thinned" in session.post().warnings[0]


def test_status_shows_the_disk_use(repo, snaps, session):
    import os

    empty = snaps.status()
    repo.write("new", os.urandom(50_000)), repo.write(".env", os.urandom(30_000))
    session.backup_all(["new", ".env"])
    status = snaps.status()
    assert 50_000 < status.shared_bytes - empty.shared_bytes < 60_000 and status.private_bytes > 30_000


def test_rotating_spares_the_first_backup_of_an_open_turn(repo, session):
    with repo.opened() as opened:
        begin_turn(named_session(opened, "S"), Scanner(opened), "a prompt")
        for number in range(3):
            repo.write(".env", f"version {number}")
            back_up(named_session(opened, "S"), [str(repo.path / ".env")], automatic=True)
    session.rotate(keep=1)
    assert [session.read(record.id) for record in session.records(kind="backup")] == [
        b"version 2",
        b"version 0",
    ]


def test_another_clones_session_is_not_thinned_by_age(repo, snaps, session, days_ago):
    checkpoints(repo, session, 3)
    repo.sh("rm .git/gitsnap/clone")
    before, own = ids(session), snaps.pre("own")
    work_on(repo, own, days_ago, -40)
    days_ago(-42)
    assert own.post().warnings == () and ids(session) == before
