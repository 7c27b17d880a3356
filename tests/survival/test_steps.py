"""Kills and full disks while a step or a turn is being recorded."""

import os
import shutil
import signal

import pytest

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from tests.steps.agent import Agent
from tests.support import Repo
from tests.survival.damage import PRIVATE
from tests.survival.forking import EXHAUSTIVE, needs_linux, run_until
from tests.survival.test_no_room import PAGE

pytestmark = needs_linux
CALL = events.ToolCall(command="make drafts", id="call", tool="Bash")
KINDS = [events.BEFORE_TOOL, events.AFTER_TOOL, events.TURN_END]


def send(repo, kind):
    call = CALL._replace(folder=str(repo.path))
    event = events.Event(kind, kind, "claude", "first", str(repo.path), call=call)
    return deliver(event, read_environment())


def staged(repo, kind):
    """Leave the repository just before an event of this kind, with one draft that only a step holds."""
    repo.write(".git/info/exclude", ".env\n")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo first draft >draft")
    agent.shell("rm draft")
    if kind != events.BEFORE_TOOL:
        send(repo, events.BEFORE_TOOL)
    repo.sh("echo second draft >other; echo secret >.env")
    if kind == events.TURN_END:
        send(repo, events.AFTER_TOOL)


def copy(repo, path):
    shutil.rmtree(path, ignore_errors=True)
    shutil.copytree(repo.path, path, symlinks=True)
    return Repo(path)


def judge(repo, users_state):
    """The agent goes on and throws everything away. Both drafts and the ignored file must come back."""
    assert repo.users_state() == users_state
    repo.sh("find .git -name '*.lock' | xargs -r touch -d @1")
    agent = Agent(repo)
    agent.prompt(continues=True)
    agent.shell("git clean -fdxq")
    agent.stop()
    assert agent.session.read("@1.1:draft") == b"first draft\n"
    agent.undo(f"@1.{len(agent.steps())}")
    assert repo.sh("cat other .env") == "second draft\nsecret"
    repo.git("fsck", "--strict")
    repo.git(f"--git-dir={PRIVATE}", "fsck", "--strict")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_kill_during_a_hook_loses_no_step(repo, tmp_path, kind):
    staged(repo, kind)
    victim = copy(repo, tmp_path / "victim")
    steps, kills = run_until(lambda: send(victim, kind)), 0
    for point in range(len(steps)) if EXHAUSTIVE else (len(steps) * 2 // 3, len(steps) - 3):
        before = copy(repo, victim.path).users_state()
        print(f"step {point} of {len(steps)}: {steps[point]}")
        kills += run_until(lambda: send(victim, kind), kill_at=point) == signal.SIGKILL
        judge(victim, before)
    assert kills


@pytest.mark.parametrize("kind", KINDS if EXHAUSTIVE else KINDS[1:])
@pytest.mark.slow
def test_a_full_disk_during_a_hook_is_told_and_loses_no_step(repo, small_disk, kind):
    staged(repo, kind)
    filler, failures = small_disk / "filler", 0
    for pages in range(0, 200, 1 if EXHAUSTIVE else 16):
        victim = copy(repo, small_disk / "victim")
        before = victim.users_state()
        filler.write_bytes(bytes((os.statvfs(small_disk).f_bavail - pages) * PAGE))
        warning = send(victim, kind).warning
        filler.unlink()
        judge(victim, before)
        if not warning:
            break
        assert "disk" in warning, warning
        failures += 1
    assert failures
