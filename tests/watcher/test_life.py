"""The watcher as a process: how it starts and ends, and what becomes of a request when it fails."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gitsnap
from tests.agents.players import PASSING, Claude
from tests.support import Repo
from tests.watcher.watching import end_watchers, is_alive, until, until_idle

# A watcher that sends itself a signal at the nth thing that it changes or starts for a request, or after all.
FAILING_WATCHER = """
import os, sys
from gitsnap.api.watching import claim_watcher, repo_at
from gitsnap.watcher import server
number, left, run_request = int(sys.argv[1]), int(sys.argv[2]), server.run_request
def count(event, arguments):
    global left
    if event in ("os.rename", "os.utime", "subprocess.Popen") and (left := left - 1) == 0:
        os.kill(os.getpid(), number)
def failing(*arguments):
    sys.addaudithook(count)
    printed = run_request(*arguments)
    print(left, flush=True)
    os.kill(os.getpid(), number)
    return printed
server.run_request = failing
claim_watcher(repo_at("."))
server.watch_here(".", print, for_hooks=False)
"""


@contextlib.contextmanager
def running(repo, script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            until_idle(repo)
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def claude(repo):
    made = Claude(repo)
    made.hook_folder = ""
    return made


def watcher(repo):
    return repo.snaps.status().watcher


def loaded_by(repo, *args, **options):
    script = f"""
import sys
from gitsnap.__main__ import _dispatch
from gitsnap.watcher import client
client._TICKS_UNTIL_READY = 200
_dispatch({list(args)})
print(*sys.modules)"""
    return set(repo.python(script, **options).out.split())


@pytest.mark.slow
def test_the_client_loads_next_to_nothing(repo, pid, claude):
    bare = set(repo.python("import sys; print(*sys.modules)").out.split())
    event = claude.payload("UserPromptSubmit", prompt="go")
    for loaded in (loaded_by(repo, "hook", "claude", stdin=event), loaded_by(repo, "checkpoint", "-m", "x")):
        assert loaded & {"subprocess", "json", "typing", "socket", "enum"} <= bare
        assert "gitsnap.watcher.client" in loaded and "gitsnap.errors" not in loaded
    assert repo.snaps.session().records(kind="turn") and repo.snaps.session().records(kind="checkpoint")


@pytest.mark.slow
def test_commands_print_the_same_through_it(repo, pid):
    repo.git("config", "color.snap", "always")
    repo.snap("checkpoint", "-m", "first")
    commands = (
        ["checkpoint"],
        ["checkpoint", "--json"],
        ["pre", "S"],
        ["checkpoint", "--nonsense"],
        ["backup", "."],
    )
    with_it = [repo.snap(*command, code=None, cwd="d") for command in commands]
    repo.snap("watch", "--stop")
    assert [repo.snap(*command, code=None, cwd="d") for command in commands] == with_it
    assert "\x1b[" in with_it[0].out and not is_alive(pid)


@pytest.mark.slow
def test_a_long_path_and_a_linked_work_tree(repo):
    linked = Repo(repo.path.parent / ("long" * 40))
    repo.git("worktree", "add", "-q", str(linked.path))
    assert linked.snap("watch", "--detach", "--json").json["running"] and not watcher(repo).running
    assert "gitsnap.errors" not in loaded_by(linked, "checkpoint")


@pytest.mark.slow
def test_twenty_hooks_start_one_watcher_which_ends_with_their_sessions(repo, claude):
    repo.git("config", "snap.watcher", "true")
    with ThreadPoolExecutor(20) as pool:  # each returns only once nobody holds its output open
        list(pool.map(lambda number: claude.start(cwd=str(repo.path) + "/." * number), range(20)))
    pid = until(lambda: watcher(repo).pid)
    assert repo.git_path("gitsnap/watcher/log").read_text().count("started") == 1
    other = Claude(repo, "second")
    other.start()
    claude.end()
    assert "gitsnap.errors" not in loaded_by(repo, "checkpoint")
    other.end()
    until(lambda: not is_alive(pid))
    assert "its sessions had ended" in repo.snap("status").out


@pytest.mark.slow
def test_hooks_start_none_if_it_is_turned_off(repo, claude):
    repo.git("config", "snap.watcher", "false")
    claude.start()
    assert not repo.git_path("gitsnap/watcher").exists()
    assert repo.snap("status", "--json").json["watcher"]["running"] is False


@pytest.mark.slow
def test_one_that_hooks_started_ends_when_idle_or_too_late(repo, session):
    script = """
from gitsnap.watcher import server
server.IDLE_SECONDS = 0.2
print(server.watch_here(".", print, for_hooks=True))"""
    repo.git_path("gitsnap/watcher").mkdir()
    assert "no hook had called" in repo.python(script).out
    session.post()
    assert "its sessions had ended" in repo.python(script).out


@pytest.mark.parametrize("fate", ["moved", "moved above", "deleted", "killed"])
@pytest.mark.slow
def test_it_does_not_outlive_its_work_tree(tmp_path, fate):
    repo = Repo.create(tmp_path / "above/work")
    pid = repo.snaps.watch().pid
    if fate == "deleted":
        shutil.rmtree(repo.path, ignore_errors=True)
    elif fate == "killed":
        os.kill(pid, signal.SIGKILL)
    else:
        (repo.path if fate == "moved" else repo.path.parent).rename(tmp_path / "new")
        repo = Repo(tmp_path / ("new" if fate == "moved" else "new/work"))
    until(lambda: not is_alive(pid))
    if fate != "deleted":
        assert fate.split()[0] in watcher(repo).last_stop
        repo.snap("checkpoint", "-m", "without it")
        assert repo.snaps.watch().last_stop


@pytest.mark.slow
def test_one_of_another_version_records_nothing_and_ends(repo, session):
    script = """
from gitsnap.watcher import protocol, server
protocol.version = lambda: "older"
server.watch_here(".", print, for_hooks=True)"""
    repo.git_path("gitsnap/watcher").mkdir()
    with running(repo, script) as process:
        repo.snap("checkpoint", "-m", "once")
        process.wait(30)
    assert len(session.records(kind="checkpoint")) == 1 and "version" in watcher(repo).last_stop


# A watcher that does not wait for files to rest, and is upgraded by making a file of that name.
HASTY_WATCHER = """
import os
from gitsnap.capture import resting
from gitsnap.watcher import protocol, server
resting.REST_SECONDS, server._RETRY_SECONDS, mark = 0, 0.05, os.path.abspath("upgraded")
protocol.version = lambda: str(os.path.exists(mark))
os.mkdir(".git/gitsnap/watcher")
server.watch_here(".", print, for_hooks=False)"""


def test_it_ends_after_an_upgrade(repo, session):
    with running(repo, HASTY_WATCHER) as process:
        repo.write("upgraded", "")
        process.wait(30)
    assert "upgraded" in watcher(repo).last_stop


def test_a_step_that_failed_is_tried_again(repo, session):
    config, log = repo.read(".git/config"), repo.git_path("gitsnap/watcher/log")
    with running(repo, HASTY_WATCHER):
        repo.sh("echo '[' >>.git/config; echo precious >new; mv new a")
        until(lambda: "edits are not being recorded" in log.read_text())
        repo.write(".git/config", config)
        until(lambda: "not being recorded" not in repo.snap("status").out)
    assert repo.snap("show", "--at", "now", ":a").out == "precious\n"


@pytest.mark.slow
def test_a_client_that_stopped_waiting_is_not_served_later(repo, session, pid):
    os.kill(pid, signal.SIGSTOP)
    script = """
from gitsnap.watcher import client
client.wake, client._TICKS_UNTIL_READY = lambda *_: None, 0
from gitsnap.__main__ import _dispatch
_dispatch(["checkpoint", "-m", "once"])"""
    assert "Checkpoint" in repo.python(script).out
    repo.snap("checkpoint", "-m", "wakes it")
    assert [record.message for record in session.records(kind="checkpoint")] == ["wakes it", "once"]


# A watcher that stops, with its git processes, while it holds the store's lock.
STOPPING_WATCHER = """
import os, signal
from gitsnap.api.watching import claim_watcher, repo_at
from gitsnap.capture import resting
from gitsnap.sessions import edits
from gitsnap.watcher import server
resting.REST_SECONDS, append_steps = 0, edits.append_steps
def stopping(repo, *arguments):
    edits.append_steps, git = append_steps, repo.git.start("hash-object", "--stdin")
    os.killpg(0, signal.SIGSTOP)
    git.communicate()
    append_steps(repo, *arguments)
edits.append_steps = stopping
claim_watcher(repo_at("."))
server.watch_here(".", print, for_hooks=False)
"""


@pytest.mark.parametrize(("command", "place"), [("post", "."), ("checkpoint", "."), ("pre", "../linked")])
@pytest.mark.slow
def test_stopped_with_a_lock_it_holds_nobody_up(repo, session, command, place):
    repo.git("worktree", "add", "-q", "../linked")
    with running(repo, STOPPING_WATCHER) as process:
        repo.write("a", "changed")
        os.waitpid(process.pid, os.WUNTRACED)
        subprocess.run(["git-snap", command], cwd=repo.path / place, check=True, timeout=30)


def _checkpoint(repo, claude, number):
    assert "Checkpoint" in repo.snap("checkpoint", "-m", f"number {number}").out


def _backup(repo, claude, number):
    claude.before_edit("a", tool_use_id=str(number))


def _turn(repo, claude, number):
    claude.prompt(f"number {number}")


def _test(repo, claude, number):
    call = {"tool_input": {"command": "pytest"}, "tool_response": {"stdout": PASSING}}
    claude.send("PostToolUse", tool_name="Bash", tool_use_id=str(number), **call)


@pytest.mark.parametrize(
    ("act", "number"),
    [*((act, signal.SIGKILL) for act in (_checkpoint, _backup, _turn, _test)), (_backup, signal.SIGSTOP)],
)
@pytest.mark.slow
def test_killed_or_stopped_at_any_point_each_record_is_made_once(repo, claude, tmp_path, act, number):
    repo.git("config", "snap.watcher", "false")
    claude.prompt("go")
    session, kind = repo.snaps.session(), act.__name__[1:]
    made = len(session.records(kind=kind))

    def once(point):
        nonlocal made
        with running(repo, FAILING_WATCHER, number, point) as process:
            repo.write("a", f"at {point}")
            act(repo, claude, point)
            process.kill()
            left = process.stdout.read()
        made += 1
        assert len(session.records(kind=kind)) == made, point
        return left

    # A client that has waited too long does the work itself, and then nothing is counted.
    points = next(far - int(left) for far in range(1000, 1009) if (left := once(far)))
    for point in range(1, points + 1, 1 if os.environ.get("GITSNAP_TEST_SEEDS") else points // 2):
        once(point)
    if kind in ("backup", "test"):
        assert len(session.show("@1").steps) == made
    end_watchers(tmp_path)
    assert repo.run("git", "fsck", "--strict", "--no-dangling").code == 0


@pytest.mark.parametrize("place", ["../installed", "installed"])
@pytest.mark.slow
def test_the_users_own_outlasts_an_upgrade_unless_its_code_is_in_the_work_tree(repo, session, place):
    installed = (repo.path / place).resolve()
    shutil.copytree(Path(gitsnap.__file__).parent, installed / "gitsnap")
    repo.write(".git/info/exclude", "installed\n")
    repo.snap("watch", "--detach", env={"PYTHONPATH": str(installed)})
    pid, log = until_idle(repo), repo.git_path("gitsnap/watcher/log")
    os.utime(installed / "gitsnap/watcher/protocol.py")
    repo.write("a", "precious\n")
    if place == "installed":
        until(lambda: not is_alive(pid))
        assert "your watcher has stopped: gitsnap was upgraded" in repo.snap("list").err
    else:
        until(lambda: log.read_text().count("started") == 2)
        until_idle(repo)
        assert repo.snap("show", "--at", "now", ":a").out == "precious\n"
    assert repo.snap("list").err == ""


@pytest.mark.parametrize(("number", "told"), [(signal.SIGKILL, True), (signal.SIGTERM, False)])
@pytest.mark.slow
def test_the_user_is_told_once_of_an_end_that_nobody_asked_for(repo, pid, number, told):
    assert repo.snap("list").err == ""
    os.kill(pid, number)
    until(lambda: not is_alive(pid))
    assert ("git snap watch --detach" in repo.snap("list").err) == told
    assert repo.snap("list").err == ""
