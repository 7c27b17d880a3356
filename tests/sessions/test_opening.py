import os
import shutil
import stat

import pytest

from tests.support import Repo, needs_permissions, refusal


def store_state(repo):
    return repo.git("for-each-ref"), repo.git("count-objects")


def test_post_without_pre(repo):
    result = repo.snap("post", code=1)
    assert (
        result.err == "error: Pre-snapshot not found: this work tree has no session yet\n"
        "hint: open a session first: git snap pre\n"
    )
    assert "Pre-snapshot not found" in repo.snap("post", "nope", code=1).err
    assert not repo.exists(".git/gitsnap")


@pytest.mark.parametrize("name", ["S", "s"])
def test_a_name_is_used_once_whatever_its_case(repo, snaps, session, name):
    repo.write("new", "x")
    before = store_state(repo)
    assert refusal("session-exists", snaps.pre, name).message == "a session named 'S' already exists"
    assert store_state(repo) == before


@pytest.mark.parametrize(
    "name", ["x.lock", "a..b", "x/y", "n" * 200, "", "-x", ".x", "a b", "a\nb", "a@{1}", "@", "x."]
)
def test_bad_names_are_refused(repo, snaps, name):
    refusal("bad-name", snaps.pre, name)
    assert not repo.exists(".git/gitsnap")


@pytest.mark.parametrize("name", ["001", "été", "issue#12", "a'b", "n" * 64])
def test_unusual_names_work(repo, snaps, name):
    assert snaps.pre(name).post().session == name
    repo.assert_healthy()


def test_a_missing_git_is_named(repo):
    result = repo.run(shutil.which("git-snap"), "pre", env={"PATH": "/nonexistent"})
    assert result == (
        1,
        "",
        "error: git was not found on PATH\nhint: install git 2.34 or newer and try again\n",
    )


def test_a_bad_setting_is_named(repo, snaps):
    repo.git("config", "snap.maxFileSize", "lots")
    assert "snap.maxFileSize is 'lots'" in refusal("bad-setting", snaps.pre).message


def test_reading_creates_nothing(repo, snaps):
    assert (snaps.sessions(), snaps.brief(), snaps.status().session, snaps.session("x").records()) == (
        [],
        None,
        None,
        [],
    )
    assert not repo.exists(".git/gitsnap")


def test_a_checkpoint_needs_a_change_or_a_message(repo, session):
    repo.sh("touch a")
    assert not session.checkpoint().created
    assert session.checkpoint(message="marked").created
    repo.sh("echo x > a")
    assert session.checkpoint().created
    repo.git("add", "a")
    assert session.checkpoint().created


def test_which_session_is_meant(repo, snaps, monkeypatch):
    first = snaps.session().checkpoint().session
    snaps.pre("second")
    assert snaps.session().name == "second"
    monkeypatch.setenv("GIT_SNAP_SESSION", first)
    assert snaps.session().checkpoint().session == first
    assert snaps.session("second").post().session == "second"
    monkeypatch.delenv("GIT_SNAP_SESSION")
    assert snaps.session().backup("a").session not in (first, "second")


def test_each_work_tree_has_its_own_latest_session(repo, session):
    repo.git("worktree", "add", "-q", "../linked")
    linked = Repo(repo.path.parent / "linked")
    linked.snaps.pre("L")
    assert (repo.snaps.session().name, linked.snaps.session().name) == ("S", "L")
    refusal("other-worktree", linked.snaps.session("S").post)
    assert linked.snaps.session().post().overlapping_sessions == ()


def test_the_private_store_outlives_a_work_tree_and_opens_where_bare_repositories_are_distrusted(repo):
    repo.sh(
        "git config --global safe.bareRepository explicit; git worktree add -q ../linked; "
        "echo key > ../linked/.env"
    )
    backup = Repo(repo.path.parent / "linked").snaps.session("L").backup(".env")
    repo.git("worktree", "remove", "--force", "../linked")
    assert repo.snaps.session("L").read(backup.id) == b"key\n"
    assert stat.S_IMODE(os.stat(repo.path / ".git/gitsnap/private.git").st_mode) == 0o700


def test_a_session_has_at_most_five_refs_and_all_are_commits(repo, session):
    from tests.support import BRIEF

    session.backup("a"), session.save(session.draft(BRIEF), unattended=True), session.post()
    refs = repo.git("for-each-ref", "--format=%(refname:lstrip=3) %(objecttype)", "refs/snapshots").split(
        "\n"
    )
    assert refs == [f"{leaf} commit" for leaf in ("backups", "briefs", "log", "post", "pre")]
    assert str(repo.path.parent) not in repo.git("cat-file", "--batch-all-objects", "--batch")


def test_superseded_shelves_go_at_gits_next_gc(repo, session):
    for number in range(20):
        session.backup("label", content=b"%d" % number)
    repo.git("gc", "-q")
    assert repo.git("fsck", "--unreachable").count("unreachable") <= 1  # the empty tree
    assert len(session.records(kind="backup")) == 20


@pytest.mark.parametrize("override", [False, True])
def test_a_folder_outside_any_repository(tmp_path, monkeypatch, override):
    folder = Repo(tmp_path / "plain")
    folder.write("sub/f", "1\n")
    if override:
        monkeypatch.setenv("GIT_SNAP_DIR", str(folder.path / "store"))
    git = folder.snap("pre", "S", "--json").json["git"]
    assert (git["branch"], git["commit"]) == ("unknown", "unknown")
    folder.sh("echo 2 > sub/f; echo n > new")
    report = folder.snap("post", "--json", cwd="sub").json
    assert (report["filesAdded"], report["filesModified"]) == (["new"], ["sub/f"])
    folder.snap("rewind", "pre", "--yes")
    assert (folder.read("sub/f"), folder.exists("new"), folder.exists(".git")) == ("1\n", False, False)
    assert (tmp_path / "home/.local/share/gitsnap").exists() != override


@needs_permissions
def test_a_read_only_git_folder_gives_one_error_and_reading_works(repo, session):
    repo.sh("echo x > a; chmod -R a-w .git")
    for command in (["checkpoint"], ["backup", "a"], ["rewind", "pre", "--yes"], ["post"]):
        error, hint = repo.snap(*command, code=1, ordinary_user=True).err.splitlines()
        assert error.endswith(".git is read-only") and hint.startswith("hint:")
    assert repo.snap("report", "--json", ordinary_user=True).json["filesModified"] == ["a"]
    for command in ("diff", "list", "status", "brief"):
        assert repo.snap(command, ordinary_user=True).out
    assert repo.read("a") == "x\n"
    repo.sh("chmod -R u+w .git")
