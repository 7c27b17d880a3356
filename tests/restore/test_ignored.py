"""Files that a snapshot never saw are neither deleted nor published by a restore."""

import pytest


def restore(repo, command):
    return repo.snap(*command.split(), "--yes").out


@pytest.mark.parametrize("command", ["rewind pre", "undo"])
def test_what_a_restore_stops_ignoring_stays_out_until_it_is_added(repo, session, command):
    repo.turn("S", "echo data/ > .gitignore; mkdir data; echo precious > data/x")
    restore(repo, command)
    assert "not covered  data/" in restore(repo, "rewind pre")
    session.backup("data/x")
    assert [skip.path for skip in session.checkpoint().skipped] == ["data/"]
    assert repo.read("data/x") == "precious\n" and not repo.has_blob("precious\n")
    repo.git("add", "data")
    assert session.checkpoint().skipped == ()


@pytest.mark.parametrize("command", ["rewind pre", "undo"])
@pytest.mark.parametrize(
    ("before", "during", "survivor"),
    [
        ("echo data/ > .gitignore; mkdir data; echo 1 > data/x", "mv data moved", "moved/x"),
        ("mkdir v; echo '*' > v/.gitignore; echo 1 > v/x", "rm v/.gitignore", "v/x"),
        ("echo own > .git/info/exclude; echo 1 > own", ": > .git/info/exclude; echo 2 >> own", "own"),
    ],
    ids=["moved folder", "self-ignoring folder", "info/exclude"],
)
def test_what_existed_unseen_is_not_deleted(repo, snaps, command, before, during, survivor):
    repo.sh(f"{before}; sleep 0.05")
    snaps.pre("S")
    repo.turn("S", during)
    assert f"not covered  {survivor}" in restore(repo, command) and repo.exists(survivor)


def test_a_skipped_file_under_a_new_name_is_not_deleted(repo, snaps):
    repo.write(".env", "the only copy")
    snaps.pre("S")
    repo.sh("mv .env env.txt")
    restore(repo, "rewind pre")
    assert repo.exists("env.txt")


def test_the_plan_names_what_is_no_longer_ignored(repo, snaps):
    repo.sh("echo '*.log' > .gitignore; echo '*.own' > .git/info/exclude")
    session = snaps.pre("S")
    repo.turn("S", "printf 'data/\\n*.key\\n*.own\\n' >> .gitignore; mkdir data logs keys")
    repo.sh("touch data/x logs/x.log keys/x.key d/y.key x.own")
    for plan in (session.plan_undo(), session.plan_rewind("pre")):
        assert plan.no_longer_ignored == ("d/y.key", "data/", "keys/x.key")
    shown = restore(repo, "undo")
    assert "no longer ignored  data/" in shown and "will no longer ignore d/y.key and 2 more" in shown
    assert repo.git("ls-files", "-o", "--exclude-standard").split() == [
        ".gitignore",
        "d/y.key",
        "data/x",
        "keys/x.key",
    ]


def test_the_users_own_ignore_file_counts(repo, session):
    backup = session.backup("../home/.config/git/ignore")
    repo.write("../home/.config/git/ignore", "data\n")
    repo.write("data", "precious\n")
    assert "no longer ignored  data" in restore(repo, f"rewind {backup.id}")
    assert [skip.path for skip in session.checkpoint().skipped] == ["data"]
