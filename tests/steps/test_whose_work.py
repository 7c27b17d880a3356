"""A review does not lay on the agent what the user changed after interrupting it."""

import pytest

from tests.steps.agent import Agent


@pytest.fixture
def interrupted(repo):
    repo.write("test_a.py", "def test_one():\n    assert 1\n")
    repo.commit("add a test")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo 1 > made")
    return agent


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_flag_and_a_patch_say_what_the_user_changed(repo, interrupted, goes_on):
    repo.sh("rm test_a.py")
    if goes_on:
        interrupted.prompt("next")
        assert "(with others' changes)" in repo.snap("log").out
        assert "with others&#39; changes" in repo.snap("report", "--html").out
    assert "(outside the agent's calls) removed 1 test" in repo.snap("report").out
    assert "@1 holds changes that are not the agent's, in test_a.py" in repo.snap("diff", "@1").err


@pytest.mark.parametrize("ends", [False, True])
def test_the_agents_own_change_is_not_excused(repo, interrupted, ends):
    call = interrupted.begin(tool="Bash", command="rm test_a.py")
    repo.sh(call.command)
    if ends:
        interrupted.finish(call)
        interrupted.stop()
    report = repo.snap("report").out
    assert "removed 1 test" in report and "outside" not in report
    assert "others" not in repo.snap("log").out and not repo.snap("diff", "@1").err


def test_keep_warns_of_what_may_be_the_users(repo, interrupted):
    interrupted.finish(interrupted.begin(tool="Bash", command="serve"), still_running=True)
    repo.write("notes", "mine\n")
    interrupted.stop()
    kept = repo.snap("keep", "--branch", "kept", "--yes")
    assert "may not be the agent's, in notes" in kept.out + kept.err
    assert "(maybe with others' changes)" in repo.snap("log").out
