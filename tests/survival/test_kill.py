import os
import signal
import sys
import tempfile

import pytest

from gitsnap.system.reading import TEMPORARY_NAME
from tests.survival.damage import codes
from tests.survival.forking import EXHAUSTIVE, Child, needs_linux, run_until
from tests.survival.scenes import SCENES, Stage

pytestmark = needs_linux
SAMPLES = 2


@pytest.fixture(autouse=True)
def _scratch_stays_here(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.slow
def test_a_kill_at_any_step_loses_nothing(repo, tmp_path, name):
    stage = Stage(repo, name)
    victim = stage.copy(tmp_path / "victim")
    steps = run_until(lambda: stage.act(victim))
    # The sample leans towards the end, where the writes are.
    sample = [int(len(steps) * (part / (SAMPLES + 0.5)) ** 0.5) for part in range(1, SAMPLES + 1)]
    kills = 0
    for point in range(len(steps)) if EXHAUSTIVE else sample:
        stage.copy(victim.path)
        print(f"step {point} of {len(steps)}: {steps[point]}")
        outcome = run_until(lambda: stage.act(victim), kill_at=point)
        # Object ids differ from run to run, and a rename is tried again where its folder is new.
        assert outcome == signal.SIGKILL or len(outcome) <= point
        kills += outcome == signal.SIGKILL
        stage.judge(victim, repair_first=point % 2 == 1)
    print(f"{name}: {kills} kills")
    assert kills >= SAMPLES - 1


def kill_while_writing_a_file(action):
    """With the first file's new content written under its temporary name."""

    def die(event, arguments):
        if event == "os.rename" and arguments[0] == TEMPORARY_NAME:
            os.kill(os.getpid(), signal.SIGKILL)

    assert Child(lambda: (sys.addaudithook(die), action())).wait() == signal.SIGKILL


@pytest.mark.parametrize("repair", [False, True])
def test_an_interrupted_rewind_is_reported_and_can_be_undone(repo, session, repair):
    repo.sh("echo edited > a; echo new > new")
    before, plan = repo.files(), session.plan_rewind("pre")
    kill_while_writing_a_file(lambda: repo.snaps.apply(plan))
    assert repo.exists(TEMPORARY_NAME) and not repo.exists("new")
    assert "was interrupted; go back to before it with: git snap undo" in repo.snap("list").err
    assert codes(repo.snaps.fsck(repair=repair)) == {"interrupted", "temporary-file"}
    repo.snaps.apply(session.plan_undo())
    assert repo.files() == before
    assert repo.snaps.status().interrupted is None
    assert repo.snaps.fsck().problems == ()


def test_a_lock_left_by_a_killed_git_does_not_stop_the_next_write(repo, session):
    lock = repo.path / ".git/refs/snapshots/S/log.lock"
    lock.touch()
    os.utime(lock, (1, 1))
    assert session.checkpoint(message="next").created
    repo.assert_healthy()
