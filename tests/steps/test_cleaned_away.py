"""What `git clean -x` removes is named, though no look follows it."""

import pytest

from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


def test_a_loose_ignored_file_is_named(repo):
    repo.write(".git/info/exclude", "*.csv\n*.pyc\n.env\n__pycache__\n")
    repo.sh("mkdir -p src/__pycache__; touch src/x src/list.csv src/__pycache__/x y.pyc .env; git add src/x")
    agent = Agent(repo)
    agent.prompt(), agent.shell("git clean -nx"), agent.shell("git clean -fdx"), agent.shell("true")
    agent.stop()
    assert (
        "".join(agent.warnings).count("removed the ignored file src/list.csv, of which there is no copy") == 1
    )
    assert "src/list.csv" in repo.snap("report").out


def warning_after(repo, *commands):
    repo.git("config", "snap.maxFileSize", "1k")
    repo.sh("seq 2000 >big")
    agent = Agent(repo)
    agent.prompt()
    for command in commands:
        agent.shell(command) if command else agent.write("big", "small\n")
    return agent.stop().warning


@pytest.mark.parametrize("command", ["echo small >big", "seq 2 3000 >big", "rm big", "git clean -fq"])
def test_a_large_file_that_a_shell_destroys_is_named_once(repo, command):
    warning = warning_after(repo, command, command)
    assert warning.count("big") == 1 and "no copy" in warning


@pytest.mark.parametrize(
    "command",
    ["mv big other", "chmod 600 big", "git stash -uq", "git add big; git commit -qm big; git rm big", None],
)
def test_a_large_file_whose_bytes_are_still_somewhere_is_not_called_lost(repo, command):
    assert "no copy" not in warning_after(repo, command)
