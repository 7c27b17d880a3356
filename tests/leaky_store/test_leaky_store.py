"""Sessions that hold what must not leave, as `make.sh` had the first release record them."""

import hashlib
import shutil
from pathlib import Path

import pytest

from tests.share.sharing import edit_record, everything_in, fetch, push
from tests.support import Repo

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
PRIVATE = ("MARKER", "private.git", hashlib.sha256(b"MARKER-env\n").hexdigest())


def empty(path, *options):
    path.mkdir()
    Repo(path).git("init", "-q", "-b", "empty", *options)
    return Repo(path)


def leaked(repo):
    content = everything_in(repo)
    return [content[start - 20 : start + 30] for text in PRIVATE if (start := content.find(text)) >= 0]


@pytest.fixture
def remote(tmp_path):
    return empty(tmp_path / "remote.git", "--bare")


@pytest.fixture
def fetched(tmp_path, remote):
    repo = empty(tmp_path / "old")
    repo.sh(f"git fetch -q '{HERE}/shared.bundle' 'refs/*:refs/*'; git switch -q main")
    repo.git("remote", "add", "origin", str(remote.path))
    repo.git("config", "snap.allow", "hidden.tfvars")  # committed without the marker
    return repo


@pytest.fixture
def own(fetched):
    shutil.copytree(HERE / "state", fetched.path / ".git/gitsnap")
    fetched.sh(
        f"git init -q --bare private.git; "
        f"git -C private.git fetch -q '{HERE}/private.bundle' 'refs/*:refs/*'",
        cwd=".git/gitsnap",
    )
    return fetched


@pytest.mark.parametrize("whose", ["own", "fetched"])
@pytest.mark.parametrize("name", ["work", "home"])
def test_the_push_goes_through_without_it(request, monkeypatch, tmp_path, remote, whose, name):
    repo = request.getfixturevalue(whose)
    if (name, whose) == ("home", "own"):
        monkeypatch.setenv("HOME", str(repo.path))
    repo.git("config", "snap.stateFile", "state.json")
    before = repo.git("for-each-ref", "refs/snapshots")
    plan = repo.snaps.plan_push([name], allow=["*"])
    assert {"work": "meta/", "home": ".bash_history"}[name] in plan.sessions[0].detail
    repo.snaps.apply(plan)
    assert leaked(remote) == []
    remote.assert_healthy()

    assert push(repo, name) == fetch(repo) == {name: "up-to-date"}
    assert repo.git("for-each-ref", "refs/snapshots") == before
    assert repo.snaps.fsck().problems == ()

    other = empty(tmp_path / "other")
    assert fetch(other, str(remote.path)) == {name: "new"}
    assert other.snaps.fsck().problems == ()
    other.git("switch", "-qc", "main", repo.git("rev-parse", "main"))
    other.snaps.apply(other.snaps.session(name).plan_resume())
    assert (other.read("a"), other.read("customers.csv")) == ("edited\n", "customers.csv\n")
    assert [backup.original_path for backup in other.snaps.session(name).records(kind="backup")] == ["a"]
    assert push(other, name, remote=str(remote.path)) == {name: "up-to-date"}


def test_the_copy_keeps_its_evidence_and_says_what_it_lacks(own, tmp_path):
    push(own, "work", bundle="../work.bundle")
    other = empty(tmp_path / "other")
    other.git("bundle", "unbundle", "../work.bundle")
    assert leaked(other) == []
    fetch(other, "../work.bundle")
    session = other.snaps.session("work")
    assert session.records(kind="test")[0].failing == ("login[...]",)
    assert other.git("rev-parse", f"{session.records(kind='test')[0].tree}:new")
    assert other.snaps.brief().drift.comparable
    skipped = {skip.path: skip.reason for skip in session.show("post").skipped}
    assert (skipped["meta/"], skipped[".npmrc"]) == ("git folder", "secret-like name")


def test_here_it_stays_whole(own):
    push(own, "work")
    own.git("gc", "-q", "--prune=now")
    assert own.git("show", "snapshots/work/pre^2:customers.csv") == "MARKER-staged"
    assert "--password" in own.snaps.session("work").records(kind="test")[0].command


def test_a_later_push_sends_the_rest_and_still_none_of_it(own, remote, tmp_path):
    other = empty(tmp_path / "other")
    assert push(own, "work", briefs_only=True) == {"work": "new"}
    assert push(own, "work") == {"work": "updated"}
    fetch(other, str(remote.path))
    own.snaps.session("work").checkpoint(message="later")
    own.git("gc", "-q", "--prune=now")
    assert push(own, "work") == fetch(other, str(remote.path)) == {"work": "updated"}
    assert leaked(remote) == []


def test_a_snapshot_that_is_broken_there_is_sent_again(own, remote, tmp_path):
    push(own, "work")
    session = own.snaps.session("work")
    edit_record(remote, "refs/snapshots/work/log", f"{session.show('pre').id}.msgpack", commit="1" * 40)
    session.checkpoint(message="later")
    push(own, "work")
    assert fetch(empty(tmp_path / "other"), str(remote.path)) == {"work": "new"}


def test_a_copy_that_lacks_something_never_replaces_the_original(own, tmp_path):
    twin = Repo(shutil.copytree(own.path, tmp_path / "twin"))
    twin.snaps.session("work").checkpoint(message="later")
    push(twin, "work")
    assert fetch(own) == {"work": "diverged"}
    assert own.git("show", "snapshots/work/pre:.npmrc").startswith("MARKER")
