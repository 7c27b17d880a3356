"""Work in any editor: steps that belong to no turn."""

import json
import re
import signal
import subprocess
import time

import pytest

from gitsnap.capture import resting
from gitsnap.store.lookup import named_session
from gitsnap.store.steps import step_log
from gitsnap.system import folder_events
from tests.steps.agent import Agent
from tests.watcher.watching import resident_of, until, until_idle

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _short_rests(monkeypatch):
    monkeypatch.setattr(resting, "REST_SECONDS", 0)


@pytest.fixture
def resident(resident):
    resident.record_edits(regardless=True)
    return resident


def rest(resident):
    resident.watches.read()
    resident.record_edits()


def steps(repo, name="S"):
    with repo.opened() as opened:
        session = named_session(opened, name)
        return step_log(session, session.header.snapshot).steps


def paths(repo):
    return [[file.path for file in step.files] for step in steps(repo)]


def is_kept(repo, content):
    oid = repo.git("hash-object", "--stdin", stdin=content)
    return repo.run("git", "--git-dir=.git/gitsnap/private.git", "cat-file", "-e", oid).code == 0


def test_with_only_watch_and_an_editor_an_edit_comes_back(repo):
    command = ["git-snap", "watch", "--json"]
    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            until_idle(repo)
            name, before = repo.snaps.session().name, repo.git("log", "--all", "--oneline")
            repo.sh("echo precious >>a; mkdir new; echo too >new/file")
            until(lambda: sum(len(step.files) for step in steps(repo, name)) == 2)
            assert repo.git("log", "--all", "--oneline") == before and not repo.has_blob("a\nprecious\n")
            edits = len(steps(repo, name))
            repo.sh("git checkout -q .; git clean -qfd")  # one step or two
            until(lambda: sum(len(step.files) for step in steps(repo, name)) == 4)
            a_minute_on = {"GIT_TEST_DATE_NOW": str(steps(repo, name)[edits].time // 1000 + 59)}
            repo.snap("rewind", "--at", "1 minute ago", "--yes", env=a_minute_on)
        finally:
            watcher.send_signal(signal.SIGINT)
        assert json.loads(watcher.communicate()[0])["lastStop"] == "it was asked to"
    assert (repo.read("a"), repo.read("new/file"), watcher.returncode) == ("a\nprecious\n", "too\n", 0)
    repo.assert_healthy()


@pytest.mark.parametrize("options", [["--detach"], []])
def test_it_says_that_it_watches_only_once_it_has_what_is_there(repo, session, options):
    repo.git("config", "filter.slow.clean", "sleep 0.3; cat")
    repo.write(".git/info/attributes", "a filter=slow\n")
    repo.write("a", "precious")
    with subprocess.Popen(["git-snap", "watch", *options], cwd=repo.path, stdout=subprocess.PIPE) as watcher:
        try:
            assert watcher.stdout.readline().startswith(b"Watch")
            assert paths(repo) == [["a"]]
        finally:
            watcher.terminate()


def test_a_time_finds_them_in_a_session_that_was_not_the_last_to_end(resident, repo, session):
    repo.snaps.pre("later").post()
    session.post()
    repo.write("a", "precious")
    rest(resident)
    repo.git("checkout", "-q", ".")
    target = re.match("Rewind to (.*)", repo.snap("rewind", "--at", "now", "--yes").out)[1]
    assert repo.read("a") == "precious"
    assert repo.snap("show", f"{target}:a").out == "precious"  # and not the snapshot that they follow


def test_steps_start_from_the_newest_snapshot(resident, repo, session):
    repo.write("a", "one")
    rest(resident)
    repo.write("a", "two")
    session.checkpoint()
    repo.write("a", "one")
    rest(resident)
    repo.sh("touch a b")
    rest(resident)
    ((change,),) = (step.files for step in steps(repo))
    assert change.before.oid == repo.git("hash-object", "--stdin", stdin="two")


def test_an_old_ignored_file_is_not_taken_for_a_new_one(repo, snaps):
    repo.sh("echo .env >.git/info/exclude; echo 1 >.env; echo 1 >id_rsa")
    snaps.pre("S")
    repo.sh("echo 2 >.env; echo 2 >id_rsa")
    resident = resident_of(repo)
    resident.record_edits(regardless=True)
    assert steps(repo) == ()
    snaps.session().checkpoint(message="later")
    repo.sh("echo 3 >.env")
    rest(resident)
    ((change,),) = (step.files for step in steps(repo))
    assert change.before.oid == repo.git("hash-object", "--stdin", stdin="2\n")


@pytest.mark.parametrize("rule", [".env", "other"], ids=["ignored", "skipped"])
@pytest.mark.parametrize("between", [False, True])
def test_a_protected_file_comes_back_from_before_its_first_change(repo, snaps, rule, between):
    repo.sh(f"echo {rule} >.git/info/exclude; echo 1 >.env")
    snaps.pre("S")
    resident = resident_of(repo)
    resident.record_edits(regardless=True)
    if between:
        repo.write("a", "edited")
        snaps.session().checkpoint(message="later")
    repo.sh("git clean -fdxq")
    rest(resident)
    repo.snap("rewind", "pre", "--yes", "--", ".env")
    assert repo.read(".env") == "1\n"


def test_a_file_that_never_rests_holds_nobody_up(resident, repo):
    rest(resident)
    repo.sh("echo 1 >a; echo 1 >busy")
    resident.watches.read()
    resident.watches.changed_at["busy"] = time.monotonic() + 3600
    resident.record_edits()
    assert paths(repo) == [["a"]]
    resident.watches.changed_at["busy"] = 0
    resident.record_edits()
    assert paths(repo) == [["a"], ["busy"]]


def test_a_large_file_that_keeps_changing_does_not_fill_the_disk(resident, repo):
    for number in range(8):
        repo.write("large", str(number) * 5_000_000)
        repo.write("a", str(number))
        rest(resident)
    assert paths(repo) == [["a", "large"]] * 3 + [["a"]] * 5


def test_an_agents_steps_are_the_same_beside_them(resident, repo):
    agent = Agent(repo)
    agent.prompt()
    call = agent.begin(tool="Bash", command="slow")
    for name in "ab":
        repo.write(name, "changed")
        rest(resident)
    agent.finish(call)
    agent.stop()
    assert agent.steps() == [("agent", "a", "b")]


def edit_often(resident, repo):
    repo.write("b", "early")
    for number in range(7):
        repo.write("a", f"version {number}")
        rest(resident)


def test_the_oldest_are_thinned_and_the_rest_stay_whole(resident, repo, session):
    edit_often(resident, repo)
    repo.sh("git config snap.keepCount 1; rm -f .git/gitsnap/swept; git snap checkpoint -s other")
    assert paths(repo) == [["a", "b"], *[["a"]] * 4]
    assert is_kept(repo, "early") and is_kept(repo, "version 2") and not is_kept(repo, "version 1")
    repo.sh("git config snap.keepBytes 4; rm .git/gitsnap/swept; git snap checkpoint -s other")
    assert paths(repo) == [] and not is_kept(repo, "version 5")


@pytest.mark.parametrize("whole", [True, False])
def test_they_are_purged_with_their_session_or_snapshot(resident, repo, session, whole):
    repo.write("d/c", "so that there is a checkpoint")
    checkpoint = session.checkpoint()
    edit_often(resident, repo)
    assert is_kept(repo, "version 3")
    session.purge() if whole else repo.snap("purge", "S", "--record", checkpoint.id, "--yes")
    assert not is_kept(repo, "version 3")
    assert list(repo.git_path("gitsnap/private.git/steps").iterdir()) == []


def test_without_inotify_watchdog_tells_when_to_scan(repo, session, monkeypatch):
    monkeypatch.setattr(folder_events, "AVAILABLE", False)
    repo.sh("echo out >.git/info/exclude; mkdir out")
    resident = resident_of(repo)
    for path, scans in (("out/built", 0), ("d/c", 1)):
        repo.write(path, "changed")
        until(lambda path=path: resident.watches.read() or path in resident.watches.changed_at)
        resident.record_edits()
        assert resident.scanner.full_scans == scans
    assert paths(repo) == [["d/c"]]


def test_the_session_that_watch_opened_does_not_hide_a_later_loop(repo):
    repo.snaps.watch()
    repo.snap("test", "--", "true")
    repo.snap("run", "-s", "night", "--", "sh", "-c", "echo broken >a; git snap test -- false; true")
    report = json.loads(repo.snap("report", "--json").out)
    assert (report["session"], report["verdict"]["state"]) == ("night", "failed")
