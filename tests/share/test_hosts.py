"""Hosts that lack something or demand something, and more sessions than go in one step."""

import random
import shutil

import pytest

from gitsnap.git import pushing, transport
from gitsnap.share import fetch as fetching
from tests.share.sharing import fetch, hook, notes, push, refs, save
from tests.support import Repo, refusal

EVERY_REF = ["S/backups", "S/briefs", "S/log", "S/post", "S/pre"]


@pytest.fixture
def whole(repo, session):
    """Closed, with every shelf and a note."""
    repo.write("a", "edited\n")
    session.backup("a")
    save(session)
    session.post()


def refuse(origin, leaf):
    origin.git("config", "receive.advertiseAtomic", "false")
    hook(origin, "update", f'case "$1" in */{leaf}) exit 1;; esac')


@pytest.mark.parametrize("leaf", ["log", "briefs", "post", "snapshots"])
@pytest.mark.slow
def test_a_push_in_steps_may_stop_anywhere(repo, whole, origin, other, leaf):
    refuse(origin, leaf)
    refusal("remote-refused", push, repo)
    assert fetch(other) == ({} if leaf == "log" else {"S": "new"})
    assert other.snaps.fsck().ok
    refuse(origin, "nothing")
    push(repo)
    assert refs(origin) == EVERY_REF and "brief 1 of S" in notes(origin)
    fetch(other)
    assert other.git("for-each-ref", "refs/snapshots") == origin.git("for-each-ref", "refs/snapshots")


@pytest.mark.parametrize("leaf", ["log", "briefs", "post", "snapshots"])
@pytest.mark.slow
def test_so_may_a_deletion(repo, whole, origin, other, leaf):
    push(repo)
    refuse(origin, leaf)
    refusal("remote-refused", push, repo, delete=True)
    assert fetch(other) == {"S": "new"}
    refuse(origin, "nothing")
    assert push(repo, delete=True) == {"S": "deleted"}
    assert refs(origin) == refs(origin, "refs/notes") == []


@pytest.mark.parametrize("unborn", [False, True])
@pytest.mark.slow
def test_a_host_that_wants_the_users_identity(repo, origin, other, unborn):
    check = 'git log --format="%ae%n%ce" "$3" | grep -qv tester@ && echo invalid committer && exit 1; exit 0'
    hook(origin, "update", check)
    if unborn:
        repo.git("checkout", "-q", "--orphan", "fresh")
    session = repo.snaps.pre("S")
    repo.write("a", "edited\n")
    save(session)
    assert "snap.pushAsUser" in refusal("remote-refused", push, repo).hint
    repo.git("config", "snap.pushAsUser", "true")
    assert push(repo) == fetch(other) == {"S": "new"}
    repo.write("a", "again\n")
    session.post()
    assert push(repo) == fetch(other) == {"S": "updated"}
    assert push(repo) == fetch(repo) == {"S": "up-to-date"}
    assert other.git("show", "snapshots/S/post:a") == "again" and other.snaps.fsck().ok
    assert "tester" not in repo.git("log", "-1", "--format=%ce", "snapshots/S/post")


@pytest.mark.slow
def test_a_later_push_is_small_without_grafts(repo, session, origin, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").write_text(f'#!/bin/sh\nunset GIT_GRAFT_FILE\nexec {shutil.which("git")} "$@"\n')
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    origin.git("config", "receive.unpackLimit", "1")
    repo.write("a", random.Random(1).randbytes(300_000))
    session.backup("a")
    repo.write("a", "small\n")
    push(repo)
    before = set(origin.path.glob("objects/pack/*.pack"))
    session.backup("a")
    assert push(repo) == {"S": "updated"}
    (pack,) = set(origin.path.glob("objects/pack/*.pack")) - before
    assert pack.stat().st_size < 3000
    origin.git("fsck", "--strict")


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.slow
def test_more_sessions_than_fit_one_step(repo, origin, other, monkeypatch, linked):
    monkeypatch.setattr(pushing, "MOST_SPELLED_OUT", 2)
    monkeypatch.setattr(transport, "_MOST_FETCHED_BY_NAME", 2)
    monkeypatch.setattr(fetching, "_BATCH", 2)
    hook(repo, "pre-push", f"cat >>{repo.path.parent}/seen")
    if linked:
        repo.git("worktree", "add", "-q", "../linked")
        repo = Repo(repo.path.parent / "linked")
    for name in "STU":
        repo.snaps.pre(name).post()
    before = repo.git("for-each-ref")
    assert push(repo, all_sessions=True) == dict.fromkeys("STU", "new")
    assert origin.git("for-each-ref", "refs/snapshots") == repo.git("for-each-ref", "refs/snapshots")
    assert repo.git("for-each-ref") == before and repo.read("../seen").count("\n") == 9
    shown = []
    assert fetch(other, on_progress=shown.append) == dict.fromkeys("STU", "new")
    assert "Checking sessions:  66% (2/3)\r" in shown and refs(other) == refs(origin)
    push(repo, all_sessions=True, delete=True)
    assert refs(origin) == []


@pytest.mark.parametrize("briefs_only", [False, True])
@pytest.mark.slow
def test_recording_goes_on_while_a_fetch_checks(repo, whole, other, monkeypatch, briefs_only):
    push(repo, briefs_only=briefs_only)
    adopt = fetching.adopt

    def open_a_namesake_first(*args):
        monkeypatch.setattr(fetching, "adopt", adopt)
        other.snap("pre", "S")
        adopt(*args)

    monkeypatch.setattr(fetching, "adopt", open_a_namesake_first)
    ((name, status),) = fetch(other).items()
    assert name.startswith("S-") and status == "new"
    assert refs(other, "refs/snapshots/S") == ["S/log", "S/pre"] and other.snaps.fsck().ok


@pytest.mark.slow
def test_a_large_file_that_is_no_bundle_is_not_read(repo):
    with open(repo.path.parent / "image", "wb") as file:
        file.truncate(1 << 30)
    assert "not a git bundle" in refusal("remote-failed", fetch, repo, "../image").message
