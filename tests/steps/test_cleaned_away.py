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
